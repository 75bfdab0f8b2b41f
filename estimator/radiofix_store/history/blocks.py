"""Points and events as rows, and rows as blocks: columns as msgpack, compressed by zlib."""

import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import msgpack
import msgspec

from radiofix_schemas.messages import Event
from radiofix_store.history.records import HOUR, Records, TrackPoint, current, hour_of, versioned

Row = Sequence[Any]
Rows = dict[str, list[Row]]
"""The points or the events of one hour, by device."""
Kind = Literal["points", "events"]
KINDS: tuple[Kind, ...] = ("points", "events")

_HELD = 11  # in a row of points
_EVENT_COLUMNS = ("id", "rev", "type", "t", "floor", "zone", "dwell", "p", "reason")


class Block(NamedTuple):
    """A device's points or events of one hour, a segment, or a group's usage of one day."""

    period: int  # the hour, slot or day
    key: str  # the device, the segment's name, or the group
    packed: bytes = b""  # empty if there is nothing

    def points(self) -> list[TrackPoint]:
        """In order of time."""
        return [_point(self.key, row, self.period * HOUR) for row in unpack_rows(self.packed)]

    def events(self, since: float, until: float) -> list[Event]:
        """Those of a range, in order of time."""
        rows = (dict(zip(_EVENT_COLUMNS, row, strict=True)) for row in unpack_rows(self.packed))
        return [Event(device=self.key, **row) for row in rows if since <= row["t"] <= until]


def rows_by_hour(records: Records, kind: Kind) -> dict[int, Rows]:
    """The points or the events among some records."""
    hours: dict[int, Rows] = defaultdict(lambda: defaultdict(list))
    if kind == "points":
        for point in records.points:
            hour = hour_of(point.time)
            hours[hour][point.device].append(_row(point, hour * HOUR))
    else:
        for event in map(msgspec.json.decode, records.events):
            hours[hour_of(event["t"])][event["device"]].append([*map(event.get, _EVENT_COLUMNS)])
    return hours


def with_rows(kind: Kind, hour: int, packed: bytes, more: Sequence[Row]) -> bytes:
    """A block with more rows, by time and each once. Of two points, the longer held is kept."""
    if not more:
        return packed
    rows = [*unpack_rows(packed), *more]
    if kind == "events":
        return pack_rows(sorted({row[0]: row for row in rows}.values(), key=itemgetter(3, 1)))
    points = {_time(row[0], hour * HOUR): row for row in sorted(rows, key=itemgetter(_HELD))}
    return pack_rows([points[time] for time in sorted(points)])


def unexpired(kind: Kind, cutoff: float, block: Block) -> bytes:
    """A block without the events before a time, or the points whose last scan is."""
    rows, start = unpack_rows(block.packed), block.period * HOUR

    def end(row: Row) -> float:
        return float(row[3] if kind == "events" else _time(row[0], start) + row[_HELD] / 1000)

    first = bisect_left(rows, cutoff, key=end)
    return pack_rows(rows[first:]) if first else block.packed


def pack_points(hour: int, points: Iterable[TrackPoint]) -> bytes:
    """A block of points that are in order."""
    return pack_rows([_row(point, hour * HOUR) for point in points])


def pack_rows(rows: Sequence[Row]) -> bytes:
    """No rows make no bytes."""
    columns = list(zip(*rows, strict=True))
    return zlib.compress(versioned(columns)) if rows else b""


def unpack_rows(packed: bytes) -> list[Row]:
    """The rows that `pack_rows` was given."""
    if not packed:
        return []
    version, columns = msgpack.unpackb(zlib.decompress(packed))
    return list(zip(*current(columns, version), strict=True))


def _row(point: TrackPoint, start: int) -> Row:
    """Milliseconds and centimetres as integers are small. What they cannot hold stays a float."""
    offset = round((point.time - start) * 1000)
    return (
        offset if _time(offset, start) == point.time else float(point.time),
        None if point.t == point.time else point.t,
        _centimetres(point.x),
        _centimetres(point.y),
        point.floor,
        point.room,
        _centimetres(point.radius95),
        _centimetres(point.scan_x),
        _centimetres(point.scan_y),
        point.scan_floor,
        _centimetres(point.scan_radius95),
        round(point.held * 1000),
        point.follows,
        point.last_t,
    )


def _point(device: str, row: Row, start: int) -> TrackPoint:
    offset, t, x, y, floor, room, radius, scan_x, scan_y, scan_floor, scan_radius = row[:_HELD]
    time = _time(offset, start)
    place = _metres(x), _metres(y), floor, room, _metres(radius)
    scan = _metres(scan_x), _metres(scan_y), scan_floor, _metres(scan_radius)
    return TrackPoint(
        device, time, time if t is None else t, *place, *scan, row[_HELD] / 1000, *row[_HELD + 1 :]
    )


def _time(stored: float, start: int) -> float:
    return (start * 1000 + stored) / 1000 if type(stored) is int else stored


def _centimetres(metres: float | None) -> float | None:
    if metres is None:
        return None
    whole = round(metres * 100)
    return whole if whole / 100 == metres else float(metres)


def _metres(stored: float | None) -> float | None:
    return stored / 100 if type(stored) is int else stored
