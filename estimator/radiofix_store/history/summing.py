"""Keeping an archive's totals and usage up to date with its stays, inside its transaction."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from radiofix_store.history import usage
from radiofix_store.history.archive import Archive, Notes
from radiofix_store.history.records import HOUR, LAST_HOUR, Stay, Total, UsageBlock, hour_of
from radiofix_store.history.stays import sum_up
from radiofix_store.history.usage import EVERYONE, Cells, Grouping


def sum_up_hours(archive: Archive) -> None:
    """Bring the totals up to date with the stays."""
    notes = archive.notes()
    for hour in sorted(notes.unsummed):
        if hour * HOUR >= notes.trimmed_until and hour > notes.erased_in:
            archive.put_totals(hour, summed(archive, hour))
        else:  # some of its stays have expired, or may have been erased
            raise_totals(archive, hour, summed(archive, hour))
    if notes.unsummed:
        notes.ungrouped, notes.unsummed = notes.ungrouped | notes.unsummed, set()
        archive.put_notes(notes)


def sum_up_usage(archive: Archive, grouping: Grouping) -> bool:
    """Bring the totals up to date, and the usage of one day. Say whether more days wait.

    After a change of groups or time zone, that is every day whose stays are still kept.
    """
    sum_up_hours(archive)
    before = archive.notes()
    notes = before.model_copy(update={"grouping": grouping.digest()})
    if notes.grouping != before.grouping:
        days = {block.day for block in archive.usage([EVERYONE], 0, LAST_HOUR // 24)}
        first = hour_of(notes.trimmed_until)
        hours = archive.summed_hours()
        notes.ungrouped = notes.ungrouped | {h for h in hours if h >= first or h // 24 not in days}
    if notes.ungrouped:
        day = min(notes.ungrouped) // 24
        due = {hour for hour in notes.ungrouped if hour // 24 == day}
        _sum_up_day(archive, day, sorted(due), grouping, notes)
        notes.ungrouped = notes.ungrouped - due
    if notes != before:
        archive.put_notes(notes)
    return bool(notes.ungrouped)


def summed(archive: Archive, hour: int) -> list[Total]:
    """The totals of an hour's stays."""
    return sum_up(_stays(archive, hour), hour)


def raise_totals(archive: Archive, hour: int, totals: Iterable[Total]) -> None:
    """Keep the greater of each figure, where each side may know only a part of the hour."""
    merged = {total[:3]: total for total in archive.totals(hour, hour)}
    for total in totals:
        figures = map(max, total[3:], merged.get(total[:3], total)[3:])
        merged[total[:3]] = Total._make((*total[:3], *figures))
    archive.put_totals(hour, list(merged.values()))


def raise_usage(archive: Archive, blocks: Iterable[UsageBlock]) -> None:
    """The same for usage."""
    for day, own in groupby(blocks, lambda block: block.day):
        known, new = _blocks(archive, day), list(own)
        for at, block in enumerate(new):
            if block.group in known:
                cells = usage.fuller(usage.cells_of(block), usage.cells_of(known[block.group]))
                new[at] = usage.block_of(day, block.group, cells)
        archive.put_usage(new)


def _sum_up_day(
    archive: Archive, day: int, hours: Sequence[int], grouping: Grouping, notes: Notes
) -> None:
    fresh: dict[str, Cells] = {EVERYONE: {}}
    totals: list[Total] = []
    whole = {h % 24 for h in hours if h * HOUR > notes.trimmed_until}  # no stay is cut off
    for hour in hours:
        totals += archive.totals(hour, hour)
        for group, cells in usage.of_stays(_stays(archive, hour), hour, grouping).items():
            fresh.setdefault(group, {}).update(cells)
    known, changed = _blocks(archive, day), []
    for group in fresh.keys() | known.keys():
        kept = {k: v for k, v in usage.cells_of(known.get(group)).items() if k[0] not in whole}
        cells = usage.fuller(kept, fresh.get(group, {}))
        if group == EVERYONE:  # totals remember forgotten devices, and days from before usage
            cells = usage.fuller(cells, usage.of_totals(totals))
        if (block := usage.block_of(day, group, cells)) != known.get(group):
            changed.append(block)
    archive.put_usage(changed)


def _blocks(archive: Archive, day: int) -> Mapping[str, UsageBlock]:
    return {block.group: block for block in archive.usage(None, day, day)}


def _stays(archive: Archive, hour: int) -> list[Stay]:
    # From a moment before, to tell the stays that began in the hour from those that went on.
    return list(archive.stays(None, hour * HOUR - 1, (hour + 1) * HOUR))
