"""The posterior of scans that have ranges, as a Gaussian sum: one term for each candidate cell."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from radiofix_estimator.constants import RangeLikelihood
from radiofix_estimator.core import Bools, Floats, Ints, Places, Posterior, Priors, Scans
from radiofix_estimator.core.arrays import Points, points_of, softmax, square
from radiofix_estimator.core.posterior import Located, PosteriorParameters
from radiofix_estimator.core.priors import log_prior
from radiofix_estimator.core.sparse import sum_by_scan
from radiofix_estimator.ranging.range_map import RangeMap

_PARAMETERS = PosteriorParameters(median_smoothing=2.0, median_resolution=0.3)
_GOLDEN = (5**0.5 - 1) / 2  # its multiples are spread evenly over 0 to 1
_COOLING = 0.2  # of a cell's variance that is left in the noise after each step
_BATCH = 64  # scans, so that their arrays stay in the processor's cache


class Hint(NamedTuple):
    """What each scan's RSSI says: a heavy-tailed bump about its fix, and the floors' chances."""

    point: Points
    precision: Floats  # 1 / m²; zero where there is no such fix
    log_floor: Floats  # (scans, floors)

    @classmethod
    def of(cls, located: Located, heard: Bools, ranges: Ints, rule: RangeLikelihood) -> Self:
        """From the scans' fixes by RSSI, which mean something only where any was `heard`.

        The more `ranges` a scan has, the wider: that fix is drawn to the middle of the site.
        """
        point, radius = points_of(located.posterior.best.xy), located.radius95
        usable = heard & np.isfinite(point) & np.isfinite(radius)
        floors = np.log(located.posterior.floor_chances() + rule.other_floor) * heard[:, None]
        precision = np.where(usable, (rule.rssi_width * ranges.clip(1) * radius) ** -2, 0)
        return cls(np.where(usable, point, 0), precision, floors)

    def take(self, rows: Ints | slice) -> "Hint":
        """Of some of the scans."""
        return Hint(self.point[rows], self.precision[rows], self.log_floor[rows])

    def log_density(self, points: Points, floor: Ints, blur: Floats | float = 0.0) -> Floats:
        """Student's t with 4 degrees of freedom, at (scans, k) places of variance `blur`."""
        precision = self.precision[:, None] / (1 + self.precision[:, None] * blur)
        density = -3 * np.log1p(square(points - self.point[:, None]) * precision / 4)
        return np.asarray(density + self.log_floor[np.arange(len(self.point))[:, None], floor])


class Ranged(NamedTuple):
    """The answer to each scan."""

    posterior: Posterior  # its spread is the mean distance from `best`
    misfit: Floats  # metres: the mean residual, if over half of the ranges do not fit; else 0
    log_evidence: Floats


ByRssi = Callable[[slice, Places], Floats]
"""The log likelihood of some of the scans' RSSI, each at k places of its own."""


def weigh(
    range_map: RangeMap,
    ranges: Scans,
    hint: Hint | None = None,
    by_rssi: ByRssi | None = None,
    priors: Priors = None,
) -> Ranged:
    """There is at least one scan, and each has a `usable` range."""
    none, parts = np.zeros(len(ranges)), []
    hint = hint or Hint(0j * none, none, np.zeros((len(ranges), len(range_map.cells.floors))))
    for start in range(0, len(ranges), _BATCH):
        rows = slice(start, start + _BATCH)
        batch = _Batch(range_map, ranges.take(rows) if len(ranges) > _BATCH else ranges)
        own = priors and priors[rows]
        cells, prior = _candidates(batch, hint.take(rows), own)
        if by_rssi:
            prior += by_rssi(rows, range_map.cells[cells])
        parts.append(_in_candidates(batch, cells, prior, hint.take(rows), own))
    if len(parts) == 1:
        return parts[0]
    posteriors, *others = zip(*parts, strict=True)
    return Ranged(Posterior.join(posteriors, range_map.cells), *map(np.concatenate, others))


