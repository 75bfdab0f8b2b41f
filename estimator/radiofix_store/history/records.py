"""What history is made of. Times are Unix seconds, and say when the device was there."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeVar

import msgpack
import msgspec

from radiofix_schemas.limits import MAX_TIME
from radiofix_schemas.messages import BACKDATED
from radiofix_schemas.versions import upgrade
from radiofix_store.packing import pack

HISTORY_VERSION = 2  # of an entry of the log, a block and a segment
HOUR, DAY = 3_600, 86_400
_BACKDATED = f'"reason":"{BACKDATED}"}}'.encode()
LAST_HOUR = int(MAX_TIME // HOUR)
LONGEST_HOLD_SECONDS = 600.0  # a device at rest gets a new point this often

Item = TypeVar("Item")
ZoneKey = tuple[str | None, str]
"""The floor and name of a room or zone."""


class TrackPoint(NamedTuple):
    """A position as it was published. Its fields are stored in this order."""

    device: str
    time: float  # it never decreases for a device
    t: float  # the scan's own time, on the device's clock
    x: float | None
    y: float | None
    floor: str | None
    room: str | None
    radius95: float | None
    # The estimate from this scan alone, for smoothing; None unless the scan before is a point too.
    scan_x: float | None = None
    scan_y: float | None = None
    scan_floor: str | None = None
    scan_radius95: float | None = None
    held: float = 0.0  # seconds until the last scan that left the device at this point
    follows: bool = False  # the device has been present since the point before
    last_t: float | None = None  # of that last scan; None if it is `held` after `t`


class Span(NamedTuple):
    """Says that a device was in exactly these rooms and zones, whatever was said before."""

    device: str
    since: float
    until: float
    zones: Sequence[ZoneKey]
    resumed: Sequence[ZoneKey] = ()  # of those, the ones that it was in when an outage began


class Stay(NamedTuple):
    """An unbroken time of one device in one room or zone."""

    device: str
    floor: str | None
    zone: str
    since: float
    until: float
    resumed: bool = False  # it continues one that an outage or expiry cut off, so it is no visit


class Total(NamedTuple):
    """The use of one room or zone in one hour."""

    hour: int  # since the Unix epoch
    floor: str | None
    zone: str
    occupied_seconds: float  # with at least one device in it
    device_seconds: float
    peak: int  # the most devices at once
    visits: int  # stays that began, unless resumed


@dataclass(slots=True)
class Records:
    """Additions to history. Applying the same ones again changes nothing."""

    points: list[TrackPoint] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)  # a later one overrides an earlier one
    events: list[bytes] = field(default_factory=list)  # each an Event's JSON

    def __bool__(self) -> bool:
        return bool(self.points or self.spans or self.events)

    def pack(self) -> bytes:
        """One entry of the log."""
        return versioned(self.points, self.spans, self.events)

    @classmethod
    def unpack(cls, entries: Iterable[bytes]) -> "Records":
        """The records of some entries, in their order."""
        records = cls()
        for entry in entries:
            version, *parts = msgpack.unpackb(entry, use_list=False)
            points, spans, events = current(parts, version)
            records.points += map(TrackPoint._make, points)
            records.spans += (Span(*span) for span in spans)
            records.events += (event for event in events if not event.endswith(_BACKDATED))
        return records


def versioned(*parts: object) -> bytes:
    """An entry, block or segment as msgpack."""
    return pack((HISTORY_VERSION, *parts))


def current(stored: Item, version: int) -> Item:
    """The contents of an entry, block or segment. A newer format is refused."""
    if version != HISTORY_VERSION:
        stored = upgrade(stored, version, HISTORY_VERSION, {}, "this history")
    return stored


def events_in(entry: bytes) -> list[bytes]:
    """The events of an entry, without the cost of reading the rest."""
    return _decode_events(entry)[-1]


_decode_events = msgspec.msgpack.Decoder(tuple[int, msgspec.Raw, msgspec.Raw, list[bytes]]).decode


def hour_of(time: float) -> int:
    """The hour since the Unix epoch that holds a time."""
    return int(time // HOUR)


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Lists of up to `size` items."""
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch
