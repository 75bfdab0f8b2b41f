"""Folds for cross-validation that hold out whole places or walks, since neighbours are near copies."""

import numpy as np

from radiofix_estimator.arrays import Ints
from radiofix_estimator.places import Places
from radiofix_estimator.scans import Scans

_WALK_GAP = 60.0  # seconds without a scan that end a walk
_STRETCHES_PER_FOLD = 3  # a long walk is cut until each fold can have this many stretches


def folds(survey: Scans, count: int = 5, seed: int = 0) -> list[tuple[Ints, Ints]]:
    """The rows to learn from and the rows to test on, for up to `count` folds.

    No row is tested twice. A survey too small to hold anything out has no folds.
    """
    fold = _deal(groups(survey, count), count, seed)
    _, place = Places.of(survey).distinct()
    # Without coordinates there is nothing between places, so a room held out whole could never
    # be found. Its scans are cut into runs instead, as are those of a survey's only point.
    uncut = ~survey.has_xy | (len(np.unique(place[survey.has_xy])) == 1)
    in_time = np.argsort(survey.time, kind="stable")
    for turn, room in enumerate(np.unique(place[uncut])):
        rows = in_time[place[in_time] == room]
        runs = np.arange(len(rows)) * count // len(rows)
        fold[rows] = (runs + turn) % count if len(rows) > 1 else -1
    splits = [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in range(count)]
    return [(learn, test) for learn, test in splits if len(learn) and len(test)]


def groups(survey: Scans, count: int = 5) -> Ints:
    """A number for each scan, shared by the scans of one place or one stretch of a walk."""
    _, place = Places.of(survey).distinct()
    timed = survey.has_xy & np.isfinite(survey.time)
    rows = np.flatnonzero(timed)
    _, device = np.unique(survey.device[rows], return_inverse=True)
    order = np.lexsort((survey.time[rows], device))
    rows, device = rows[order], device[order]
    goes_on = (np.diff(device) == 0) & (np.diff(survey.time[rows]) <= _WALK_GAP)
    moves = goes_on & (np.diff(place[rows]) != 0)
    if moves.sum() <= len(rows) / 2 or len(np.unique(place[rows])) <= len(rows) / 4:
        return place  # the surveyor mostly stood still, or came back to the same points
    walk = np.concatenate([[0], np.cumsum(~goes_on)])
    step = np.arange(len(rows)) - np.searchsorted(walk, walk)
    longest = max(1, len(rows) // (count * _STRETCHES_PER_FOLD))
    place[rows] = len(survey) + np.cumsum(step % longest == 0)
    return np.unique(place, return_inverse=True)[1]


def _deal(group: Ints, count: int, seed: int) -> Ints:
    """Deal whole groups to the folds at random."""
    return np.random.default_rng(seed).permutation(group.max(initial=0) + 1)[group] % count
