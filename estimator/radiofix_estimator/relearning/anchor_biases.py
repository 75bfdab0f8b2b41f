"""Learns the biases of anchors that no survey ranged, from unlabelled scans' ranges."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack
from scipy.sparse.linalg import spsolve

from radiofix_estimator.constants import AnchorFit, RangeLikelihood
from radiofix_estimator.core import Bools, Floats, Ints, Places, Scans
from radiofix_estimator.core.folds import rank_in_group
from radiofix_estimator.core.layout import MIN_POSITIONS
from radiofix_estimator.model import Model
from radiofix_estimator.ranging.laws import SIGMAS_PER_MEDIAN
from radiofix_estimator.ranging.posterior import weigh
from radiofix_estimator.ranging.range_map import RangeMap

_SIDE, _SCANS_PER_SQUARE = 1.0, 2  # metres; more scans from one square share its blocked paths
_MIN_SQUARES = 30  # a few devices at rest do not reach so many
_SCREENED, _MAX_SCANS = 6_000, 1_500
_ROUNDS = 5
_OWN_BIAS, _SCALE = 0.7, 0.03  # σ of an anchor's bias about the site's in metres, and of its scale
_STEP = 3.0  # metres, σ of the change in a scan's position in one round
_HEIGHT_LEFT = 0.25  # of the doubt in an anchor's height, once the site's usual one is known
_HELD_OUT = 3  # one square in so many
_MIN_GAIN, _MIN_Z = 0.1, 2.5  # in a held-out scan's log evidence: nats, and standard errors


def with_biases(model: Model, recent: Scans) -> Model | None:
    """None unless that predicts the ranges of held-out places clearly better."""
    if model.ranging is None or recent.ranges is None:
        return None
    active, free = model.ranging.map, model.ranging.map.unsurveyed
    ranges = active.usable(recent.ranges.select(model.anchors))
    ranges = ranges.take(
        (ranges.counts >= MIN_POSITIONS) & (ranges.sums(free[ranges.columns] * 1.0) > 0)
    )
    if len(ranges) < _MIN_SQUARES:
        return None
    ranges = ranges.take(slice(None, None, 1 + len(ranges) // _SCREENED))
    before = weigh(active, ranges)
    square = _squares(before.posterior.best)
    if square.max() < _MIN_SQUARES:
        return None
    order = np.random.default_rng(0).permutation(len(ranges))
    rank = rank_in_group(square, order[square[order].argsort(kind="stable")])
    rows = order[rank[order] < _SCANS_PER_SQUARE][:_MAX_SCANS]
    tested = rows[(square[rows] % _HELD_OUT == 0) & (rank[rows] == 0)]
    rival = _learnt(active, ranges.take(rows[square[rows] % _HELD_OUT > 0]), free)
    gained = weigh(rival, ranges.take(tested)).log_evidence - before.log_evidence[tested]
    if gained.mean() < max(_MIN_GAIN, _MIN_Z * gained.std(ddof=1) / len(gained) ** 0.5):
        return None
    learnt = _learnt(active, ranges.take(rows), free)
    bias = learnt.anchors.bias[free]
    basis = (
        f"Ranges calibrated from {len(rows):,} scans: biases of {bias.min():.2f} to"
        f" {bias.max():.2f} m, and noise of {learnt.anchors.sigma[free].min():.2f} m."
    )
    entries = {"biases": bias.round(3).tolist(), "update": {"changes": [], "basis": basis}}
    return replace(
        model, ranging=replace(model.ranging, map=learnt), summary=model.summary | entries
    )


def _squares(places: Places) -> Ints:
    return replace(places, xy=places.xy // _SIDE, room=places.floor).distinct()[1]


def _learnt(range_map: RangeMap, ranges: Scans, free: Bools) -> RangeMap:
    for _ in range(_ROUNDS):
        range_map = _adjusted(range_map, ranges, free)
    return range_map


def _adjusted(range_map: RangeMap, ranges: Scans, free: Bools) -> RangeMap:
    """A step of bundle adjustment: the scans' positions move with the `free` anchors' laws.

    Those share a bias, a scale and a height, and each has a bias of its own.
    """
    old, rule, own, rows = range_map.anchors, AnchorFit(), ranges.columns, ranges.rows
    best = weigh(range_map, ranges).posterior.best
    legs, distance, expected = range_map.expected(own, best[rows])
    residual, is_free = ranges.levels - expected, free[own] * 1.0
    spare = np.sqrt(ranges.counts / (ranges.counts - 2))[rows]  # a position takes up two ranges
    sigma = max(SIGMAS_PER_MEDIAN * np.median(abs(residual * spare)[free[own]]), rule.min_sigma)
    weight = 1 / (sigma**2 + residual**2 / 4)  # Student's t

    def by(columns: Ints, count: int, values: Floats) -> csr_array:
        return csr_array((values, (np.arange(len(own)), columns)), (len(own), count))

    shared = is_free[:, None] * np.column_stack([is_free, distance, 0.5 / distance])
    moves = (by(rows, len(ranges), leg / distance) for leg in legs.T)
    design = hstack([csr_array(shared), by(own, len(free), is_free), *moves], "csr")
    common, squared = old.bias[free].mean(), old.height[free].min() ** 2
    usual_doubt = 2 * rule.height[0] * rule.height[1]
    now = [common, old.scale[free].mean() - 1, squared - rule.height[0] ** 2]
    off = np.concatenate([now, (old.bias - common) * free, np.zeros(2 * len(ranges))])
    sigmas = [rule.bias[1], _SCALE, 2 * usual_doubt, _OWN_BIAS, _STEP]
    precision = np.repeat(sigmas, [1, 1, 1, len(free), 2 * len(ranges)]) ** -2.0
    matrix = design.T @ diags_array(weight) @ design + diags_array(precision)
    step = spsolve(matrix.tocsc(), design.T @ (weight * residual) - precision * off)
    higher = max(step[2], -squared) * free[:, None]
    anchors = replace(
        old,
        bias=old.bias + free * (step[0] + step[3 : 3 + len(free)]),
        scale=old.scale + free * step[1],
        height=np.sqrt(np.maximum(old.height**2 + higher, 0)),
        sigma=np.where(free, sigma, old.sigma),
        height_doubt=np.where(free, _HEIGHT_LEFT * usual_doubt, old.height_doubt),
    )
    return replace(range_map, anchors=anchors, likelihood=RangeLikelihood())
