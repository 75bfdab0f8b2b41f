"""Points and events are appended as segments, and later compacted into each device's block.

A segment holds one drain's rows for one hour and one shard of the devices, which together are its
slot. So an append reads nothing, and a query for one device reads one shard.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from secrets import token_hex

import msgspec

from radiofix_store.history.archive import Archive, BlockTable, Only
from radiofix_store.history.blocks import Block, Kind, Row, Rows, with_rows
from radiofix_store.history.records import current, versioned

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
    new = [Block(slot, name, zlib.compress(versioned(own), 1)) for slot, own in by_slot.items()]
    archive.add(TABLES[kind], new)


def slots(archive: Archive, kind: Kind, first: int, last: int, devices: Only = None) -> list[int]:
    """Those that have segments in a range of hours, perhaps in some devices' shards."""
    found = archive.periods(TABLES[kind], first * SHARDS, (last + 1) * SHARDS - 1)
    return [slot for slot in found if devices is None or slot % SHARDS in map(shard_of, devices)]


def read(archive: Archive, kind: Kind, slots: Iterable[int], devices: Only = None) -> Rows:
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
    merge(archive, kind, slot // SHARDS, rows)
    archive.remove(TABLES[kind], slot, slot)
    return sum(map(len, rows.values()))


def merge(archive: Archive, kind: Kind, hour: int, rows: Rows) -> None:
    """Add rows to their devices' blocks."""
    known = {block.key: block.packed for block in archive.blocks(kind, hour, rows)}
    merged = {d: with_rows(kind, hour, known.get(d, b""), own) for d, own in rows.items()}
    archive.put(kind, hour, merged)