def _in_candidates(
    batch: "_Batch", cells: Ints, prior: Floats, hint: Hint, priors: Priors
) -> Ranged:
    """Each cell is tried with each grade of noise."""
    range_map, ranges, rule = batch.range_map, batch.ranges, batch.range_map.likelihood
    grade = np.repeat(np.array(rule.grades, np.float32), cells.shape[1])
    prior = np.tile(prior, len(rule.grades)) + np.log(rule.grade_chances).repeat(cells.shape[1])
    terms = _Terms(*(np.tile(each, len(rule.grades)) for each in batch.in_cells(cells)))
    places = range_map.cells[cells := np.tile(cells, len(rule.grades))]
    mode = _climb(batch, terms, grade, range_map.widths[cells])
    points = points_of(places.xy) + mode.shift
    log_weight = prior + mode.log_evidence + hint.log_density(points, places.floor)
    places = replace(places, xy=points[..., None].view(np.float64))
    posterior = Posterior.of(places, log_weight, priors, "median", _PARAMETERS)
    apart = square(points - points_of(posterior.best.xy)[:, None]) + mode.variance
    spread = np.vecdot(softmax(log_weight), np.sqrt(apart))
    at = np.arange(len(ranges.rows)), log_weight.argmax(axis=1)[ranges.rows]
    residual = abs(mode.residual[at])
    unfit = residual > rule.misfit * max(rule.grades) * np.sqrt(terms.variance[at])
    misfit = ranges.sums(residual) / ranges.counts
    misfit *= 2 * ranges.sums(unfit * 1.0) > ranges.counts
    evidence = np.logaddexp.reduce(log_weight, axis=1)
    return Ranged(replace(posterior, spread=spread), misfit, evidence)


class _Terms(NamedTuple):
    """Each range at each of its scan's k places, as float32 (ranges, k)."""

    east: Floats  # metres from the anchor to the place
    north: Floats
    height: Floats  # squared
    metres: Floats  # the range, less the bias and the correction
    variance: Floats
    log_chance: Floats


