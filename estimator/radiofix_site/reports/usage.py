"""How much each room and zone is used, by hour or day in the site's time zone."""

import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.spreadsheet import write_csv
from radiofix_site.reports.names import areas_named, check_group
from radiofix_store import Store
from radiofix_store.history.records import DAY, HOUR, ZoneKey
from radiofix_store.history.usage import EVERYONE, columns

Period = Literal["hour", "day"]
HEADER = ("start", "floor", "zone", "group", "hours_in_use", "device_hours", "peak", "visits")

_LONGEST_DAY = DAY + 2 * HOUR
_ROWS_AT_ONCE = 20_000

Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Usage:
    """One group's report. It has a row for each period and zone with any use, by period."""

    group: str | None
    starts: list[datetime]
    zones: list[ZoneKey]
    period: Numbers  # (rows,) into starts
    zone: Numbers  # (rows,) into zones
    seconds_in_use: NDArray[np.float64]  # (rows,) with at least one device in it
    device_seconds: NDArray[np.float64]  # (rows,)
    peak: Numbers  # (rows,) the most devices at once
    visits: Numbers  # (rows,) stays that began

    def rows(self) -> Iterator[tuple[datetime, ZoneKey, float, float, int, int]]:
        """Each row's start and zone, and then its figures in the order above."""
        figures = self.seconds_in_use, self.device_seconds, self.peak, self.visits
        lists = (one.tolist() for one in (self.period, self.zone, *figures))
        for period, zone, in_use, device_seconds, peak, visits in zip(*lists, strict=True):
            yield self.starts[period], self.zones[zone], in_use, device_seconds, peak, visits


def of_groups(
    store: Store,
    since: float,
    until: float,
    by: Period,
    groups: Sequence[str],
    *,
    zones: Sequence[str] = (),
    floor: str | None = None,
) -> list[Usage]:
    """A report for each group or, with none, one of all devices. See `areas_named` for the rest."""
    only = areas_named(store, zones, floor) if zones or floor is not None else None
    wanted = dict.fromkeys(groups or [""])
    return [usage(store, since, until, by, one or None, only=only) for one in wanted]


def usage(
    store: Store,
    since: float,
    until: float,
    by: Period,
    group: str | None,
    *,
    only: Collection[ZoneKey] | None = None,
) -> Usage:
    """The whole periods that overlap a range. With no `group`, of all devices."""
    if since >= until:
        raise RadiofixError("the report would end before it begins")
    check_group(store, group)
    time_zone = store.site_settings.get().zone_info
    since = period_start(since, by, time_zone)
    blocks = store.history.usage(group or EVERYONE, since, until + _LONGEST_DAY)
    numbers: dict[ZoneKey, int] = {}
    parts = [np.zeros((6, 0), np.int64)]
    for block in blocks:
        own_zones, stored = columns(block)
        part = np.frombuffer(stored, "<u4").reshape(6, -1).astype(np.int64)
        part[0] = np.array([numbers.setdefault(zone, len(numbers)) for zone in own_zones])[part[0]]
        part[1] += block.period * 1_440
        parts.append(part)
    zones = sorted(numbers, key=lambda zone: (zone[0] or "", zone[1].casefold()))
    rank = np.argsort([numbers[zone] for zone in zones]).astype(np.int64)
    zone, minute, *figures = np.concatenate(parts, axis=1)
    starts, period = _periods(minute, by, time_zone)
    chosen = np.array([only is None or key in only for key in numbers], bool)
    wanted = np.flatnonzero(((starts >= since) & (starts < until))[period] & chosen[zone])
    key = period[wanted] * len(zones) + rank[zone[wanted]]
    order = np.argsort(key, kind="stable")
    first = np.flatnonzero(np.diff(key[order], prepend=-1))
    combine = (np.add, np.add, np.maximum, np.add)
    in_use, device_time, peak, visits = (
        how.reduceat(figure[wanted[order]], first)
        for how, figure in zip(combine, figures, strict=True)
    )
    period, zone = np.divmod(key[order[first]], len(zones) or 1)
    moments = [datetime.fromtimestamp(start, time_zone) for start in starts.tolist()]
    return Usage(group, moments, zones, period, zone, in_use / 10, device_time / 10, peak, visits)


def period_start(time: float, by: Period, time_zone: ZoneInfo) -> float:
    """When the local hour or day began that holds a time. An hour that comes twice is two."""
    local = datetime.fromtimestamp(max(time, 0.0), time_zone)
    start = local.replace(minute=0, second=0, microsecond=0)
    return (start.replace(hour=0, fold=0) if by == "day" else start).timestamp()


def hour_starts(since: float, until: float, time_zone: ZoneInfo) -> list[datetime]:
    """When each local hour of a range begins."""
    quarters = range(int(since), int(until), HOUR // 4)
    starts = sorted({period_start(time, "hour", time_zone) for time in quarters})
    return [datetime.fromtimestamp(start, time_zone) for start in starts]


def as_csv(reports: Sequence[Usage]) -> Iterator[str]:
    """The reports one after another, a piece at a time."""
    yield ",".join(HEADER) + "\n"
    for report in reports:
        starts = [start.isoformat() for start in report.starts]
        names = [_cells(*zone, report.group) for zone in report.zones]
        hours = (np.round(s / HOUR, 4) for s in (report.seconds_in_use, report.device_seconds))
        figures = (report.period, report.zone, *hours, report.peak, report.visits)
        for at in range(0, len(report.zone), _ROWS_AT_ONCE):
            rows = zip(*(one[at : at + _ROWS_AT_ONCE].tolist() for one in figures), strict=True)
            yield "".join(f"{starts[p]},{names[z]},{a},{b},{c},{d}\n" for p, z, a, b, c, d in rows)


def _cells(*texts: str | None) -> str:
    line = io.StringIO()
    write_csv(line, [texts])
    return line.getvalue().removesuffix("\n")


def _periods(minutes: Numbers, by: Period, time_zone: ZoneInfo) -> tuple[Numbers, Numbers]:
    """The starts of the periods that hold some Unix minutes, and for each minute an index."""
    first = int(minutes.min()) if len(minutes) else 0
    seen = np.bincount(minutes - first) > 0
    own = [period_start((first + n) * 60, by, time_zone) for n in np.flatnonzero(seen).tolist()]
    starts, index = np.unique(np.array(own, np.int64), return_inverse=True)
    return starts, index[(np.cumsum(seen) - 1)[minutes - first]]
