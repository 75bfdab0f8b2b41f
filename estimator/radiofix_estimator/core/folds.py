"""Grouped cross-validation: folds of whole places or walks, as nearby scans are near duplicates."""

import numpy as np

from radiofix_estimator.core.arrays import Ints
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.scans import Scans

_WALK_GAP = 60.0  # seconds without a scan that end a walk
_STRIDE = 1.5  # metres; rows with no time are a walk if each is this close to the last
_GROUPS_PER_FOLD = 3  # a walk too long for each fold to have this many is cut into stretches
_SPOT = 1.0  # metres; a square of this side is held out whole, if that leaves enough groups
_STRETCH = 8.0  # metres; holding out a longer stretch would overstate the error


def folds(survey: Scans, count: int = 5, seed: int = 0) -> list[tuple[Ints, Ints]]:
    """The rows to learn from and the rows to test on, for up to `count` folds.

    No row is tested twice. A survey too small to hold anything out has no folds.
    """
    group = groups(survey, count)
    fold = np.random.default_rng(seed).permutation(int(group.max(initial=0)) + 1)[group] % count
    _, place = Places.of(survey).distinct()
    # Without coordinates there is nothing between places, so a room held out whole could never
    # be found. Its scans are cut into runs instead.
    in_time = np.argsort(survey.time, kind="stable")
    for turn, room in enumerate(np.unique(place[~survey.has_xy])):
        rows = in_time[place[in_time] == room]
        runs = np.arange(len(rows)) * count // len(rows)
        fold[rows] = (runs + turn) % count if len(rows) > 1 else -1
    splits = [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in range(count)]
    return [(learn, test) for learn, test in splits if len(learn) and len(test)]


def nonempty_folds(survey: Scans, seed: int = 0) -> list[tuple[Ints, Ints]]:
    """The folds that have readings to learn from, testing only the scans that heard something."""
    heard = survey.counts > 0
    splits = [(learn, test[heard[test]]) for learn, test in folds(survey, seed=seed)]
    return [(learn, test) for learn, test in splits if len(test) and heard[learn].any()]


def groups(survey: Scans, count: int = 5) -> Ints:
    """A number for each scan, shared by the scans of one spot, walk or stretch of a walk."""
    _, place = Places.of(survey).distinct()
    rows = np.flatnonzero(survey.has_xy)
    _, device = np.unique(survey.device[rows], return_inverse=True)
    order = np.lexsort((survey.time[rows], device))
    rows, device = rows[order], device[order]
    steps = np.linalg.norm(np.diff(survey.xy[rows], axis=0), axis=1)
    gaps = np.diff(survey.time[rows])
    near = np.where(np.isnan(gaps), steps <= _STRIDE, gaps <= _WALK_GAP)
    continues = near & (np.diff(device) == 0)
    moving = (continues & (steps > 0)).sum() > len(rows) / 2
    if not moving or len(np.unique(place[rows])) <= len(rows) / 4:
        return _spots(survey, place, count)  # the surveyor stood still, or came back to each point
    walk = np.concatenate([[0], np.cumsum(~continues)])
    too_long = np.bincount(walk)[walk] > len(rows) / (count * _GROUPS_PER_FOLD)
    stretch = np.concatenate([[0], np.cumsum(steps)]) // min(_STRETCH, steps.sum() / count)
    cut = ~continues | (too_long[1:] & (np.diff(stretch) > 0))
    place[rows] = len(survey) + np.concatenate([[0], np.cumsum(cut)])
    return np.unique(place, return_inverse=True)[1]


def _spots(survey: Scans, place: Ints, count: int) -> Ints:
    """Places so close, or so nearly above each other, that one would give the other away."""
    xy = survey.xy[survey.has_xy] @ [1, 1j]
    spots = np.unique(
        np.floor(xy.real / _SPOT) + 1j * np.floor(xy.imag / _SPOT), return_inverse=True
    )[1]
    if spots.max(initial=0) < count * _GROUPS_PER_FOLD:
        spots = np.unique(xy, return_inverse=True)[1]
    place[survey.has_xy] = len(survey) + spots
    return np.unique(place, return_inverse=True)[1]


def rank_in_group(group: Ints, order: Ints) -> Ints:
    """Each row's position within its group, from 0. `order` sorts the rows by group first."""
    rank = np.empty(len(group), np.int64)
    rank[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return rank
