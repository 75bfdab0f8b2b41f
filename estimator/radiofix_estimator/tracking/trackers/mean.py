"""The running mean of Roos et al. (2002), for a device that stays at one point."""

from dataclasses import dataclass

import numpy as np

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.tracking.trackers.base import (
    Estimate,
    Points,
    Sighting,
    States,
    Tracker,
    square,
)

_NOISE = 0.15  # the share of a scan's variance that more scans at the same point average away
_LAYOUT = np.dtype([("count", "<f8"), ("point", "<c16"), ("variance", "<f8")])


@dataclass(frozen=True)
class RunningMean(Tracker):
    """The mean of all sightings so far."""

    @property
    def layout(self) -> np.dtype[np.void]:
        return _LAYOUT

    def step(self, states: States, seen: Sighting) -> tuple[States, Estimate]:
        after = states.copy()
        after["count"] += 1
        after["point"] += (seen.point - states["point"]) / after["count"]
        after["variance"] += (seen.variance - states["variance"]) / after["count"]
        return after, estimate_of_mean(after, states["point"], seen)


def estimate_of_mean(mean: States, before: Points, seen: Sighting) -> Estimate:
    """From the count, mean point and mean variance of some sightings, and the mean before them."""
    moved = np.where(mean["count"] > 1, mean["point"] - before, 0)
    velocity = np.divide(moved, seen.gap, out=np.zeros_like(moved), where=seen.gap > 0)
    # A mean trails a device that moves, so its distance from the newest sighting counts as error.
    bias: Floats = (1 - _NOISE) * mean["variance"] + square(seen.point - mean["point"]) / 4
    noise = _NOISE * mean["variance"] / mean["count"]
    return Estimate(mean["point"], velocity, noise, bias, 1 / mean["count"])
