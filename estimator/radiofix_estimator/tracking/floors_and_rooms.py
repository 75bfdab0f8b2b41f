"""The filters for labels: a hidden Markov model of floors, a moving average of rooms and zones."""

import math
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import TypeVar

import numpy as np

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.core.posterior import Posterior
from radiofix_estimator.tracking.areas import AreaId
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.track import Belief

Label = TypeVar("Label")
ByArea = Mapping[AreaId, float]


def filter_floors(
    before: Sequence[Belief], posterior: Posterior, gaps: Floats, params: Parameters
) -> Floats:
    """The forward step, as (devices, floors): p ∝ ((1 − c) p + c / floors) (scan's p + error)."""
    names = posterior.places.floors
    old = np.array([[belief.floors.get(name, 0.0) for name in names] for belief in before])
    pairs = zip(before, gaps.tolist(), strict=True)
    change = np.array([_floor_change(belief, gap, params) for belief, gap in pairs])[:, None]
    error = params.floor_error * old.any(axis=1, keepdims=True)
    new = ((1 - change) * old + change / len(names)) * (posterior.floor_chances() + error)
    return np.asarray(new / new.sum(axis=1, keepdims=True))


def smooth_floors(now: Belief, later: Belief, gap: float, params: Parameters) -> dict[str, float]:
    """The backward step, from the smoothed belief `gap` seconds later."""
    change, smoothed = _floor_change(now, gap, params), dict.fromkeys(now.floors, 0.0)
    for goal, p in later.floors.items():
        joint = {f: q * (change / 2 + (1 - change) * (f == goal)) for f, q in now.floors.items()}
        for floor, q in joint.items():
            smoothed[floor] += p * q / sum(joint.values())
    return ranked(smoothed, params)


def room_gain(
    old: ByArea, new: ByArea, last_gain: float, gap: float, repeated: float, params: Parameters
) -> float:
    """A scan's weight in the moving average, judged without coordinates.

    K / (1 + K) turns a running mean's gain 1/n into 1/(n + 1); a gap or disagreement raises it.
    """
    if not old:
        return 1.0
    usual = max(last_gain / (1 + last_gain), -math.expm1(-gap / params.room_time))
    disagreement = 1 - sum(min(p, new[area]) for area, p in old.items() if area in new)
    extra = params.change_gain * disagreement**2 * (1 - params.repeat_cut * repeated)
    return usual + (1 - usual) * extra


def blend(old: ByArea, new: ByArea, gain: float, params: Parameters) -> dict[AreaId, float]:
    """One step of the moving average: (1 − gain) old + gain new."""
    blended = {area: (1 - gain) * p for area, p in old.items()}
    for area, p in new.items():
        blended[area] = blended.get(area, 0.0) + gain * p
    return ranked(blended, params)


def ranked(probabilities: Mapping[Label, float], params: Parameters) -> dict[Label, float]:
    """Those that are not negligible, the highest first."""
    pairs = sorted(probabilities.items(), key=itemgetter(1), reverse=True)
    return {label: p for label, p in pairs if p > params.negligible}


def _floor_change(belief: Belief, gap: float, params: Parameters) -> float:
    """The probability c that the floor is redrawn at random within the gap. It is low at rest."""
    moving = max(belief.kalman_gain, params.min_gain)
    return -math.expm1(-max(gap, params.floor_gap) * moving / params.floor_time)
