"""Stored tracks made ready to play back: smoothed, thinned, and summed into dwell times."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from operator import attrgetter

import numpy as np
from pydantic import BaseModel, Field

from radiofix_estimator.core.fixes import ScanFix
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import Site
from radiofix_site.devices.known import check_device
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store, TrackPoint
from radiofix_store.history.records import DAY, Stay, ZoneKey

MAX_READ = 2_000_000  # points, which take some seconds; a longer stretch is cut short
MAX_KEPT = 40_000  # with more, each device keeps one point in every so many seconds
WIDEST_SPACING = 3_600.0  # seconds; if that still leaves too many points, the playback is cut
LOOK_AHEAD_SECONDS = 1_800.0  # for the next point of a device, which may scan as seldom as this
UNBROKEN_SECONDS = 10.0  # a point this soon after another follows it, as at the end of a backlog
CELLS_ACROSS = 150  # of the dwell heat map
MIN_CELL = 0.5  # metres

PlaybackPoint = tuple[float, float | None, float | None, str | None, str | None, float | None, bool]


class Dwell(BaseModel):
    """Seconds spent, summed over the devices."""

    size: float = Field(description="Of a square's side, in metres")
    squares: list[tuple[float, float, str | None, float]] = Field(
        description="x, y, floor and seconds"
    )


class Playback(BaseModel):
    """A stretch of history."""

    cut_at: float | None = Field(description="Where it ends, if all of it was too many points")
    tracks: dict[str, list[PlaybackPoint]] = Field(
        description="By device: time, x, y, floor, room, radius95, and whether it has been present"
        " since the step before"
    )
    dwell: Dwell
    rooms: list[tuple[str | None, str, float, float]] = Field(
        default=[], description="Floor, room, seconds in use, and device-seconds"
    )
    zones: list[tuple[str | None, str, float, float]] = Field(
        default=[], description="Likewise. Time in a zone is also that of any room under it"
    )
    kept_since: float | None = Field(
        default=None, description="Older history has expired; null while none is kept at all"
    )


def stored_playback(
    store: Store, models: ActiveModels, device: str | None, since: float, until: float
) -> Playback:
    """A stretch of a site's history, for one device or for all."""
    if since > until:
        raise RadiofixError("the period ends before it begins")
    check_device(store, device)
    site = store.site.get()
    active, tags = models.all(), set(store.enrolment.names().values())

    def learnt(name: str) -> dict[str, float]:
        model = active.get("heard" if name in tags else "scan")
        return model.tracking if model else {}

    played = play_back(store.history.points(device, since, until), learnt, site)
    if played.tracks and not played.cut_at:
        end = min(until, time.time())
        for name in _staying(store, device, played.tracks.keys(), until):
            last = played.tracks[name][-1]
            played.tracks[name].append((max(end, last[0]), *last[1:6], True))
    zones = {(floor.name, zone.name) for floor in site.floors for zone in floor.zones}
    for row in time_by_room(store.history.stays(device, since, played.cut_at or until)):
        (played.zones if row[:2] in zones else played.rooms).append(row)
    days = store.site_settings.get().history_days
    played.kept_since = time.time() - days * DAY if days else None
    return played


def _staying(store: Store, device: str | None, devices: Collection[str], until: float) -> set[str]:
    """Those that were still present at `until`: by their next point, or else as they are now."""
    follows: dict[str, bool] = {}
    for point in store.history.points(device, until + 0.001, until + LOOK_AHEAD_SECONDS):
        if point.device in devices:
            follows.setdefault(point.device, point.follows)
        if len(follows) == len(devices):
            break
    for name, state in store.tracks.some([name for name in devices if name not in follows]):
        follows[name] = state.presence.status == "present" and state.trail.last <= until
    return {name for name, stays in follows.items() if stays}


def time_by_room(stays: Iterable[Stay]) -> list[tuple[str | None, str, float, float]]:
    """From stays in the order of their ends. Time in use is the length of their union."""
    unions: dict[ZoneKey, list[tuple[float, float]]] = defaultdict(list)
    device_seconds: dict[ZoneKey, float] = defaultdict(float)
    for _, floor, zone, since, until, _ in stays:
        union, start = unions[floor, zone], since
        while union and union[-1][1] >= start:
            start = min(start, union.pop()[0])
        union.append((start, until))
        device_seconds[floor, zone] += until - since
    return [
        (*key, round(sum(b - a for a, b in union), 1), round(device_seconds[key], 1))
        for key, union in unions.items()
    ]


