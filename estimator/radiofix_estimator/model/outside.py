"""Telling a scan that fits nowhere in the survey from one that is merely noisy."""

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.methods.base import Expectation

_LEAST_FIT = 0.53  # of the two shares together: either alone is low for an innocent reason
_LIKELY = 0.25  # the chance of being heard from which a reading counts as fully expected
_TOLERANCE = 16.0  # dB by which a level may be off and still mostly agree


def outside(
    scans: Scans, known: Scans, offline: Bools, expected: Expectation | None, usual_heard: float
) -> Bools:
    """Which scans both hold little that is expected at their fix, and lack most of what is.

    New transmitters lower only the first share, and a scan that was cut short only the second.
    `known` is the scans over the model's transmitters. With no map, any of those is expected.
    """
    if expected is None:
        agrees: Floats = np.ones(len(known.levels))
        found: Floats = known.counts / usual_heard
    else:
        agrees, found = _compare(known, offline, expected)
    explained = _sums(known, agrees) / np.maximum(scans.counts, 1)
    return np.asarray((explained + found < _LEAST_FIT) & (scans.counts > 0))


def _compare(known: Scans, offline: Bools, expected: Expectation) -> tuple[Floats, Floats]:
    """How far each reading agrees with the map, and the share of the map that each scan found."""
    at = known.rows, known.columns
    chance, misfit = expected.chance[at], known.levels - expected.level[at]
    gain = _sums(known, chance * misfit) / (_sums(known, chance) + 1)
    close = np.exp(-0.5 * ((misfit - gain[known.rows]) / _TOLERANCE) ** 2)
    due = expected.chance**2  # squared, so that the many faint ones do not outweigh the sure
    due[:, offline] = 0
    found = _sums(known, close * due[at]) / (due.sum(axis=1) + 1)
    return close * np.minimum(chance / _LIKELY, 1), found


def _sums(scans: Scans, values: Floats) -> Floats:
    return np.bincount(scans.rows, values, len(scans)).astype(np.float64)
