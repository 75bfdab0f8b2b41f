"""Smoothing: a tracker runs forwards and backwards in time, and its two answers are joined."""

import math
from collections.abc import Mapping

import numpy as np

from radiofix_estimator.arrays import Bools, Floats, Texts
from radiofix_estimator.tracking.chances import blend, likeliest
from radiofix_estimator.tracking.track import Belief
from radiofix_estimator.tracking.trackers.base import SIGMAS_95, Estimate, Sighting, Tracker
from radiofix_estimator.tracking.trackers.bayes import Bayes

_STRETCH = 120  # scans; long tracks are cut up, so that their parts run as one batch
_RUN_UP = 60  # scans before each part, by which a tracker has forgotten where it began


def join(forward: Belief, backward: Belief) -> Belief:
    """One scan's two beliefs, each weighted by its precision."""
    share = forward.noise / (forward.noise + backward.noise)
    x, y, east, north, bias = (
        _between(ahead, back, share)
        for ahead, back in (
            (forward.x, backward.x),
            (forward.y, backward.y),
            (forward.east, -backward.east),
            (forward.north, -backward.north),
            (forward.bias, backward.bias),
        )
    )
    floors = {name: p * backward.floors.get(name, 0) for name, p in forward.floors.items()}
    total = sum(floors.values())
    return forward._replace(
        x=x,
        y=y,
        east=east,
        north=north,
        noise=forward.noise * (1 - share),
        bias=bias,
        floors=likeliest({name: p / total for name, p in floors.items()})
        if total
        else forward.floors,
        areas=blend(forward.areas, backward.areas, forward.gain / (forward.gain + backward.gain)),
    )


def smooth_history(
    time: Floats,
    xy: Floats,
    floor: Texts,
    radius95: Floats,
    learnt: Mapping[str, float],
    first: Bools | None = None,
) -> tuple[Floats, Texts, Floats]:
    """Smoothed positions, floors and radii from single-scan fixes in order of time.

    Many devices are quickest laid end to end, with `first` marking where each one begins.
    """
    first = np.arange(len(time)) == 0 if first is None else first
    gap = np.where(first, 0, np.diff(time, prepend=0).clip(0))
    tracker, seen = Bayes.create(learnt), Sighting.of(xy, radius95, gap, np.zeros(len(time)))
    forward = replay(tracker, seen, first)
    reverse = Sighting(*(each[::-1] for each in seen._replace(gap=np.roll(gap, -1))))
    backward = Estimate(
        *(each[::-1] for each in replay(tracker, reverse, np.roll(first, -1)[::-1]))
    )
    share = forward.noise / (forward.noise + backward.noise)
    point = forward.point + share * (backward.point - forward.point)
    variance = (1 - share) * (forward.noise + forward.bias) + share * backward.bias
    # One scan on another floor, between two that agree, is a stray.
    stray = ~first & ~np.roll(first, -1) & (np.roll(floor, 1) == np.roll(floor, -1))
    floor = np.where(stray, np.roll(floor, 1), floor)
    return np.column_stack([point.real, point.imag]), floor, SIGMAS_95 * np.sqrt(variance)


def replay(tracker: Tracker, seen: Sighting, first: Bools) -> Estimate:
    """A tracker's estimates for tracks laid end to end, each of which begins at a `first`."""
    count = len(first)
    starts = np.arange(0, count, _STRETCH)
    states = np.zeros(len(starts), tracker.layout)
    steps = []
    for offset in range(-_RUN_UP if len(starts) > 1 else 0, min(count, _STRETCH)):
        rows = np.clip(starts + offset, 0, count - 1)
        states[first[rows]] = 0
        states, estimate = tracker.step(states, Sighting(*(each[rows] for each in seen)))
        if offset >= 0:
            steps.append(estimate)
    return Estimate(*(np.array(each).T.ravel()[:count] for each in zip(*steps, strict=True)))


def _between(ahead: float, back: float, share: float) -> float:
    """The weighted mean of two values, or the one that is known."""
    if math.isnan(ahead) or math.isnan(back):
        return back if math.isnan(ahead) else ahead
    return ahead + share * (back - ahead)