def play_back(
    points: Iterator[TrackPoint], learnt: Callable[[str], Mapping[str, float]], site: Site
) -> Playback:
    """`learnt` gives the tracking parameters of the model that locates a device."""
    dwell = _DwellSums()
    kept = _thinned(map(dwell.add, islice(points, MAX_READ)))
    unread = next(points, None)
    kept.sort(key=attrgetter("device"))
    by_model: dict[tuple[tuple[str, float], ...], list[TrackPoint]] = defaultdict(list)
    for device, own in groupby(kept, attrgetter("device")):
        by_model[tuple(learnt(device).items())].extend(own)
    tracks: dict[str, list[PlaybackPoint]] = defaultdict(list)
    for settings, group in by_model.items():
        for point, step in zip(group, _smoothed(group, dict(settings), site), strict=True):
            tracks[point.device].append(step)
    return Playback(
        cut_at=unread.time if unread else None,
        tracks=tracks,
        dwell=dwell.total(),
    )


def _thinned(points: Iterator[TrackPoint]) -> list[TrackPoint]:
    """The points, downsampled in time. That of a tag in no room has no place at all."""
    spacing = 2.0**-10
    kept: dict[tuple[str, float], TrackPoint] = {}
    for point in points:
        _keep(kept, point, spacing)
        if len(kept) > MAX_KEPT:
            if spacing > WIDEST_SPACING:
                break
            spacing = max(1.0, 2 * spacing)
            dense, kept = kept, {}
            for each in dense.values():
                _keep(kept, each, spacing)
    return list(kept.values())


def _keep(kept: dict[tuple[str, float], TrackPoint], point: TrackPoint, spacing: float) -> None:
    """The last point of each slot of time, which follows the slot before if the first did."""
    slot = point.device, point.time // spacing
    first = kept.get(slot)
    kept[slot] = point._replace(follows=False) if first and not first.follows else point


def _smoothed(
    points: Sequence[TrackPoint], learnt: Mapping[str, float], site: Site
) -> list[PlaybackPoint]:
    """Runs of points with a single-scan fix are smoothed. All else stays as it was published.

    A run starts from the published position before it, which sums up all earlier scans.
    """
    from radiofix_estimator.tracking import smooth_history

    steps: list[PlaybackPoint] = [
        (p.time, p.x, p.y, p.floor, p.room, p.radius95, p.follows) for p in points
    ]
    fixes: dict[int, ScanFix] = {}
    first: list[bool] = []
    for row, p in enumerate(points):
        if p.scan_x is None or not p.scan_radius95:
            continue
        before = points[row - 1] if row and points[row - 1].device == p.device else None
        if before and row - 1 not in fixes and before.x is not None and before.radius95:
            fixes[row - 1] = ScanFix(before.x, before.y, before.floor, None, before.radius95)
            first.append(True)
        first.append(before is None or row - 1 not in fixes)
        fixes[row] = ScanFix(p.scan_x, p.scan_y, p.floor, None, p.scan_radius95)
    if not fixes:
        return steps
    # The device's clock knows when it scanned, but if it stepped back, history's time counts.
    own = np.diff([points[row].t for row in fixes], prepend=0)
    gap = np.where(own > 0, own, np.diff([points[row].time for row in fixes], prepend=0)).clip(0)
    smoothed = smooth_history(list(fixes.values()), gap, np.array(first), learnt, site)
    for row, shown in zip(fixes, smoothed, strict=True):
        if (p := points[row]).scan_x is not None:
            steps[row] = (
                p.time,
                round(shown.x, 2),
                round(shown.y, 2),
                p.floor,
                p.room,
                round(shown.radius95, 2),
                p.follows,
            )
    return steps


class _DwellSums:
    """Counts the time from each point to the next that follows it, before any are thinned."""

    def __init__(self) -> None:
        self._last: dict[str, TrackPoint] = {}
        self._cells: dict[tuple[int, int, str | None], float] = defaultdict(float)

    def add(self, point: TrackPoint) -> TrackPoint:
        last, self._last[point.device] = self._last.get(point.device), point
        if last and (point.follows or point.time - last.time <= UNBROKEN_SECONDS):
            if last.x is not None and last.y is not None:
                cell = round(last.x / MIN_CELL), round(last.y / MIN_CELL), last.floor
                self._cells[cell] += point.time - last.time
            return point._replace(follows=True)
        return point

    def total(self) -> Dwell:
        xy = np.array([cell[:2] for cell in self._cells])
        across = max(1, math.ceil(np.ptp(xy, axis=0).max() / CELLS_ACROSS)) if len(xy) else 1
        size = across * MIN_CELL
        squares: dict[tuple[float, float, str | None], float] = defaultdict(float)
        for (x, y, floor), seconds in self._cells.items():
            squares[
                (x + across // 2) // across * size, (y + across // 2) // across * size, floor
            ] += seconds
        return Dwell(
            size=size,
            squares=[(*square, round(seconds, 1)) for square, seconds in squares.items()],
        )
