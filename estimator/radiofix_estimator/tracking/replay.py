"""Runs a tracker over recorded sightings, with no floors or rooms, as fast as batches allow."""

import numpy as np

from radiofix_estimator.core.arrays import Bools
from radiofix_estimator.tracking.trackers.base import Estimate, Sighting, Tracker


def replay(tracker: Tracker, seen: Sighting, first: Bools, memory: int) -> Estimate:
    """The estimates for tracks laid end to end, each of which begins at a `first`.

    They are cut into stretches that run side by side, each after a run-up of `memory` scans.
    """
    count = len(first)
    starts = np.arange(0, count, 2 * memory)
    states = np.zeros(len(starts), tracker.layout)
    steps = []
    for offset in range(-memory if len(starts) > 1 else 0, min(count, 2 * memory)):
        rows = np.clip(starts + offset, 0, count - 1)
        states[first[rows]] = 0
        states, estimate = tracker.step(states, Sighting._make(each[rows] for each in seen))
        if offset >= 0:
            steps.append(estimate)
    return Estimate(*(np.array(each).T.ravel()[:count] for each in zip(*steps, strict=True)))
