"""The probabilities of floors, rooms and zones along a track."""

import math
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import TypeVar

import numpy as np

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.core.posterior import Posterior
from radiofix_estimator.tracking.areas import NEGLIGIBLE, Area
from radiofix_estimator.tracking.track import Belief

Key = TypeVar("Key")

_FLOOR_SECONDS = 15.0  # between changes of floor, times 1 / gain: a resting device has few
_FLOOR_DOUBT = 0.02  # the chance that a scan, however sure, names the wrong floor
LEAST_GAIN = 0.04  # a resting device's rooms are the mean of its last few dozen scans
_ROOM_SECONDS = 60.0  # a scan this long after the last one mostly replaces it
_SURPRISE_GAIN = 0.6  # of a scan that shares no room with the track
_REPEAT_DISCOUNT = 0.7  # a scan that only repeats the last counts this much less


def floor_chances(before: Sequence[Belief], posterior: Posterior, gaps: Floats) -> Floats:
    """One step of a Markov chain over `posterior.places.floors`, as (devices, floors)."""
    names = posterior.places.floors
    old = np.array([[belief.floors.get(name, 0.0) for name in names] for belief in before])
    moved = np.array([*map(_floor_change, before, gaps.tolist())])[:, None]
    doubt = _FLOOR_DOUBT * old.any(axis=1, keepdims=True)
    new = ((1 - moved) * old + moved / len(names)) * (posterior.floor_chances() + doubt)
    return np.asarray(new / new.sum(axis=1, keepdims=True))


def floors_in_hindsight(belief: Belief, later: Belief, gap: float) -> dict[str, float]:
    """The chain's step backwards, from the smoothed belief `gap` seconds later."""
    now, moved = belief.floors, _floor_change(belief, gap)
    smoothed = dict.fromkeys(now, 0.0)
    for goal, p in later.floors.items():
        ways = {floor: q * (moved / 2 + (1 - moved) * (floor == goal)) for floor, q in now.items()}
        for floor, way in ways.items():
            smoothed[floor] += p * way / sum(ways.values())
    return likeliest(smoothed)


def room_gain(
    old: Mapping[Area, float], new: Mapping[Area, float], gain: float, gap: float, repeated: float
) -> float:
    """How much a scan counts, judging by its rooms alone.

    After a scan that counted `gain`, it is the next term of a running mean; more if it surprises.
    """
    if not old:
        return 1.0
    usual = max(gain / (1 + gain), -math.expm1(-gap / _ROOM_SECONDS))
    surprise = 1 - sum(min(p, new.get(area, 0.0)) for area, p in old.items())
    extra = _SURPRISE_GAIN * surprise**2 * (1 - _REPEAT_DISCOUNT * float(repeated))
    return usual + (1 - usual) * extra


def blend(old: Mapping[Key, float], new: Mapping[Key, float], gain: float) -> dict[Key, float]:
    """Moved from `old` towards `new` by the share `gain`, the likeliest first."""
    blended = {key: (1 - gain) * p for key, p in old.items()}
    for key, p in new.items():
        blended[key] = blended.get(key, 0.0) + gain * p
    return likeliest(blended)


def likeliest(chances: Mapping[Key, float]) -> dict[Key, float]:
    """Those worth keeping, the likeliest first."""
    ranked = sorted(chances.items(), key=itemgetter(1), reverse=True)
    return {key: p for key, p in ranked if p > NEGLIGIBLE}


def _floor_change(belief: Belief, gap: float) -> float:
    """The chance that the floor is drawn anew within the gap."""
    return -math.expm1(-max(gap, 0.5) * max(belief.gain, LEAST_GAIN) / _FLOOR_SECONDS)
