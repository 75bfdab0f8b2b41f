"""Stored tracks made ready to play back: smoothed, thinned, and summed into dwell times."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from operator import attrgetter

import numpy as np
from pydantic import BaseModel, Field

from radiofix_estimator.core.fixes import ScanFix
from radiofix_schemas.site import Site
from radiofix_store import TrackPoint

MAX_READ = 2_000_000  # points, which take some seconds; a longer stretch is cut short
MAX_KEPT = 40_000  # with more, each device keeps one point in every so many seconds
WIDEST_SPACING = 3_600.0  # seconds; if that still leaves too many points, the playback is cut
LONGEST_STEP = 120.0  # seconds between two steps of a device that is present
UNBROKEN_SECONDS = 10.0  # a point this soon after another follows it, as at the end of a backlog
CELLS_ACROSS = 150  # of the dwell heat map
MIN_CELL = 0.5  # metres

PlaybackPoint = tuple[float, float | None, float | None, str | None, str | None, float | None]


class Dwell(BaseModel):
    """Seconds spent, summed over the devices."""

    size: float = Field(description="Of a square's side, in metres")
    squares: list[tuple[float, float, str | None, float]] = Field(
        description="x, y, floor and seconds"
    )
    rooms: list[tuple[str | None, str, float]] = Field(description="Floor, room and seconds")


class Playback(BaseModel):
    """A stretch of history."""

    cut_at: float | None = Field(description="Where it ends, if all of it was too many points")
    longest_step: float = Field(description="Seconds between two steps beyond which it was away")
    tracks: dict[str, list[PlaybackPoint]] = Field(
        description="By device: time, x, y, floor, room and radius95"
    )
    dwell: Dwell


def play_back(
    points: Iterator[TrackPoint], learnt: Callable[[str], Mapping[str, float]], site: Site
) -> Playback:
    """`learnt` gives the tracking parameters of the model that locates a device."""
    dwell = _DwellSums()
    kept, spacing = _thinned(map(dwell.add, islice(points, MAX_READ)))
    longest_step = LONGEST_STEP + 2 * spacing
    unread = next(points, None)
    kept.sort(key=attrgetter("device"))
    by_model: dict[tuple[tuple[str, float], ...], list[TrackPoint]] = defaultdict(list)
    for device, own in groupby(kept, attrgetter("device")):
        by_model[tuple(learnt(device).items())].extend(own)
    tracks: dict[str, list[PlaybackPoint]] = defaultdict(list)
    for settings, group in by_model.items():
        for point, step in zip(group, _smoothed(group, dict(settings), site), strict=True):
            own_steps = tracks[point.device]
            while point.follows and own_steps and step[0] - own_steps[-1][0] > longest_step:
                own_steps.append((own_steps[-1][0] + longest_step - 1, *own_steps[-1][1:]))
            own_steps.append(step)
    return Playback(
        cut_at=unread.time if unread else None,
        longest_step=longest_step,
        tracks=tracks,
        dwell=dwell.total(),
    )


def _thinned(points: Iterator[TrackPoint]) -> tuple[list[TrackPoint], float]:
    """The points with a position or room, downsampled in time, and their spacing in seconds."""
    spacing = 2.0**-10
    kept: dict[tuple[str, float], TrackPoint] = {}
    for point in points:
        if point.x is not None or point.room is not None:
            _keep(kept, point, spacing)
        if len(kept) > MAX_KEPT:
            if spacing > WIDEST_SPACING:
                break
            spacing = max(1.0, 2 * spacing)
            dense, kept = kept, {}
            for each in dense.values():
                _keep(kept, each, spacing)
    return list(kept.values()), spacing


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

    steps: list[PlaybackPoint] = [(p.time, p.x, p.y, p.floor, p.room, p.radius95) for p in points]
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
    for row, (x, y, radius, *_) in zip(fixes, smoothed, strict=True):
        if (p := points[row]).scan_x is not None:
            steps[row] = p.time, round(x, 2), round(y, 2), p.floor, p.room, round(radius, 2)
    return steps


class _DwellSums:
    """Counts the time from each point to the next that follows it, before any are thinned."""

    def __init__(self) -> None:
        self._last: dict[str, TrackPoint] = {}
        self._cells: dict[tuple[int, int, str | None], float] = defaultdict(float)
        self._rooms: dict[tuple[str | None, str], float] = defaultdict(float)

    def add(self, point: TrackPoint) -> TrackPoint:
        last, self._last[point.device] = self._last.get(point.device), point
        if last and (point.follows or point.time - last.time <= UNBROKEN_SECONDS):
            if last.x is not None and last.y is not None:
                cell = round(last.x / MIN_CELL), round(last.y / MIN_CELL), last.floor
                self._cells[cell] += point.time - last.time
            if last.room is not None:
                self._rooms[last.floor, last.room] += point.time - last.time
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
            rooms=[(*room, round(seconds, 1)) for room, seconds in self._rooms.items()],
        )
