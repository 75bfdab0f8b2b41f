"""Interval arithmetic: spans make stays."""

from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from typing import TypeVar

from radiofix_store.history.records import Span, Stay, hour_of

Interval = TypeVar("Interval", Span, Stay)
_end = attrgetter("until")


def by_end(stays: Iterable[Stay]) -> list[Stay]:
    """In the order of an archive."""
    return sorted(stays, key=lambda s: (s.until, s.device, s.floor or "", s.zone))


def by_device(intervals: Iterable[Interval]) -> dict[str, list[Interval]]:
    """Each device's own, in their order. A device with none has an empty list."""
    own = defaultdict(list)
    for each in intervals:
        own[each.device].append(each)
    return own


def hours_of(intervals: Iterable[Span | Stay]) -> set[int]:
    """The hours that any of them touches."""
    return {h for one in intervals for h in range(hour_of(one.since), hour_of(one.until) + 1)}


def with_spans(stays: Iterable[Stay], spans: Iterable[Span]) -> list[Stay]:
    """One device's stays, after each span in turn has overridden them."""
    ordered = sorted(stays, key=_end)
    for device, since, until, zones, resumed in spans:
        kept = [Stay(device, *zone, since, until, zone in resumed) for zone in zones]
        while ordered and ordered[-1].until >= since:  # few, since spans come nearly in order
            stay = ordered.pop()
            if stay[1:3] in zones or stay.since >= until or since in (stay.until, until):
                kept.append(stay)
                continue
            if stay.since < since:
                kept.append(stay._replace(until=since))
            if stay.until > until:
                kept.append(stay._replace(since=until, resumed=False))
        ordered += sorted(joined(kept), key=_end)
    return ordered


def joined(stays: Iterable[Stay]) -> list[Stay]:
    """The union: a device's stays in one zone that touch become one, resumed if the first is."""
    runs: dict[tuple[object, ...], list[Stay]] = defaultdict(list)
    for stay in sorted(stays, key=lambda stay: (stay.since, not stay.resumed)):
        run = runs[stay[:3]]
        if run and run[-1].until >= stay.since:
            run[-1] = run[-1]._replace(until=max(run[-1].until, stay.until))
        else:
            run.append(stay)
    return [stay for run in runs.values() for stay in run]
