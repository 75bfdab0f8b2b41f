"""Stored tracks made ready to play back: smoothed, thinned, and summed into dwell times."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, islice, pairwise
from operator import attrgetter

import numpy as np
from pydantic import BaseModel, Field

from radiofix_estimator.core.fixes import ScanFix
from radiofix_schemas.site import Site
from radiofix_store import TrackPoint

MAX_READ = 2_000_000  # points, which take some seconds; a longer stretch is cut short
MAX_KEPT = 40_000  # with more, each device keeps one point in every so many seconds
WIDEST_SPACING = 3_600.0  # seconds; if that still leaves too many points, the playback is cut
LONGEST_STEP = 120.0  # seconds that one point can stand for; after more, the device was away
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
    kept, spacing = _thinned(islice(points, MAX_READ))
    unread = next(points, None)
    kept.sort(key=attrgetter("device"))
    by_model: dict[tuple[tuple[str, float], ...], list[TrackPoint]] = defaultdict(list)
    for device, own in groupby(kept, attrgetter("device")):
        by_model[tuple(learnt(device).items())].extend(own)
    tracks: dict[str, list[PlaybackPoint]] = defaultdict(list)
    for settings, group in by_model.items():
        for point, step in zip(group, _smoothed(group, dict(settings), site), strict=True):
            tracks[point.device].append(step)
    longest_step = LONGEST_STEP + 2 * spacing
    return Playback(
        cut_at=unread.time if unread else None,
        longest_step=longest_step,
        tracks=tracks,
        dwell=_dwell(list(tracks.values()), longest_step),
    )


def _thinned(points: Iterator[TrackPoint]) -> tuple[list[TrackPoint], float]:
    """The points with a position or room, downsampled in time, and their spacing in seconds."""
    spacing = 2.0**-10
    kept: dict[tuple[str, float], TrackPoint] = {}
    for point in points:
        if point.x is not None or point.room is not None:
            kept[point.device, point.time // spacing] = point
        if len(kept) > MAX_KEPT:
            if spacing > WIDEST_SPACING:
                break
            spacing = max(1.0, 2 * spacing)
            kept = {(p.device, p.time // spacing): p for p in kept.values()}
    return list(kept.values()), spacing


def _smoothed(
    points: Sequence[TrackPoint], learnt: Mapping[str, float], site: Site
) -> list[PlaybackPoint]:
    """Points with a single-scan fix get a smoothed position. All else stays as it was published."""
    from radiofix_estimator.tracking import smooth_history

    steps: list[PlaybackPoint] = [(p.time, p.x, p.y, p.floor, p.room, p.radius95) for p in points]
    used = {row: p for row, p in enumerate(points) if p.scan_x is not None and p.scan_radius95}
    if not used:
        return steps
    fixes = [ScanFix(p.scan_x, p.scan_y, p.floor, None, p.scan_radius95) for p in used.values()]
    first = np.array([True, *(a.device != b.device for a, b in pairwise(used.values()))])
    # The device's clock knows when it scanned, but if it stepped back, the time of receipt counts.
    own = np.diff([p.t for p in used.values()], prepend=0)
    received = np.diff([p.time for p in used.values()], prepend=0)
    gap = np.where(own > 0, own, received).clip(0)
    smoothed = smooth_history(fixes, gap, first, learnt, site)
    for (row, p), (x, y, radius, *_) in zip(used.items(), smoothed, strict=True):
        steps[row] = p.time, round(x, 2), round(y, 2), p.floor, p.room, round(radius, 2)
    return steps


def _dwell(tracks: Sequence[Sequence[PlaybackPoint]], longest_step: float) -> Dwell:
    xy = np.array([step[1:3] for steps in tracks for step in steps if step[1] is not None])
    span = np.ptp(xy, axis=0).max() if len(xy) else 0.0
    size = round(max(MIN_CELL, float(span) / CELLS_ACROSS), 2)
    squares: dict[tuple[float, float, str | None], float] = defaultdict(float)
    rooms: dict[tuple[str | None, str], float] = defaultdict(float)
    for steps in tracks:
        for (time, x, y, floor, room, _), following in pairwise(steps):
            seconds = following[0] - time
            if seconds > longest_step:
                continue
            if x is not None and y is not None:
                squares[round(x / size) * size, round(y / size) * size, floor] += seconds
            if room is not None:
                rooms[floor, room] += seconds
    return Dwell(
        size=size,
        squares=[(*square, round(seconds, 1)) for square, seconds in squares.items()],
        rooms=[(*room, round(seconds, 1)) for room, seconds in rooms.items()],
    )
