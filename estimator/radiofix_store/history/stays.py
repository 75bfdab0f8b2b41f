"""Interval arithmetic: spans make stays, and stays make totals."""

from collections import defaultdict
from collections.abc import Iterable

from radiofix_store.history.records import HOUR, Figures, Span, Stay, Total, ZoneKey


def with_spans(stays: Iterable[Stay], spans: Iterable[Span]) -> list[Stay]:
    """One device's stays, after each span in turn has overridden them."""
    ordered = sorted(stays, key=_end)
    for device, since, until, zones, _ in spans:
        kept = [Stay(device, floor, name, since, until) for floor, name in zones]
        while (
            ordered and ordered[-1].until >= since
        ):  # spans come nearly in order, so these are few
            stay = ordered.pop()
            if stay[1:3] in zones or stay.since >= until or since in (stay.until, until):
                kept.append(stay)
                continue
            if stay.since < since:
                kept.append(stay._replace(until=since))
            if stay.until > until:
                kept.append(stay._replace(since=until))
        ordered += sorted(joined(kept), key=_end)
    return ordered


def joined(stays: Iterable[Stay]) -> list[Stay]:
    """The union: stays of one device in one zone that touch or overlap become one."""
    runs: dict[tuple[object, ...], list[Stay]] = defaultdict(list)
    for stay in sorted(stays, key=lambda stay: stay.since):
        run = runs[stay[:3]]
        if run and run[-1].until >= stay.since:
            run[-1] = run[-1]._replace(until=max(run[-1].until, stay.until))
        else:
            run.append(stay)
    return [stay for run in runs.values() for stay in run]


def sum_up(stays: Iterable[Stay], hour: int) -> list[Total]:
    """The total of each room and zone that was used in an hour."""
    found = sum_between(stays, hour * HOUR, (hour + 1) * HOUR)
    return [Total._make((hour, *zone, *figures)) for zone, figures in found.items()]


def sum_between(stays: Iterable[Stay], start: float, end: float) -> dict[ZoneKey, Figures]:
    """The same for any stretch of time."""
    by_zone: dict[ZoneKey, list[Stay]] = defaultdict(list)
    for stay in stays:
        if stay.since < end and (stay.until > start or stay.since >= start):
            by_zone[stay.floor, stay.zone].append(stay)
    totals = {}
    for zone, own in by_zone.items():
        # At one instant, leaving sorts before entering.
        steps = [(max(s.since, start), 1) for s in own] + [(min(s.until, end), -1) for s in own]
        occupied, device_seconds, inside, peak, last = 0.0, 0.0, 0, 1, float(start)
        for time, step in sorted(steps):
            occupied += (time - last) * (inside > 0)
            device_seconds += (time - last) * inside
            inside, last = inside + step, time
            peak = max(peak, inside)
        visits = sum(stay.since >= start for stay in own)
        totals[zone] = round(occupied, 1), round(device_seconds, 1), peak, visits
    return totals


def _end(stay: Stay) -> float:
    return stay.until
