"""Adding to an archive, inside its transaction. Doing any of this twice changes nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any, TypeVar

from radiofix_schemas.limits import MAX_TIME
from radiofix_schemas.messages import Event
from radiofix_store.history.archive import Archive, Notes
from radiofix_store.history.blocks import KINDS, Block, Kind
from radiofix_store.history.records import (
    HOUR,
    LAST_HOUR,
    Records,
    Span,
    Stay,
    Total,
    UsageBlock,
    hour_of,
)
from radiofix_store.history.stays import joined, with_spans
from radiofix_store.history.summing import raise_totals, raise_usage, summed

_BATCH_ROWS = 2_000

Interval = TypeVar("Interval", Span, Stay)
Item = TypeVar("Item")
Rows = tuple[str, list[Any]]
"""Some "points", "stays", "events", "totals", "usage" or "expired", as a backup holds them."""


def apply(archive: Archive, records: Records) -> None:
    """Add what workers have recorded."""
    events = map(Event.model_validate_json, records.events)
    _add(archive, "points", ((p.time, p.device, p) for p in records.points), Block.with_points)
    _add(archive, "events", ((e.t, e.device, e) for e in events), Block.with_events)
    if hours := _change_stays(archive, records.spans, with_spans):
        notes = archive.notes()
        if not hours <= notes.unsummed:
            notes.unsummed |= hours
            archive.put_notes(notes)


def export(archive: Archive) -> Iterator[Rows]:
    """Everything, for `load`."""
    parts: dict[str, Iterable[Any]] = {
        "points": archive.blocks("points", None, 0, LAST_HOUR),
        "stays": archive.stays(None, 0, MAX_TIME),
        "events": archive.blocks("events", None, 0, LAST_HOUR),
        "totals": archive.totals(0, LAST_HOUR),
        "usage": archive.usage(None, 0, LAST_HOUR // 24),
        "expired": [archive.notes().trimmed_until] if archive.size() else [],  # stays before it
    }
    return ((name, batch) for name, rows in parts.items() for batch in batched(rows, _BATCH_ROWS))


def load(archive: Archive, batches: Iterable[Rows]) -> None:
    """Add another archive's contents to this one's."""
    hours: set[int] = set()
    notes = archive.notes()
    for name, rows in batches:
        if name in KINDS:
            _add_blocks(archive, name, [Block(*row) for row in rows])
        elif name == "stays":
            stays = [Stay(*row) for row in rows]
            hours |= _change_stays(archive, stays, lambda old, new: joined([*old, *new]))
        elif name == "usage":
            raise_usage(archive, map(UsageBlock._make, rows))
        elif name == "expired":
            notes.trimmed_until = max(notes.trimmed_until, *rows)
        else:
            for hour, totals in groupby(map(Total._make, rows), lambda total: total.hour):
                raise_totals(archive, hour, totals)
    for hour in sorted(hours):  # both may have had stays in it
        raise_totals(archive, hour, summed(archive, hour))
    archive.put_notes(notes.model_copy(update={"grouping": None}))


def clear(archive: Archive) -> None:
    """Remove everything."""
    archive.delete_before(MAX_TIME + HOUR, LAST_HOUR + 24)
    archive.put_notes(Notes())


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Lists of up to `size` items."""
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch


def _add(
    archive: Archive,
    kind: Kind,
    items: Iterable[tuple[float, str, Item]],
    add: Callable[[Block, list[Item]], Block],
) -> None:
    """Put points or events, each given with its time and device, in their blocks."""
    by_hour: dict[int, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for time, device, item in items:
        by_hour[hour_of(time)][device].append(item)
    for hour, new in by_hour.items():
        known = {block.device: block for block in archive.blocks(kind, new, hour, hour)}
        archive.put_blocks(
            kind, [add(known.get(d) or Block(hour, d), own) for d, own in new.items()]
        )


def _add_blocks(archive: Archive, kind: Kind, blocks: Sequence[Block]) -> None:
    for hour, group in groupby(blocks, lambda block: block.hour):
        new = {block.device: block for block in group}
        for old in list(archive.blocks(kind, new, hour, hour)):
            own = new[old.device]
            new[old.device] = (
                own.with_points(old.points()) if kind == "points" else own.with_events(old.events())
            )
        archive.put_blocks(kind, list(new.values()))


def _change_stays(
    archive: Archive,
    intervals: Iterable[Interval],
    change: Callable[[list[Stay], list[Interval]], list[Stay]],
) -> set[int]:
    """Change each device's stays by its intervals, and return the hours that they touch."""
    by_device: dict[str, list[Interval]] = defaultdict(list)
    hours: set[int] = set()
    for each in intervals:
        by_device[each.device].append(each)
        hours.update(range(hour_of(each.since), hour_of(each.until) + 1))
    # One device's old backlog must not make it read the old stays of all.
    groups: dict[int, list[str]] = defaultdict(list)
    for device, own in by_device.items():
        groups[hour_of(min(each.since for each in own))].append(device)
    for devices in groups.values():
        since = min(each.since for device in devices for each in by_device[device])
        until = max(each.until for device in devices for each in by_device[device])
        known = defaultdict(list)
        for stay in archive.stays(devices, since, until):
            known[stay.device].append(stay)
        before = {stay for own in known.values() for stay in own}
        after = {stay for device in devices for stay in change(known[device], by_device[device])}
        archive.replace_stays(before - after, after - before)
    return hours
