"""What is kept of a device between its scans, and the bytes that it is stored as."""

import math
import zlib
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

import msgpack
import numpy as np

from radiofix_estimator.core.cached_readings import SKETCH_SLOTS
from radiofix_estimator.tracking.areas import Area
from radiofix_schemas.limits import MAX_TRACK_BYTES

VERSION = 1
_HEADER_BYTES = 5  # the version, and a checksum of the rest


class Belief(NamedTuple):
    """What a device's scans add up to. Its numbers are NaN where there are no coordinates."""

    x: float = math.nan  # metres
    y: float = math.nan
    east: float = math.nan  # metres a second along x; NaN after one scan
    north: float = math.nan  # along y
    noise: float = math.nan  # m² along each axis, as in `Estimate`
    bias: float = math.nan
    gain: float = 1.0  # the last scan's share in it
    floors: Mapping[str, float] = {}  # probabilities, the likeliest first
    areas: Mapping[Area, float] = {}
    state: bytes = b""  # the tracker's
    places: bytes = b""  # float16 rows of x and y from this position, and weight


class Report(NamedTuple):
    """What was last reported of it, which changes only for good reason."""

    x: float = math.nan
    y: float = math.nan
    radius: float = 0.0
    floor: str | None = None  # None before the first fix
    room: str = ""
    zones: tuple[str, ...] = ()
    dwell: float = 0.0  # seconds since the room or floor changed
    held: float = 0.0  # seconds for which a wall has held it back


class Track(NamedTuple):
    """All in metres and labels, so that it outlives a model. `Track()` is a new device."""

    belief: Belief = Belief()
    report: Report = Report()
    sketch: bytes = bytes(2 * SKETCH_SLOTS)  # of the last scan
    age: float = 0.0  # seconds that its readings had been cached
    idle: float = 0.0  # seconds taken up since then by scans that gave no fix


def encode(track: Track) -> bytes:
    """At most MAX_TRACK_BYTES. Should names be very long, the least likely are left out."""
    body = msgpack.packb(track)
    belief, report = track.belief, track.report
    kept = max(len(belief.floors), len(belief.areas), len(report.zones))
    while len(body) > MAX_TRACK_BYTES - _HEADER_BYTES and kept:
        kept = kept * 3 // 4
        floors = dict(islice(belief.floors.items(), kept))
        areas = dict(islice(belief.areas.items(), kept))
        belief = belief._replace(floors=floors, areas=areas, places=b"")
        report = report._replace(zones=report.zones[:kept])
        body = msgpack.packb(track._replace(belief=belief, report=report))
    return _header(body) + bytes(body)


def decode(data: bytes | None) -> Track:
    """A stored track, or a new one if it is damaged or of another version."""
    if not data or data[:_HEADER_BYTES] != _header(body := data[_HEADER_BYTES:]):
        return Track()
    belief, report, *rest = msgpack.unpackb(body, use_list=False, strict_map_key=False)
    return Track(Belief(*belief), Report(*report), *rest)


def track_places(data: bytes) -> list[tuple[float, float, str | None, float]]:
    """Where a stored track's device may be on its floor: x, y, floor and weight, for a heat map."""
    belief, report, *_ = decode(data)
    return [
        (round(belief.x + x, 2), round(belief.y + y, 2), report.floor or None, weight)
        for x, y, weight in np.frombuffer(belief.places, "<f2").reshape(-1, 3).tolist()
        if weight > 0 and math.isfinite(belief.x + x + y)
    ]


def _header(body: bytes) -> bytes:
    return bytes([VERSION]) + zlib.crc32(body).to_bytes(4)
