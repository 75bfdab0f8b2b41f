"""Corrects a walked survey for cached readings, which the phone measured a few steps earlier."""

from dataclasses import replace

import numpy as np

from radiofix_estimator.core import Scans
from radiofix_estimator.core.cached_readings import CachedReadings, minhash
from radiofix_estimator.core.track_order import TrackOrder

_MAX_GAP = 15.0  # seconds between two scans of one walk
_MAX_STEP = 10.0  # metres between them
_LAG = 0.7  # of the readings' mean age; strong ones matter most, and are fresher


def correct_cache_lag(survey: Scans) -> Scans:
    """Move each scan back by min(1, _LAG · ρ² / (1 − ρ²)) of its step, where ρ of it repeats."""
    timed = survey.has_xy & np.isfinite(survey.time)
    if not timed.any():
        return survey
    order = TrackOrder.of(survey, timed)
    last, back = order.previous, survey.xy[order.previous] - survey.xy
    walking = (last >= 0) & (order.gap <= _MAX_GAP) & (survey.floor[last] == survey.floor)
    walking &= np.linalg.norm(back, axis=1) <= _MAX_STEP
    sketches = minhash(survey)
    # With a previous age of 0 and a gap of 1, the `age` returned is simply ρ².
    cached = CachedReadings.between(
        sketches[last], sketches, np.zeros(len(last)), np.ones(len(last))
    ).age
    steps = np.minimum(_LAG * cached / (1 - cached + 1e-9), 1)
    return replace(survey, xy=survey.xy + np.where(walking[:, None], steps[:, None] * back, 0))
