"""Bringing a site's archive from format 2, which summed totals and usage apart."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from radiofix_schemas.limits import MAX_TIME
from radiofix_store.history.archive import Archive
from radiofix_store.history.blocks import Block
from radiofix_store.history.records import HOUR, LAST_HOUR, Total, hour_of
from radiofix_store.history.summing import add_usage, kept_hours
from radiofix_store.history.usage import EVERYONE, Cells, block_of


def upgrade(archive: Archive, totals: Iterable[Total]) -> None:
    """Inside its transaction, given its totals by hour. It also follows an older backup's load."""
    days = set(archive.periods("usage", 0, LAST_HOUR))
    add_usage(archive, _of_totals(total for total in totals if total.hour // 24 not in days))
    _note_expired(archive)


def _of_totals(totals: Iterable[Total]) -> Iterator[Block]:
    for day, own in groupby(totals, lambda total: total.hour // 24):
        cells: Cells = {
            (hour % 24, (floor, zone)): [(hour % 24 * 60, round(10 * a), round(10 * b), *rest)]
            for hour, floor, zone, a, b, *rest in own
        }
        yield block_of(day, EVERYONE, cells)


def _note_expired(archive: Archive) -> None:
    """Keep usage that is older than every stay from being counted again, as none.

    Format 2 lowered `trimmed_until` when the retention rose, though the stays were gone.
    """
    notes, oldest = archive.notes(), MAX_TIME
    if first := next(archive.stays(None, 0, MAX_TIME), None):
        oldest = min(stay.since for stay in archive.stays(None, 0, first.until))
    if bare := kept_hours(archive, 0, hour_of(oldest) - 1) - notes.unsummed.keys():
        notes.trimmed_until = oldest if first else (max(bare) + 1) * HOUR
    archive.put_notes(notes)
