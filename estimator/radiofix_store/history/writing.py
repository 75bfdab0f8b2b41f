"""Changing an archive, inside its transaction. Doing any of this twice is the same as once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby
from typing import Any

from radiofix_schemas.limits import MAX_TIME
from radiofix_store.history import segments, usage
from radiofix_store.history.archive import Archive, Notes
from radiofix_store.history.blocks import KINDS, Block, Kind, rows_by_hour, unpack_rows
from radiofix_store.history.records import HOUR, LAST_HOUR, Records, Stay, batched, hour_of
from radiofix_store.history.stays import Interval, by_device, hours_of, joined, with_spans
from radiofix_store.history.summing import add_usage
from radiofix_store.history.view import View

_BATCH_ROWS = 2_000

Batch = tuple[str, list[Any]]
"""Some "points", "stays", "events", "usage" or "expired", as a backup holds them."""


def apply(archive: Archive, records: Records) -> None:
    """Add what workers have recorded."""
    for kind in KINDS:
        segments.append(archive, kind, rows_by_hour(records, kind))
    _change_stays(archive, records.spans, with_spans)


def export(view: View, grouping: usage.Grouping) -> Iterator[Batch]:
    """Everything, for `load`."""
    expired = max(archive.notes().trimmed_until for archive in view.archives)
    parts: dict[str, Iterable[Any]] = {
        "points": view.blocks("points", 0, LAST_HOUR),
        "stays": view.stays(0, MAX_TIME),
        "events": view.blocks("events", 0, LAST_HOUR),
        "usage": view.usage(None, 0, LAST_HOUR, grouping),
        "expired": [expired] if expired else [],  # stays before this time are missing
    }
    return ((name, batch) for name, rows in parts.items() for batch in batched(rows, _BATCH_ROWS))


def load(archive: Archive, batches: Iterable[Batch]) -> None:
    """Add another archive's contents to this one's."""
    for name, rows in batches:
        if name in KINDS:
            _add_blocks(archive, name, map(Block._make, rows))
        elif name == "stays":
            _change_stays(archive, [Stay(*row) for row in rows], lambda old, new: joined(old + new))
        elif name == "expired":
            archive.note(trimmed_until=max(archive.notes().trimmed_until, *rows))
        elif name == "usage":
            add_usage(archive, map(Block._make, rows))
    archive.note(grouping=None)


def erase(archive: Archive, device: str, groups: Collection[str]) -> None:
    """Remove a device and some groups' usage. The hours of its stays will be counted again."""
    for kind in KINDS:
        for slot in segments.slots(archive, kind, 0, LAST_HOUR, [device]):
            segments.compact(archive, kind, slot)
        archive.remove(kind, 0, LAST_HOUR, [device])
    archive.note_unsummed(hours_of(archive.stays([device], 0, MAX_TIME)))
    archive.erase_stays(device)
    archive.remove("usage", 0, LAST_HOUR, groups)


def delete_before(archive: Archive, time: float, usage_day: int) -> None:
    """Remove the whole hours before a time, cut stays off there, and remove usage before a day."""
    hour = hour_of(time)
    for kind in KINDS:
        archive.remove(kind, -1, hour - 1)
        archive.remove(segments.TABLES[kind], -1, hour * segments.SHARDS - 1)
    archive.expire_stays(time)
    archive.remove("usage", -1, usage_day - 1)
    archive.put_totals(-1, usage_day * 24 - 1, [])


def clear(archive: Archive) -> None:
    """Remove everything."""
    delete_before(archive, MAX_TIME + HOUR, LAST_HOUR // 24 + 1)
    archive.put_notes(Notes())


def _add_blocks(archive: Archive, kind: Kind, blocks: Iterable[Block]) -> None:
    """Only a block whose place is taken is unpacked."""
    for hour, own in groupby(blocks, lambda block: block.period):
        new = {block.key: block for block in own}
        taken = [new.pop(old.key) for old in archive.blocks(kind, hour, [*new])]
        segments.merge(archive, kind, hour, {one.key: unpack_rows(one.packed) for one in taken})
        archive.add(kind, [*new.values()])


def _change_stays(
    archive: Archive,
    intervals: list[Interval],
    change: Callable[[list[Stay], list[Interval]], list[Stay]],
) -> None:
    """Change each device's stays by its intervals."""
    new, latest = by_device(intervals), max((each.until for each in intervals), default=0.0)
    # Devices are read together if they reach about as far back, to within a factor of four.
    groups: dict[int, dict[str, float]] = defaultdict(dict)
    for device, own in new.items():
        since = min(each.since for each in own)
        groups[int((latest - since) / 16).bit_length() // 2][device] = since
    before, after = set[Stay](), set[Stay]()
    for starts in groups.values():
        until = max(each.until for device in starts for each in new[device])
        found = archive.stays(starts, min(starts.values()), until)
        known = by_device(stay for stay in found if stay.until >= starts[stay.device])
        for device in starts:
            before.update(known[device])
            after.update(change(known[device], new[device]))
    archive.replace_stays(before - after, after - before)
    archive.note_unsummed(hours_of(intervals))
