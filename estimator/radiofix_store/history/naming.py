"""History's records with names in place of ids."""

import zlib
from collections.abc import Iterable, Iterator

import msgpack

from radiofix_schemas.messages import Event
from radiofix_store.history import usage
from radiofix_store.history.blocks import Block
from radiofix_store.history.records import Stay, TrackPoint
from radiofix_store.names.labels import name_message
from radiofix_store.names.register import Register

_HOUR_IN_TENTHS = 36_000


def points(found: Iterable[TrackPoint], register: Register) -> Iterator[TrackPoint]:
    """One that was stored with no floor is on the floor that was drawn first."""
    place, device = register.name, register.devices.name
    for point in found:
        placed = point.floor or point.room or point.x is not None
        floor, room = place(point.floor, point.room) if placed else (None, None)
        scan_floor = None if point.scan_x is None else place(point.scan_floor, None)[0]
        names = device(point.device), floor, room, scan_floor
        if names != (point.device, point.floor, point.room, point.scan_floor):
            yield point._replace(device=names[0], floor=floor, room=room, scan_floor=scan_floor)
        else:
            yield point


def stays(found: Iterable[Stay], register: Register) -> Iterator[Stay]:
    """In the same order."""
    zone, device = register.zone, register.devices.name
    return (
        Stay(device(one.device), *zone(one.floor, one.zone), one.since, one.until, one.resumed)
        for one in found
    )


def event(stored: Event, register: Register) -> Event:
    """One event."""
    own = dict(stored)
    named = name_message(own.copy(), register)
    return stored if named == own else stored.model_copy(update=named)


def usage_block(block: Block, register: Register) -> Block:
    """Where two ids have come to be one room, their figures are added."""
    zones, numbers = usage.columns(block)
    named = [register.zone(*zone) for zone in zones]
    if named == [*zones]:
        return block
    if len({*named}) == len(named):
        packed = msgpack.packb((usage.USAGE_VERSION, named, numbers))
        return block._replace(packed=zlib.compress(packed, 0))
    cells: usage.Cells = {}
    for (hour, zone), rows in usage.cells_of(block).items():
        key = hour, register.zone(*zone)
        by_minute = {row[0]: row for row in cells.get(key, ())}
        for row in rows:
            minute, occupied, device_time, peak, visits = by_minute.get(
                row[0], (row[0], 0, 0, 0, 0)
            )
            occupied = min(occupied + row[1], _HOUR_IN_TENTHS)
            by_minute[minute] = (
                minute,
                occupied,
                device_time + row[2],
                max(peak, row[3]),
                visits + row[4],
            )
        cells[key] = sorted(by_minute.values())
    return usage.block_of(block[0], block[1], cells)
