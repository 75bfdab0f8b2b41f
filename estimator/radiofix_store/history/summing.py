"""Keeping an archive's usage up to date with its stays."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby

from radiofix_store.history import usage
from radiofix_store.history.archive import Archive, Only
from radiofix_store.history.blocks import Block
from radiofix_store.history.records import HOUR, LAST_HOUR, Stay, hour_of
from radiofix_store.history.usage import EVERYONE, Cells, Grouping

Day = dict[str, Cells]
"""The usage of one day, by group."""
StaysBetween = Callable[[float, float], Iterable[Stay]]


def sum_up(archive: Archive, grouping: Grouping) -> Iterator[None]:
    """Count each hour that is out of date. It yields often, and holds the lock only to write."""
    if archive.notes().grouping != (digest := grouping.digest()) and archive.size():
        with archive.transaction() as held:
            held.note_unsummed(kept_hours(held, 0, LAST_HOUR))
            held.note(grouping=digest)
    due = archive.notes().unsummed
    for day, own in groupby(sorted(due), lambda hour: hour // 24):
        hours = {hour: due[hour] for hour in own}
        fresh: Day = {}
        yield from count(partial(archive.stays, None), hours, grouping, fresh)
        with archive.transaction() as held:
            notes = held.notes()
            store(held, day, updated(stored(held, day), fresh, hours, notes.trimmed_until))
            left = {hour: last for hour, last in notes.unsummed.items() if hours.get(hour) != last}
            held.note(unsummed=left)


def kept_hours(archive: Archive, first: int, last: int) -> set[int]:
    """The hours of a range that have usage, and whose stays have not expired."""
    first = max(first, hour_of(archive.notes().trimmed_until))
    days = archive.periods("usage", first // 24, last // 24)
    blocks = (block for day in days for block in archive.blocks("usage", day, [EVERYONE]))
    hours = {block.period * 24 + hour for block in blocks for hour, _ in usage.cells_of(block)}
    return {hour for hour in hours if first <= hour <= last}


def count(
    stays: StaysBetween, hours: Iterable[int], grouping: Grouping, into: Day
) -> Iterator[None]:
    """Put the usage of some hours `into` their day. It yields often."""
    for hour in hours:
        # From a moment before, to tell the stays that began in the hour from those that went on.
        yield from usage.count(stays(hour * HOUR - 1, (hour + 1) * HOUR), hour, grouping, into)


def updated(known: Day, fresh: Day, hours: Iterable[int], trimmed_until: float) -> Day:
    """A day with some hours counted again. One that expiry has reached can only gain."""
    whole = {hour % 24 for hour in hours if hour * HOUR > trimmed_until}
    kept = {g: {k: v for k, v in own.items() if k[0] not in whole} for g, own in known.items()}
    return merged(kept, fresh)


def merged(preferred: Day, other: Day) -> Day:
    """See `usage.fuller`."""
    return {g: usage.fuller(preferred.get(g, {}), other.get(g, {})) for g in preferred | other}


def stored(archive: Archive, day: int, groups: Only = None) -> Day:
    """A day as it was last counted."""
    return {block.key: usage.cells_of(block) for block in archive.blocks("usage", day, groups)}


def store(archive: Archive, day: int, new: Day) -> None:
    """Write the groups that have changed, and the totals of the hours that have."""
    old = stored(archive, day, new)
    changed = {g: usage.block_of(day, g, own) for g, own in new.items() if own != old.get(g, {})}
    archive.put("usage", day, {group: block.packed for group, block in changed.items()})
    if EVERYONE in changed:
        before, after = old.get(EVERYONE, {}), new[EVERYONE]
        hours = [day * 24 + key[0] for key in before | after if before.get(key) != after.get(key)]
        first, last, totals = min(hours), max(hours), usage.totals_of(changed[EVERYONE])
        archive.put_totals(first, last, [one for one in totals if first <= one.hour <= last])


def add_usage(archive: Archive, blocks: Iterable[Block]) -> None:
    """Merge in another archive's usage."""
    for day, own in groupby(blocks, lambda block: block.period):
        new = {block.key: usage.cells_of(block) for block in own}
        store(archive, day, merged(new, stored(archive, day, new)))