@dataclass(frozen=True, eq=False)
class _Batch:
    range_map: RangeMap
    ranges: Scans

    def in_cells(self, cells: Ints) -> _Terms:
        range_map, blocks = self.range_map, self.range_map.blocks
        entries = blocks.entries(self.ranges, cells)
        correction, variance = (table.take(entries) for table in range_map.tables)
        return self.at(range_map.points.take(cells), cells // blocks.size, correction, variance)

    def at(self, points: Points, blocks: Ints, correction: Floats, variance: Floats) -> _Terms:
        anchors, own = self.range_map.anchors, self.ranges.columns[:, None]
        legs = self.by_range(points) - points_of(anchors.xy)[own]
        storey = self.by_range(self.range_map.storey[blocks]) + own * anchors.height.shape[1]
        height = (anchors.height**2 + 1e-4).take(storey)
        variance = variance * anchors.sigma[own] ** 2
        metres = self.ranges.levels[:, None] - anchors.bias[own] - correction
        terms = legs.real, legs.imag, height, metres, variance, anchors.log_chance.take(storey)
        return _Terms(*(each.astype(np.float32) for each in terms))

    def rough(self, terms: _Terms, blur: Floats) -> Floats:
        """(scans, k): the log likelihood about places whose position has the variance `blur`."""
        distance = np.sqrt(terms.east**2 + terms.north**2 + terms.height)
        variance = 2 * terms.variance + self.by_range(blur).astype(np.float32)
        density, _ = self.density(terms.metres - self.scale * distance, variance)
        return self.total(np.log(density) + terms.log_chance)

    def density(self, residual: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Of residuals in metres, and the weight of each in a step of least squares.

        A path is clear, with Student's t noise, or else blocked, with a Lomax excess.
        """
        rule, dof = self.range_map.likelihood, self.range_map.likelihood.degrees_of_freedom
        sigma, size = np.sqrt(variance), abs(residual)
        closeness = dof / (dof + residual**2 / variance)
        clear = (1 - rule.blocked) / (2 * np.pi) ** 0.5 * closeness ** ((dof + 1) / 2) / sigma
        longer = np.maximum(residual, 0)
        other = rule.short + rule.blocked * longer / (longer + sigma)
        density = clear + other * rule.excess / (rule.excess + size) ** 2
        return density, clear / density * closeness

    def by_range(self, by_scan: NDArray[Any]) -> NDArray[Any]:
        return by_scan.repeat(self.ranges.counts, axis=0)

    def total(self, by_range: Floats) -> Floats:
        return np.asarray(self._summing @ by_range)

    @cached_property
    def scale(self) -> Floats:
        return self.range_map.anchors.scale[self.ranges.columns, None].astype(np.float32)

    @cached_property
    def _summing(self) -> csr_array:
        return sum_by_scan(self.ranges)


def _candidates(batch: _Batch, hint: Hint, priors: Priors) -> tuple[Ints, Floats]:
    """(scans, k) cells, drawn from the likely blocks, and the log prior that each stands for."""
    range_map, ranges, rule = batch.range_map, batch.ranges, batch.range_map.likelihood
    size, rows = range_map.blocks.size, np.arange(len(ranges))[:, None]
    centre, blur, prior, correction = range_map.by_block
    blocks: Ints = np.arange(len(centre)) + 0 * rows
    stored = range_map.blocks.rows[ranges.columns]
    terms = batch.at(centre[blocks], blocks, correction[stored], np.ones(1))
    score = batch.rough(terms, blur[blocks]) + prior
    score += hint.log_density(centre[blocks], range_map.cells.floor[::size][blocks], blur)
    blocks, boost = _sample(score, blocks, rule.blocks)

    cells = (blocks[..., None] * size + np.arange(size)).reshape(len(ranges), -1)
    prior = range_map.log_prior[cells] + boost.repeat(size, axis=1)
    blur = range_map.widths[cells] ** 2
    score = batch.rough(batch.in_cells(cells), blur) + prior
    score += hint.log_density(range_map.points.take(cells), range_map.cells.floor[cells], blur)
    for row, own in enumerate(priors or ()):
        if own is not None:
            score[row] += log_prior(own, range_map.cells[cells[row]])
    chosen, boost = _sample(score, cells, rule.candidates)
    return cells[rows, chosen], prior[rows, chosen] + boost


def _sample(log_weight: Floats, numbers: Ints, count: int) -> tuple[Ints, Floats]:
    """Priority sampling of each row's columns, and the log of how many each stands for.

    Unlike the likeliest few, they span a broad posterior, such as the ring of a single range.
    """
    rows = np.arange(len(log_weight))[:, None]
    if log_weight.shape[1] <= count:
        return np.arange(log_weight.shape[1]) + 0 * rows, np.zeros_like(log_weight)
    priority = log_weight - np.log((numbers + 1) * _GOLDEN % 1)
    order = np.argpartition(-priority, count, axis=1)
    chosen, threshold = order[:, :count], priority[rows, order[:, count : count + 1]]
    return chosen, np.maximum(threshold - log_weight[rows, chosen], 0)


class _Mode(NamedTuple):
    """Laplace's approximation in each cell, as (scans, k)."""

    shift: Points  # from the cell's centre
    variance: Floats  # m², summed over both axes
    log_evidence: Floats
    residual: Floats  # (ranges, k) metres


def _climb(batch: _Batch, terms: _Terms, grade: Floats, width: Floats) -> _Mode:
    """Gauss-Newton on x, y and the device's offset, with a cell's Gaussian for the prior."""
    rule, total, own = batch.range_map.likelihood, batch.total, batch.ranges.columns
    doubt = batch.range_map.anchors.height_doubt[own, None].astype(np.float32)
    noise, blur, prior = terms.variance * grade**2, batch.by_range(width**2), width**-2
    offset_prior = total(1 / noise) / (rule.offset**2 * batch.ranges.counts[:, None].astype("f"))
    x, y, offset = np.zeros((3, *width.shape), np.float32)
    for step in range(rule.steps + 1):
        east, north = terms.east + batch.by_range(x), terms.north + batch.by_range(y)
        distance = np.sqrt(east**2 + north**2 + terms.height)
        residual = terms.metres - batch.scale * distance - batch.by_range(offset)
        variance = noise + (doubt / (2 * distance)) ** 2
        last = step == rule.steps
        density, weight = batch.density(residual, variance + blur * (_COOLING**step * (not last)))
        weight /= variance
        east, north = east * batch.scale / distance, north * batch.scale / distance
        w_east, w_north = weight * east, weight * north
        # The offset is eliminated by its Schur complement, which leaves a 2 × 2 system.
        oo, ox, oy = total(weight) + offset_prior, total(w_east), total(w_north)
        xx = total(w_east * east) - ox * ox / oo + prior
        yy = total(w_north * north) - oy * oy / oo + prior
        xy = total(w_east * north) - ox * oy / oo
        determinant = np.maximum(xx * yy - xy * xy, prior**2)
        if not last:
            go = total(weight * residual) - offset_prior * offset
            gx = total(w_east * residual) - prior * x - ox * go / oo
            gy = total(w_north * residual) - prior * y - oy * go / oo
            dx, dy = (yy * gx - xy * gy) / determinant, (xx * gy - xy * gx) / determinant
            x, y, offset = x + dx, y + dy, offset + (go - ox * dx - oy * dy) / oo
    evidence = total(np.log(density) + terms.log_chance)
    evidence -= (prior * (x * x + y * y) + offset_prior * offset**2) / 2
    evidence -= np.log(determinant / prior**2 * oo / offset_prior) / 2
    return _Mode(x + 1j * y, (xx + yy) / determinant, evidence, residual)
