"""Fits the default tracker to a survey's own walks, as located by fits that left them out."""

import numpy as np
from scipy.optimize import Bounds, minimize

from radiofix_estimator.core.arrays import Bools, Floats, Ints
from radiofix_estimator.core.cached_readings import CachedReadings, sketch
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.core.track_order import TrackOrder
from radiofix_estimator.tracking.replay import replay
from radiofix_estimator.tracking.trackers.base import Sighting, points_of
from radiofix_estimator.tracking.trackers.bayes import Bayes

_RANGES = {
    "rest": (0.1, 0.8),  # no lower: surveyors always walk, but the devices tracked later will rest
    "pace": (0.15, 1.2),
    "persistence": (2.0, 60.0),
    "noise": (0.08, 0.7),
    "delay": (0.0, 5.0),
    "lag": (0.0, 1.2),
}
_TRIALS = 80
_CAUTION = 0.002  # the share of error that a setting must save to cross its whole range
_MEMORY = 16  # scans; a walker's track depends on no more
_LONGEST_GAP = 30.0  # seconds between two scans of one walk
_FASTEST = 3.0  # metres a second; a longer step is a new walk
_SCANS = (100, 6_000)  # the fewest that are worth learning from, and the most that are needed


def learn_from_walks(scans: Scans, located: Located) -> dict[str, float]:
    """Settings for `Bayes`, or none if the surveyor did not scan while walking."""
    if np.isnan(scans.time).all():
        return {}
    found = located.posterior.best
    order = TrackOrder.of(scans, scans.has_xy & found.has_xy)
    rows, first = _walks(scans, order)
    if len(rows) < _SCANS[0]:
        return {}
    age = CachedReadings.along(sketch(scans), order).age[rows]
    seen = Sighting.of(found.xy[rows], located.radius95[rows], order.gap[rows], age)
    truth = points_of(scans.xy[rows])

    low, high = np.array([*_RANGES.values()]).T
    usual = (np.array([getattr(Bayes, name) for name in _RANGES]) - low) / (high - low)

    def settings(shares: Floats) -> dict[str, float]:
        return dict(zip(_RANGES, (low + shares * (high - low)).round(3).tolist(), strict=True))

    def loss(shares: Floats) -> float:
        error = np.abs(replay(Bayes(**settings(shares)), seen, first, _MEMORY).point - truth)
        return float(error.mean() * (1 + _CAUTION * np.square(shares - usual).sum()))

    search = {"maxfev": _TRIALS, "initial_tr_radius": 0.25, "final_tr_radius": 0.01}
    start = np.full(len(_RANGES), 0.3)
    return settings(minimize(loss, start, method="COBYQA", bounds=Bounds(0, 1), options=search).x)


def _walks(scans: Scans, order: TrackOrder) -> tuple[Ints, Bools]:
    """The rows of walks laid end to end, and which of them begin one."""
    rows = order.rows
    step = np.linalg.norm(scans.xy[rows] - scans.xy[order.previous[rows]], axis=1)
    gap = order.gap[rows]
    first = (order.previous[rows] < 0) | (gap > _LONGEST_GAP) | (step > _FASTEST * gap)
    walk = first.cumsum() - 1
    moving = np.bincount(walk, ~first & (step > 0)) > np.bincount(walk) / 2
    kept = moving[walk]
    kept &= walk % (1 + kept.sum() // _SCANS[1]) == 0
    return rows[kept], first[kept]
