"""Points and events as rows, and rows as blocks: columns as msgpack, compressed by zlib."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import msgpack
import msgspec

from radiofix_schemas.messages import Event
from radiofix_store.history.records import (
    HISTORY_VERSION,
    HOUR,
    Records,
    TrackPoint,
    current,
    hour_of,
)
from radiofix_store.packing import pack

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


def rows_by_hour(records: Records, kind: Kind) -> dict[int, Rows]:
    """The points or the events among some records."""
    hours: dict[int, Rows] = defaultdict(lambda: defaultdict(list))
    if kind == "points":
        for point in records.points:
            hour = hour_of(point.time)
            hours[hour][point.device].append(point_row(point, hour * HOUR))
    else:
        for event in map(msgspec.json.decode, records.events):
            hours[hour_of(event["t"])][event["device"]].append([*map(event.get, _EVENT_COLUMNS)])
    return hours


def distinct(kind: Kind, hour: int, rows: Iterable[Row]) -> list[Row]:
    """A device's rows by time, each once. Of two points at one time, the longer held is kept."""
    if kind == "events":
        return sorted({row[0]: row for row in rows}.values(), key=itemgetter(3, 1))
    points = {_time(row[0], hour * HOUR): row for row in sorted(rows, key=itemgetter(_HELD))}
    return [points[time] for time in sorted(points)]


def end_of(kind: Kind, hour: int, row: Row) -> float:
    """The time of an event, or of a point's last scan."""
    return float(row[3] if kind == "events" else _time(row[0], hour * HOUR) + row[_HELD] / 1000)


def event_of(device: str, row: Row) -> Event:
    """The event that a row holds."""
    return Event(device=device, **dict(zip(_EVENT_COLUMNS, row, strict=True)))


def pack_rows(rows: Sequence[Row]) -> bytes:
    """No rows make no bytes."""
    columns = list(zip(*rows, strict=True))
    return zlib.compress(pack((HISTORY_VERSION, columns))) if rows else b""


def unpack_rows(packed: bytes) -> list[Row]:
    """The rows that `pack_rows` was given."""
    if not packed:
        return []
    version, columns = msgpack.unpackb(zlib.decompress(packed))
    return list(zip(*current(columns, version), strict=True))


def point_row(point: TrackPoint, start: int) -> Row:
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


def point_of(device: str, row: Row, start: int) -> TrackPoint:
    """The point that a row holds, in the hour that begins at `start`."""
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
