"""Tunes the default tracker on a survey's own walks, as located in cross-validation."""

from itertools import count

import numpy as np
from scipy.optimize import Bounds, minimize

from radiofix_estimator.core.arrays import Bools, Floats, Ints, points_of
from radiofix_estimator.core.cached_readings import CachedReadings, minhash
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.core.track_order import TrackOrder
from radiofix_estimator.tracking.moves.compass import learn_compass
from radiofix_estimator.tracking.parameters import Parameters, default_parameters
from radiofix_estimator.tracking.segments import filter_segments
from radiofix_estimator.tracking.trackers.base import Measurement
from radiofix_estimator.tracking.trackers.imm import ImmTracker
from radiofix_schemas.progress import Progress

_RANGES = {  # by stored key
    "rest": (0.1, 0.8),  # no lower: surveyors always walk, but the devices tracked later will rest
    "pace": (0.08, 1.2),
    "persistence": (2.0, 60.0),
    "noise": (0.08, 0.7),
    "delay": (0.0, 5.0),
    "lag": (0.0, 1.2),
}
_TRIALS = 80  # evaluations of the loss, which bound the time to fit
_PENALTY = 0.002  # L2 penalty on leaving the defaults, with each range scaled to 0..1
_WARMUP = 16  # scans; a walker's track depends on no more
_MAX_GAP = 30.0  # seconds between two scans of one walk
_MAX_SPEED = 3.0  # metres a second; a longer step is a new walk
_MIN_SCANS, _MAX_SCANS = 100, 6_000  # fewer are too few to learn from; more only cost time


def learn_from_walks(scans: Scans, located: Located, progress: Progress) -> dict[str, float]:
    """A model's `tracking`: the defaults, with some tuned if the survey has enough walks."""
    defaults = default_parameters()
    if np.isnan(scans.time).all():
        return defaults
    found = located.posterior.best
    order = TrackOrder.of(scans, scans.has_xy & found.has_xy)
    rows, first = _walks(scans, order)
    truth = points_of(scans.xy[rows])
    if scans.moves is not None:
        steps = np.diff(truth, prepend=0)[~first]
        defaults |= learn_compass(points_of(scans.moves[rows])[~first], steps)
    if len(rows) < _MIN_SCANS:
        return defaults
    age = CachedReadings.along(minhash(scans, located.ranged), order).age[rows]
    measured = Measurement.of(found.xy[rows], located.radius95[rows], order.gap[rows], age)

    low, high = np.array([*_RANGES.values()]).T
    scaled_defaults = (np.array([defaults[key] for key in _RANGES]) - low) / (high - low)

    def stored(scaled: Floats) -> dict[str, float]:
        values = (low + scaled * (high - low)).round(3).tolist()
        return defaults | dict(zip(_RANGES, values, strict=True))

    trials = count()

    def loss(scaled: Floats) -> float:
        progress("Tuning the tracker", next(trials) / _TRIALS)
        tracker = ImmTracker(Parameters.read(stored(scaled)))
        error = np.abs(filter_segments(tracker, measured, first, _WARMUP).point - truth)
        return float(error.mean() * (1 + _PENALTY * np.square(scaled - scaled_defaults).sum()))

    search = {"maxfev": _TRIALS, "initial_tr_radius": 0.25, "final_tr_radius": 0.01}
    start = np.full(len(_RANGES), 0.3)
    learnt = stored(minimize(loss, start, method="COBYQA", bounds=Bounds(0, 1), options=search).x)
    # What is not noise is the map's error, which successive scans share and tracking cannot remove.
    shared = round(1 - learnt["noise"], 3)
    return learnt | {key: max(learnt[key], shared) for key in ("moving_bias", "resting_bias")}


def _walks(scans: Scans, order: TrackOrder) -> tuple[Ints, Bools]:
    """The rows of the walks, concatenated, and which of them begin one."""
    rows = order.rows
    step = np.linalg.norm(scans.xy[rows] - scans.xy[order.previous[rows]], axis=1)
    gap = order.gap[rows]
    first = (order.previous[rows] < 0) | (gap > _MAX_GAP) | (step > _MAX_SPEED * gap)
    walk = first.cumsum() - 1
    moving = np.bincount(walk, ~first & (step > 0)) > np.bincount(walk) / 2
    kept = moving[walk]
    kept &= walk % (1 + kept.sum() // _MAX_SCANS) == 0
    return rows[kept], first[kept]
