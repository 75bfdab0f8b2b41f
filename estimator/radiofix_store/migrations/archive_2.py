"""Bringing a site's archive from format 2, which summed totals and usage apart."""

from collections.abc import Iterable

from radiofix_store.history import summing, usage
from radiofix_store.history.archive import Archive
from radiofix_store.history.records import LAST_HOUR, Total


def upgrade(archive: Archive, totals: Iterable[Total]) -> None:
    """Inside its transaction, given its totals by hour."""
    days = set(archive.periods("usage", 0, LAST_HOUR))
    summing.add_usage(archive, usage.of_totals(t for t in totals if t.hour // 24 not in days))
    summing.note_expired(archive)
