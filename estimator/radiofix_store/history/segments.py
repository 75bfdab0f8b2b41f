"""Points and events are appended as segments, and later compacted into each device's block.

A segment holds one drain's rows for one hour and one shard of the devices, which together are its
slot. So an append reads nothing, and a query for one device reads one shard.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from secrets import token_hex

import msgspec

from radiofix_store.history.archive import Archive, BlockTable, Keys
from radiofix_store.history.blocks import Block, Kind, Row, Rows, distinct, pack_rows, unpack_rows
from radiofix_store.history.records import HISTORY_VERSION, current
from radiofix_store.packing import pack

SHARDS = 128  # part of the format; a shard of 20,000 devices' hour is compacted within a second
TABLES: dict[Kind, BlockTable] = {"points": "point_segments", "events": "event_segments"}

_decode = msgspec.msgpack.Decoder(tuple[int, dict[str, msgspec.Raw]]).decode
_decode_rows = msgspec.msgpack.Decoder(list[tuple]).decode  # type: ignore[type-arg]


def shard_of(device: str) -> int:
    """The shard that holds a device's rows."""
    return zlib.crc32(device.encode()) % SHARDS


def append(archive: Archive, kind: Kind, hours: dict[int, Rows]) -> None:
    """Add a segment to each slot that has rows."""
    by_slot: dict[int, Rows] = defaultdict(dict)
    for hour, rows in hours.items():
        for device, own in rows.items():
            by_slot[hour * SHARDS + shard_of(device)][device] = own
    name = token_hex(8)
    packed = ((at, zlib.compress(pack((HISTORY_VERSION, own)), 1)) for at, own in by_slot.items())
    archive.add(TABLES[kind], [Block(slot, name, segment) for slot, segment in packed])


def slots(
    archive: Archive, kind: Kind, first: int, last: int, device: str | None = None
) -> list[int]:
    """Those that have segments in a range of hours, perhaps of one device's shard."""
    found = archive.periods(TABLES[kind], first * SHARDS, (last + 1) * SHARDS - 1)
    return found if device is None else [s for s in found if s % SHARDS == shard_of(device)]


def read(archive: Archive, kind: Kind, slots: Iterable[int], devices: Keys = None) -> Rows:
    """The rows in some slots of one hour. They are in no order, and may repeat."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for slot in slots:
        for segment in archive.blocks(TABLES[kind], slot):
            version, parts = _decode(zlib.decompress(segment.packed))
            for device, part in current(parts, version).items():
                if devices is None or device in devices:
                    rows[device] += _decode_rows(part)
    return rows


def compact(archive: Archive, kind: Kind, slot: int) -> int:
    """Move a slot's segments into blocks, and return how many rows they held."""
    rows = read(archive, kind, [slot])
    moved = sum(map(len, rows.values()))
    merge(archive, kind, slot // SHARDS, rows)
    archive.remove(TABLES[kind], slot, slot)
    return moved


def merge(archive: Archive, kind: Kind, hour: int, rows: Rows) -> None:
    """Add rows to their devices' blocks."""
    known = {block.key: block.packed for block in archive.blocks(kind, hour, rows)}
    both = ((device, [*unpack_rows(known.get(device, b"")), *own]) for device, own in rows.items())
    archive.put(kind, hour, {device: pack_rows(distinct(kind, hour, own)) for device, own in both})
