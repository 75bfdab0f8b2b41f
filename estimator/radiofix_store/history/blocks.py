"""A block is one device's points or events of one hour: columns as msgpack, compressed by zlib."""

import zlib
from collections.abc import Iterable, Sequence
from operator import attrgetter, itemgetter
from typing import Any, Literal, NamedTuple

import msgpack

from radiofix_schemas.messages import Event
from radiofix_schemas.versions import upgrade
from radiofix_store.history.records import HISTORY_VERSION, HOUR, TrackPoint
from radiofix_store.packing import pack

Row = tuple[Any, ...]
Kind = Literal["points", "events"]
KINDS: tuple[Kind, ...] = ("points", "events")

_HELD = 11  # in a row of points
_EVENT_COLUMNS = ("id", "rev", "type", "t", "floor", "zone", "dwell", "p", "reason")
_event_row = attrgetter(*_EVENT_COLUMNS)


class Block(NamedTuple):
    """The points, or the events, of one device in one hour."""

    hour: int
    device: str
    packed: bytes = b""  # empty if there are none

    def points(self) -> list[TrackPoint]:
        """In order of time."""
        return [_point(self.device, row, self.hour * HOUR) for row in unpack_rows(self.packed)]

    def events(self) -> list[Event]:
        """In order of time."""
        rows = (dict(zip(_EVENT_COLUMNS, row, strict=True)) for row in unpack_rows(self.packed))
        return [Event(device=self.device, **row) for row in rows]

    def with_points(self, points: Iterable[TrackPoint]) -> "Block":
        """With more points. Of two at one time, that which was held longer stays."""
        start = self.hour * HOUR
        rows = {_time(row[0], start): row for row in unpack_rows(self.packed)}
        for point in points:
            row, known = _row(point, start), rows.get(point.time)
            if known is None or known[_HELD] < row[_HELD]:
                rows[point.time] = row
        return self._replace(packed=pack_rows([rows[time] for time in sorted(rows)]))

    def with_events(self, events: Iterable[Event]) -> "Block":
        """With more events, each id once."""
        rows = {row[0]: row for row in (*unpack_rows(self.packed), *map(_event_row, events))}
        return self._replace(packed=pack_rows(sorted(rows.values(), key=itemgetter(3, 1))))


def pack_rows(rows: Sequence[Row]) -> bytes:
    """No rows make no bytes."""
    columns = list(zip(*rows, strict=True))
    return zlib.compress(pack((HISTORY_VERSION, columns))) if rows else b""


def unpack_rows(packed: bytes) -> list[Row]:
    """The rows that `pack_rows` was given."""
    if not packed:
        return []
    version, columns = msgpack.unpackb(zlib.decompress(packed))
    return list(zip(*upgrade(columns, version, HISTORY_VERSION, {}, "this history"), strict=True))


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
