"""Fits the default tracker's settings to a survey's own walks, located by fits that left them out."""

from dataclasses import asdict, replace

import numpy as np

from radiofix_estimator.arrays import Bools, Ints
from radiofix_estimator.model import Located
from radiofix_estimator.scans import Scans
from radiofix_estimator.tracking.order import Order
from radiofix_estimator.tracking.repeats import Repeats, sketch
from radiofix_estimator.tracking.smoothing import replay
from radiofix_estimator.tracking.trackers.base import Sighting, points_of
from radiofix_estimator.tracking.trackers.bayes import Bayes

_CHOICES = {
    "lag": (0.0, 0.35, 0.7, 1.0, 1.4),
    "pace": (0.18, 0.28, 0.45, 0.7),
    "persistence": (5.0, 10.0, 20.0, 40.0),
    "noise": (0.15, 0.25, 0.35, 0.6),
}
_WORTHWHILE = 0.997  # a change must cut the error to this share, or it may be chance
_LONGEST_GAP = 30.0  # seconds between two scans of one walk
_FASTEST = 3.0  # metres a second; a longer step is a new walk
_SCANS = (100, 6_000)  # the fewest that are worth learning from, and the most that are needed


def learn_from_walks(scans: Scans, located: Located) -> dict[str, float]:
    """Settings for `Bayes`, or none if the surveyor did not scan while walking."""
    if np.isnan(scans.time).all():
        return {}
    best = located.posterior.best
    order = Order.of(scans, scans.has_xy & best.has_xy)
    rows, first = _walks(scans, order)
    if len(rows) < _SCANS[0]:
        return {}
    age = Repeats.along(sketch(scans), order).age[rows]
    seen = Sighting.of(best.xy[rows], located.radius95[rows], order.gap[rows], age)
    truth = points_of(scans.xy[rows])

    def error(tracker: Bayes) -> float:
        return float(np.abs(replay(tracker, seen, first).point - truth).mean())

    chosen = Bayes()
    least = error(chosen)
    for name, values in 2 * list(_CHOICES.items()):
        others = [replace(chosen, **{name: v}) for v in values if v != getattr(chosen, name)]
        errors = [error(tracker) for tracker in others]
        if min(errors) < _WORTHWHILE * least:
            chosen, least = others[np.argmin(errors)], min(errors)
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
