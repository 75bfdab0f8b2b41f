"""The filters for labels: hidden Markov models, and a moving average that follows a position."""

import math
from collections.abc import Container, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import TypeVar

import numpy as np

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.tracking.areas import AreaId
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.track import Belief

Label = TypeVar("Label")
ByArea = Mapping[AreaId, float]

_KEPT_ROOMS = 8  # the likeliest, however unlikely: weak evidence for a rival must add up


def filter_floors(
    before: Sequence[Belief], names: Sequence[str], scan: Floats, gaps: Floats, params: Parameters
) -> Floats:
    """The forward step, as (devices, floors): p ∝ ((1 − c) p + c / floors) (scan's p + error)."""
    old = np.array([belief.floors.get(name, 0.0) for belief in before for name in names])
    old, pairs = old.reshape(scan.shape), zip(before, gaps.tolist(), strict=True)
    change = np.array([_floor_change(belief, gap, params) for belief, gap in pairs])[:, None]
    error = params.floor_error * old.any(axis=1, keepdims=True)
    new = ((1 - change) * old + change / len(names)) * (scan + error)
    return np.asarray(new / new.sum(axis=1, keepdims=True))


def smooth_floors(
    now: Belief, later: Belief, gap: float, floors: int, params: Parameters
) -> dict[str, float]:
    """The backward step, from the smoothed belief `gap` seconds later, in a model of `floors`."""
    change = _floor_change(now, gap, params)
    return ranked(_backward(now.floors, later.floors, 1 - change, change / floors).items(), params)


def filter_rooms(
    old: ByArea, new: ByArea, gap: float, heard: int, params: Parameters
) -> dict[AreaId, float]:
    """The forward step with no coordinates: p ∝ (p + c) max(scan's p / its highest, error)^w.

    w is under 1 for a scan that comes soon or hears little, as it repeats the last one's error.
    """
    if not old or not new:
        return _likeliest(new)
    change, top = _room_change(gap, params), max(new.values())
    weight = min(max(gap, params.min_gap) * heard / params.room_evidence, 1)
    return _likeliest(
        {
            room: (old.get(room, 0.0) + change)
            * max(new.get(room, 0.0) / top, params.room_error) ** weight
            for room in {**old, **new}
        }
    )


def smooth_rooms(now: ByArea, later: ByArea, gap: float, params: Parameters) -> dict[AreaId, float]:
    """The backward step of `filter_rooms`, from the smoothed rooms `gap` seconds later."""
    return _likeliest(_backward(now, later, 1.0, _room_change(gap, params)) if later else now)


def split(areas: ByArea, zones: Container[AreaId]) -> tuple[ByArea, ByArea]:
    """The rooms, which exclude each other, and the zones, which overlap and must sway no room."""
    if not zones:
        return areas, {}
    rooms = {area: p for area, p in areas.items() if area not in zones}
    return rooms, {area: p for area, p in areas.items() if area in zones}


def disagreement(old: ByArea, new: ByArea) -> float:
    """The total variation distance between two distributions over rooms, from 0 to 1."""
    return max(1 - sum(min(p, new[room]) for room, p in old.items() if room in new), 0.0)


def blend(old: ByArea, new: ByArea, gain: float, params: Parameters) -> dict[AreaId, float]:
    """One step of the moving average: (1 − gain) old + gain new."""
    blended = {area: (1 - gain) * p for area, p in old.items()}
    for area, p in new.items():
        blended[area] = blended.get(area, 0.0) + gain * p
    return ranked(blended.items(), params)


def ranked(pairs: Iterable[tuple[Label, float]], params: Parameters) -> dict[Label, float]:
    """Those that are not negligible, the highest first."""
    kept = [pair for pair in pairs if pair[1] > params.negligible]
    return dict(sorted(kept, key=itemgetter(1), reverse=True) if len(kept) > 1 else kept)


def _likeliest(weights: ByArea) -> dict[AreaId, float]:
    pairs = sorted(weights.items(), key=itemgetter(1), reverse=True)[:_KEPT_ROOMS]
    total = sum(weight for _, weight in pairs)
    return {room: weight / total for room, weight in pairs}


def _backward(
    now: Mapping[Label, float], later: Mapping[Label, float], stay: float, move: float
) -> dict[Label, float]:
    """For a chain that goes to each label with weight `move`, and to its own with `stay` more."""
    moved = move * sum(now.values())
    ratio = {label: p / (stay * now.get(label, 0.0) + moved) for label, p in later.items()}
    anywhere = move * sum(ratio.values())
    return {label: p * (stay * ratio.get(label, 0.0) + anywhere) for label, p in now.items()}


def _room_change(gap: float, params: Parameters) -> float:
    """The odds c of going to any one other room within the gap."""
    return max(gap, params.min_gap) / params.room_stay


def _floor_change(belief: Belief, gap: float, params: Parameters) -> float:
    """The probability c that the floor is redrawn at random within the gap. It is low at rest."""
    moving = max(belief.kalman_gain, params.min_gain)
    return -math.expm1(-max(gap, params.min_gap) * moving / params.floor_time)
