"""The totals once more, by group, and in a form of which a year is quick to read.

A usage block holds one group's use of every room and zone in one day of UTC. It has a row for each
zone and hour or, where the site's hours begin at half past, for each part of an hour.
"""

import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain, pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgpack

from radiofix_schemas.versions import upgrade
from radiofix_store.history.records import HOUR, Figures, Stay, Total, UsageBlock, ZoneKey
from radiofix_store.history.stays import sum_between
from radiofix_store.tables.devices import Membership

USAGE_VERSION = 1
EVERYONE = ""  # the group of all devices
_ROUNDING = 5  # tenths of a second, by which an hour's parts may differ from the whole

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


def columns(block: UsageBlock) -> tuple[Sequence[ZoneKey], bytes]:
    """Its zones, and six columns of little-endian uint32: an index into those, and a Row."""
    version, *parts = msgpack.unpackb(zlib.decompress(block.packed), use_list=False)
    zones, numbers = upgrade(parts, version, USAGE_VERSION, {}, "this usage")
    return zones, numbers


def cells_of(block: UsageBlock | None) -> Cells:
    """What a block holds."""
    cells: Cells = {}
    if block:
        zones, numbers = columns(block)
        for zone, *row in zip(*struct.iter_unpack(f"<{len(numbers) // 24}I", numbers), strict=True):
            cells.setdefault((row[0] // 60, zones[zone]), []).append(tuple(row))
    return cells


def block_of(day: int, group: str, cells: Cells) -> UsageBlock:
    """No cells make an empty block."""
    zones = {zone: n for n, zone in enumerate(sorted({zone for _, zone in cells}, key=str))}
    rows = sorted((zones[zone], *row) for (_, zone), own in cells.items() for row in own)
    numbers = struct.pack(f"<{6 * len(rows)}I", *chain(*zip(*rows, strict=True)))
    packed = msgpack.packb((USAGE_VERSION, [*zones], numbers))
    return UsageBlock(day, group, zlib.compress(packed) if rows else b"")


def of_stays(stays: Iterable[Stay], hour: int, grouping: Grouping) -> Mapping[str, Cells]:
    """Each group's use in an hour."""
    start, end = hour * HOUR, (hour + 1) * HOUR
    local = (datetime.fromtimestamp(time, grouping.time_zone) for time in (start, end - 1))
    offsets = (int(offset.total_seconds()) for one in local if (offset := one.utcoffset()))
    edges = sorted({start, end, *(start + -offset % HOUR for offset in offsets)})
    by_group = defaultdict(list)
    for stay in stays:
        for group in (EVERYONE, *grouping.membership.groups_of(stay.device)):
            by_group[group].append(stay)
    found: dict[str, Cells] = defaultdict(dict)
    for group, own in by_group.items():
        for since, until in pairwise(edges):
            for zone, figures in sum_between(own, since, until).items():
                found[group].setdefault((hour % 24, zone), []).append(_row(since, figures))
    return found


def of_totals(totals: Iterable[Total]) -> Cells:
    """The use by all devices, from the totals of some hours of one day."""
    return {(t.hour % 24, (t.floor, t.zone)): [_row(t.hour * HOUR, t[3:])] for t in totals}


def fuller(preferred: Cells, other: Cells) -> Cells:
    """Each cell from the side that knows of more device time."""
    merged = dict(preferred)
    for key, rows in other.items():
        own = merged.get(key)
        if not own or sum(row[2] for row in rows) > sum(row[2] for row in own) + _ROUNDING:
            merged[key] = rows
    return merged


def _row(since: int, figures: Figures) -> Row:
    occupied, device_seconds, peak, visits = figures
    return since // 60 % 1_440, round(occupied * 10), round(device_seconds * 10), peak, visits
