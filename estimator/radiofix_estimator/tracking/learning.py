"""Fits the default tracker's settings to a survey's own walks, located by fits that left them out."""

from dataclasses import asdict, replace
from functools import cache
from itertools import product

import numpy as np

from radiofix_estimator.arrays import Bools, Ints
from radiofix_estimator.model import Located
from radiofix_estimator.scans import Scans
from radiofix_estimator.tracking.order import Order
from radiofix_estimator.tracking.repeats import Repeats, sketch
from radiofix_estimator.tracking.replay import replay
from radiofix_estimator.tracking.trackers.base import Sighting, points_of
from radiofix_estimator.tracking.trackers.bayes import Bayes

_CHOICES = (  # the settings of a group pull against each other, so they are tried together
    {"rest": (0.1, 0.7)},  # no lower: surveyors always walk, but the devices tracked later rest
    {"noise": (0.1, 0.2, 0.35, 0.6), "lag": (0.0, 0.35, 0.7, 1.0)},
    {"pace": (0.25, 0.5, 1.1), "persistence": (1.5, 4.0, 10.0, 25.0, 60.0)},
)
_MEMORY = 16  # scans; a walker's track depends on no more
_WORTHWHILE = 0.998  # a change must cut the error to this share, or it may be chance
_LONGEST_GAP = 30.0  # seconds between two scans of one walk
_FASTEST = 3.0  # metres a second; a longer step is a new walk
_SCANS = (100, 6_000)  # the fewest that are worth learning from, and the most that are needed


def learn_from_walks(scans: Scans, located: Located) -> dict[str, float]:
    """Settings for `Bayes`, or none if the surveyor did not scan while walking."""
    if np.isnan(scans.time).all():
        return {}
    found = located.posterior.best
    order = Order.of(scans, scans.has_xy & found.has_xy)
    rows, first = _walks(scans, order)
    if len(rows) < _SCANS[0]:
        return {}
    age = Repeats.along(sketch(scans), order).age[rows]
    seen = Sighting.of(found.xy[rows], located.radius95[rows], order.gap[rows], age)
    truth = points_of(scans.xy[rows])

    @cache
    def error(tracker: Bayes) -> float:
        return float(np.abs(replay(tracker, seen, first, _MEMORY).point - truth).mean())

    chosen = Bayes()
    for group in 2 * _CHOICES:
        tried = (dict(zip(group, values, strict=True)) for values in product(*group.values()))
        best = min((replace(chosen, **settings) for settings in tried), key=error)
        if error(best) < _WORTHWHILE * error(chosen):
            chosen = best
    return asdict(chosen)


def _walks(scans: Scans, order: Order) -> tuple[Ints, Bools]:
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
