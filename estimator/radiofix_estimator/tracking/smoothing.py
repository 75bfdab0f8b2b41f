"""Rauch-Tung-Striebel smoothing: a backward pass in which each belief learns from later scans."""

import math
from collections.abc import Container, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from radiofix_estimator.core.arrays import Bools, Floats
from radiofix_estimator.core.fixes import ScanFix
from radiofix_estimator.core.track_order import TrackOrder
from radiofix_estimator.tracking.areas import AreaId, floors_by_label
from radiofix_estimator.tracking.floors_and_rooms import blend, smooth_floors, smooth_rooms, split
from radiofix_estimator.tracking.moves.beliefs import is_reckoned
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.segments import filter_segments
from radiofix_estimator.tracking.track import Belief, Output
from radiofix_estimator.tracking.trackers.base import Measurement
from radiofix_estimator.tracking.trackers.imm import ImmTracker
from radiofix_estimator.tracking.walls import Walls
from radiofix_schemas.site import Site

_WARMUP = 60  # scans, after which even a resting track hardly depends on where it began


def rts_smooth(
    beliefs: dict[int, Belief],
    order: TrackOrder,
    params: Parameters,
    floors: int = 1,
    zones: Container[AreaId] = (),
) -> None:
    """Replace filtered beliefs, by row, with smoothed ones. `floors` is how many the model has.

    The model is a random walk with drift: x += C (x' − drift − x), where ' marks the next scan.
    The smoother gain C = P / P'⁻ takes the predicted variance as P'⁻ = P' / (1 − K').
    """
    for next_row in order.rows[order.previous[order.rows] >= 0][::-1].tolist():
        row, gap, later = int(order.previous[next_row]), order.gap[next_row], beliefs[next_row]
        now = beliefs[row]
        now = beliefs[row] = replace(now, floors=smooth_floors(now, later, gap, floors, params))
        if is_reckoned(now) or is_reckoned(later):  # dead reckoning has a smoother of its own
            continue
        now = beliefs[row] = replace(now, areas=_smooth_areas(now, later, gap, zones, params))
        if math.isnan(now.x + later.vx):  # one of the two has no coordinates
            continue
        gain = min(now.noise * (1 - later.kalman_gain) / later.noise, 1)
        v, own, point = complex(later.vx, later.vy), complex(now.vx, now.vy), complex(now.x, now.y)
        if not math.isnan(now.vx):
            v = own + min(gain, params.velocity_gain) * (v - own)
        drift = params.drift * min(gap, params.drift_time) * v
        point += gain * (complex(later.x, later.y) - drift - point)
        # `noise` stays the filter's P, for the next step back, so `bias` takes the whole change.
        bias = now.bias + gain * (later.noise + later.bias - now.noise - now.bias)
        beliefs[row] = replace(now, x=point.real, y=point.imag, vx=v.real, vy=v.imag, bias=bias)


def _smooth_areas(
    now: Belief, later: Belief, gap: float, zones: Container[AreaId], params: Parameters
) -> dict[AreaId, float]:
    """The backward step of whichever filter took in the later scan."""
    (rooms, in_zones), (later_rooms, later_zones) = (
        split(now.areas, zones),
        split(later.areas, zones),
    )
    gain = 1 - later.kalman_gain
    if math.isnan(later.x):
        rooms = smooth_rooms(rooms, later_rooms, gap, params)
    else:
        rooms = blend(rooms, later_rooms, gain, params)
    return rooms | blend(in_zones, later_zones, gain, params)


def smooth_history(
    fixes: Sequence[ScanFix], gap: Floats, first: Bools, learnt: Mapping[str, float], site: Site
) -> list[Output]:
    """Positions and radii as `Locator` smooths them, from stored fixes whose floors are trusted.

    Tracks are concatenated, each from a `first`. `gap` is the seconds since the fix before.
    """
    params, rows, gap = Parameters.read(learnt), np.arange(len(fixes)), np.where(first, 0, gap)
    xy, radius95 = np.array([fix[:2] for fix in fixes]), np.array([fix.radius95 for fix in fixes])
    measured = Measurement.of(xy, radius95, gap, age=np.zeros(len(fixes)))
    estimate = filter_segments(ImmTracker(params), measured, first, _WARMUP)
    beliefs = {row: Belief(*numbers) for row, numbers in enumerate(estimate.rows(~first))}
    rts_smooth(beliefs, TrackOrder(rows, np.where(first, -1, rows - 1), gap), params)
    walls = Walls(floors_by_label(site, labelled=any(fix.floor for fix in fixes)), params)
    outputs: list[Output] = []
    for row, belief in beliefs.items():
        floor, last = fixes[row].floor or "", Output() if first[row] else outputs[-1]
        point, radius, blocked = walls.constrain(belief, floor, last, float(gap[row]))
        outputs.append(Output(point.real, point.imag, radius, floor, blocked=blocked))
    return outputs
