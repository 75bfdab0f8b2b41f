"""What is kept of a device between scans, and its stored format.

The format is a version byte, the CRC-32 of the rest, and one MessagePack map with the keys given
here. A missing key takes its field's default, so adding a field needs no new version.
"""

import math
import zlib
from collections.abc import Mapping
from itertools import islice
from operator import methodcaller
from typing import Annotated as Stored
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, fields, replace

from radiofix_estimator.core.arrays import Floats, Points, rows_as_bytes
from radiofix_estimator.core.cached_readings import SIGNATURE_SLOTS
from radiofix_estimator.migrations.track import MIGRATIONS
from radiofix_estimator.tracking.areas import AreaId
from radiofix_estimator.tracking.parameters import stored_keys
from radiofix_schemas.limits import MAX_TRACK_BYTES
from radiofix_schemas.versions import NewerFormatError, upgrade

VERSION = 2
_HEADER_BYTES = 5
_MAX_OFFSET = 1e4  # metres; more would overflow the float16 of a stored place


class Levels(NamedTuple):
    """How well a tag is usually heard. It is stored as an array."""

    excess: float = 0.0  # dB over what is expected, at the receivers of the rooms it is in
    means: Mapping[str, float] = {}  # dBm by receiver, since it entered its room


class Belief(Struct, frozen=True, gc=False):
    """The filters' estimate for a device. Its numbers are NaN where there are no coordinates."""

    x: Stored[float, "x"] = math.nan  # metres
    y: Stored[float, "y"] = math.nan
    vx: Stored[float, "u"] = math.nan  # m/s; NaN after only one scan
    vy: Stored[float, "v"] = math.nan
    noise: Stored[float, "n"] = math.nan  # m² along each axis, as in `Estimate`
    bias: Stored[float, "b"] = math.nan
    kalman_gain: Stored[float, "k"] = 1.0  # of the last scan; with no coordinates, on rooms
    floors: Stored[Mapping[str, float], "f"] = {}  # probabilities, the highest first
    areas: Stored[Mapping[AreaId, float], "a"] = {}  # likewise of rooms, and then of zones
    tracker: Stored[str, "t"] = ""  # the name of the tracker that wrote `state`
    state: Stored[bytes, "s"] = b""  # one record of that tracker's `layout`
    places: Stored[bytes, "p"] = b""  # float16 rows: x and y relative to this position, and weight
    levels: Stored[Levels | None, "l"] = None  # only of a tag, with no coordinates


class Output(Struct, frozen=True, gc=False):
    """What was last published, after hysteresis and walls."""

    x: Stored[float, "X"] = math.nan  # metres
    y: Stored[float, "Y"] = math.nan
    radius95: Stored[float, "E"] = 0.0
    floor: Stored[str | None, "F"] = None  # None before the first fix
    room: Stored[str, "R"] = ""
    zones: Stored[tuple[str, ...], "Z"] = ()
    dwell: Stored[float, "D"] = 0.0  # seconds since the room or floor changed
    blocked: Stored[float, "B"] = 0.0  # seconds for which a wall has held the position back
    doubt: Stored[float, "L"] = 0.0  # the sum of rival rooms' leads since this one last led


class Track(Struct, frozen=True, gc=False):
    """All in metres and labels, so that it outlives a model. `Track()` is a new device."""

    belief: Belief = Belief()
    output: Output = Output()
    signature: Stored[bytes, "m"] = bytes(2 * SIGNATURE_SLOTS)  # MinHash of the last scan
    age: Stored[float, "c"] = 0.0  # seconds for which that scan's readings had been cached
    idle: Stored[float, "i"] = 0.0  # seconds from it to the latest scan that gave no fix
    outside: Stored[bool, "o"] = False  # the latest scan fitted nowhere; moves do not change it


_Document = msgspec.defstruct(
    "_Document",
    [
        (stored_keys(part)[each.name], each.type, getattr(part(), each.name))
        for part in (Belief, Output, Track)
        for each in fields(part)
        if each.name in stored_keys(part)
    ],
    gc=False,
)
_pack = msgspec.msgpack.Encoder(enc_hook=methodcaller("item")).encode  # for numpy's scalars
_unpack = msgspec.msgpack.Decoder(_Document).decode
_BELIEF_END, _OUTPUT_END = len(fields(Belief)), len(fields(Belief) + fields(Output))


def encode(track: Track) -> bytes:
    """At most MAX_TRACK_BYTES: if need be, the least probable floors and zones are left out."""
    belief, output, kept = track.belief, track.output, MAX_TRACK_BYTES
    while True:
        body = _pack(_Document(*astuple(belief), *astuple(output), *astuple(track)[2:]))
        if len(body) <= MAX_TRACK_BYTES - _HEADER_BYTES or not kept:
            return b"%c%b%b" % (VERSION, _checksum(body), body)
        kept = min(kept, max(len(belief.floors), len(belief.areas), len(output.zones))) * 3 // 4
        floors = dict(islice(belief.floors.items(), kept))
        areas = dict(islice(belief.areas.items(), kept))
        belief = replace(belief, floors=floors, areas=areas, places=b"", levels=None)
        output = replace(output, zones=output.zones[:kept])


def decode(data: bytes | None) -> Track:
    """A stored track of any released version. A damaged or newer one gives a new track."""
    if not data or data[1:_HEADER_BYTES] != _checksum(body := data[_HEADER_BYTES:]):
        return Track()
    try:
        if data[0] != VERSION:
            old = msgspec.msgpack.decode(body)
            body = _pack(upgrade(old, data[0], VERSION, MIGRATIONS, "a track"))
        values = astuple(_unpack(body))
    except (NewerFormatError, msgspec.DecodeError, LookupError, ValueError):
        return Track()  # the checksum does not cover the version byte
    belief, output = values[:_BELIEF_END], values[_BELIEF_END:_OUTPUT_END]
    return Track(Belief(*belief), Output(*output), *values[_OUTPUT_END:])


def pack_places(offsets: Points, weight: Floats) -> list[bytes]:
    """`Belief.places` for each row of weighted offsets."""
    places = np.concatenate([offsets[..., None].view(np.float64), weight[..., None]], axis=2)
    return rows_as_bytes(np.minimum(np.maximum(places, -_MAX_OFFSET), _MAX_OFFSET).astype("<f2"))


def track_places(data: bytes) -> list[tuple[float, float, str | None, float]]:
    """Where a stored track's device may be on its floor: x, y, floor and weight, for a heat map."""
    belief, output, *_ = astuple(decode(data))
    return [
        (round(belief.x + x, 2), round(belief.y + y, 2), output.floor or None, weight)
        for x, y, weight in np.frombuffer(belief.places, "<f2").reshape(-1, 3).tolist()
        if weight > 0 and math.isfinite(belief.x + x + y)
    ]


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4)
