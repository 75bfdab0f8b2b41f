"""A walking surveyor's phone hands on cached readings, which were taken a few steps back."""

from dataclasses import replace

import numpy as np

from radiofix_estimator.core.cached_readings import CachedReadings, sketch
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.core.track_order import TrackOrder

_LONGEST_GAP = 15.0  # seconds between two scans of one walk
_LONGEST_STEP = 10.0  # metres between them
_TRAIL = 0.7  # of the readings' mean age; the strong ones that say most are refreshed sooner


def where_heard(survey: Scans) -> Scans:
    """The survey with each scan of a walk moved back towards the last, by how much it repeats."""
    timed = survey.has_xy & np.isfinite(survey.time)
    if not timed.any():
        return survey
    order = TrackOrder.of(survey, timed)
    last, back = order.previous, survey.xy[order.previous] - survey.xy
    walking = (last >= 0) & (order.gap <= _LONGEST_GAP) & (survey.floor[last] == survey.floor)
    walking &= np.linalg.norm(back, axis=1) <= _LONGEST_STEP
    sketches = sketch(survey)
    # The age after one step from fresh readings, in steps, is the share that is cached.
    cached = CachedReadings.between(
        sketches[last], sketches, np.zeros(len(last)), np.ones(len(last))
    ).age
    steps = np.minimum(_TRAIL * cached / (1 - cached + 1e-9), 1)
    return replace(survey, xy=survey.xy + np.where(walking[:, None], steps[:, None] * back, 0))
