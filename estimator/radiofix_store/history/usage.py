"""The roll-up of stays by group, zone and hour. Totals are that of the group of all devices.

A usage block holds one group's use of every room and zone in one day of UTC. It has a row for each
zone and hour or, where the site's hours begin at half past, for each part of an hour.
"""

import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgpack

from radiofix_schemas.versions import upgrade
from radiofix_store.history.blocks import Block
from radiofix_store.history.records import HOUR, Stay, Total, ZoneKey, batched
from radiofix_store.tables.devices import Membership

USAGE_VERSION = 1
EVERYONE = ""  # the group of all devices
_ROUNDING = 5  # tenths of a second, by which an hour's parts may differ from the whole
_STAYS_AT_ONCE = 10_000

Row = tuple[int, ...]
"""The minute of the day, occupied and device time in tenths of a second, peak and visits."""
Cells = dict[tuple[int, ZoneKey], list[Row]]
"""By hour of the day and zone."""


class Grouping(NamedTuple):
    """What usage depends on, besides the stays."""

    membership: Membership
    time_zone: ZoneInfo

    def digest(self) -> int:
        """A number that changes when usage would."""
        groups = {name: self.membership.groups_of(name) for name in self.membership.facts}
        telling = sorted(item for item in groups.items() if item[1] != ("person",))
        return zlib.crc32(msgpack.packb([self.time_zone.key, telling]))


def columns(block: Block) -> tuple[Sequence[ZoneKey], bytes]:
    """Its zones, and six columns of little-endian uint32: an index into those, and a Row."""
    version, *parts = msgpack.unpackb(zlib.decompress(block.packed), use_list=False)
    zones, numbers = upgrade(parts, version, USAGE_VERSION, {}, "this usage")
    return zones, numbers


def cells_of(block: Block) -> Cells:
    """What a block holds."""
    cells: Cells = {}
    if block.packed:
        zones, numbers = columns(block)
        for zone, *row in zip(*struct.iter_unpack(f"<{len(numbers) // 24}I", numbers), strict=True):
            cells.setdefault((row[0] // 60, zones[zone]), []).append(tuple(row))
    return cells


def block_of(day: int, group: str, cells: Cells) -> Block:
    """No cells make an empty block."""
    zones = {zone: n for n, zone in enumerate(sorted({zone for _, zone in cells}, key=str))}
    rows = sorted((zones[zone], *row) for (_, zone), own in cells.items() for row in own)
    numbers = struct.pack(f"<{6 * len(rows)}I", *chain(*zip(*rows, strict=True)))
    packed = msgpack.packb((USAGE_VERSION, [*zones], numbers))
    return Block(day, group, zlib.compress(packed) if rows else b"")


def count(
    stays: Iterable[Stay], hour: int, grouping: Grouping, into: dict[str, Cells]
) -> Iterator[None]:
    """Put each group's use in an hour `into` its cells. It yields between zones."""
    start, end = hour * HOUR, (hour + 1) * HOUR
    local = (datetime.fromtimestamp(time, grouping.time_zone) for time in (start, end - 1))
    offsets = (int(offset.total_seconds()) for one in local if (offset := one.utcoffset()))
    edges = sorted({start, end, *(start + -offset % HOUR for offset in offsets)})
    by_zone = defaultdict(list)
    for page in batched(stays, _STAYS_AT_ONCE):
        for stay in page:
            by_zone[stay[1:3]].append(stay)
        yield
    for zone, found in by_zone.items():
        by_group = defaultdict(list)
        # A stay that grew while the pages were read is in two of them.
        everyone = [*{(stay.device, stay.since): stay for stay in found}.values()]
        for stay in everyone:
            for group in grouping.membership.groups_of(stay.device):
                by_group[group].append(stay)
        whole = _rows(everyone, edges)
        for group, own in (by_group | {EVERYONE: everyone}).items():
            if rows := whole if len(own) == len(everyone) else _rows(own, edges):
                into.setdefault(group, {})[hour % 24, zone] = rows
        yield


def totals_of(block: Block) -> list[Total]:
    """Its figures by whole hours."""
    totals = []
    for (hour, zone), rows in cells_of(block).items():
        _, occupied, device_time, peaks, visits = zip(*rows, strict=True)
        figures = sum(occupied) / 10, sum(device_time) / 10, max(peaks), sum(visits)
        totals.append(Total._make((block.period * 24 + hour, *zone, *figures)))
    return sorted(totals, key=lambda total: (total.hour, total.floor or "", total.zone))


def fuller(preferred: Cells, other: Cells) -> Cells:
    """Each cell from the side that has more device time, for when neither has all the stays."""
    merged = dict(preferred)
    for key, rows in other.items():
        own = merged.get(key)
        if not own or sum(row[2] for row in rows) > sum(row[2] for row in own) + _ROUNDING:
            merged[key] = rows
    return merged


def _rows(stays: Sequence[Stay], edges: Sequence[int]) -> list[Row]:
    """One zone's use between each edge and the next, by a sweep over arrivals and departures."""
    rows: list[Row] = []
    for start, end in pairwise(edges):
        if not (
            own := [s for s in stays if s.since < end and (s.until > start or s.since >= start)]
        ):
            continue
        # At one instant, leaving sorts before entering.
        steps = [(max(s.since, start), 1) for s in own] + [(min(s.until, end), -1) for s in own]
        occupied, device_seconds, inside, peak, last = 0.0, 0.0, 0, 1, float(start)
        for time, step in sorted(steps):
            occupied += (time - last) * (inside > 0)
            device_seconds += (time - last) * inside
            inside, last = inside + step, time
            peak = max(peak, inside)
        visits = sum(stay.since >= start and not stay.resumed for stay in own)
        minute = start // 60 % 1_440
        rows.append((minute, round(occupied * 10), round(device_seconds * 10), peak, visits))
    return rows
