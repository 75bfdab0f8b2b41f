"""Runs a tracker alone over long recorded tracks, made fast by filtering segments in parallel."""

import numpy as np

from radiofix_estimator.core.arrays import Bools
from radiofix_estimator.tracking.trackers.base import Estimate, Measurement, Tracker


def filter_segments(tracker: Tracker, measured: Measurement, first: Bools, warmup: int) -> Estimate:
    """The estimates for concatenated tracks, each of which begins where `first` is true.

    Each segment has 2 × `warmup` scans, and its filter starts `warmup` scans before it.
    """
    count = len(first)
    starts = np.arange(0, count, 2 * warmup)
    states, steps = np.zeros(len(starts), tracker.layout), []
    for offset in range(-warmup if len(starts) > 1 else 0, min(count, 2 * warmup)):
        rows = np.clip(starts + offset, 0, count - 1)
        states[first[rows]] = 0
        states, estimate = tracker.step(states, Measurement._make(each[rows] for each in measured))
        if offset >= 0:
            steps.append(estimate)
    return Estimate(*(np.array(each).T.ravel()[:count] for each in zip(*steps, strict=True)))
