"""The range that each anchor should give at any point, and how far that can be trusted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from radiofix_estimator.constants import RangeLikelihood
from radiofix_estimator.core import Bools, Floats, Ints, Places, Scans
from radiofix_estimator.core.arrays import Points, points_of, square
from radiofix_estimator.core.folds import rank_in_group
from radiofix_estimator.radio_map.blocks import Blocks
from radiofix_estimator.radio_map.cells import coordinates

_BEYOND = 1.5  # times the range to the far corner of the cells, past which none is possible


@dataclass(frozen=True, eq=False)
class Anchors:
    """At p, a range is bias + scale × √(|p − xy|² + height²). Lengths are in metres."""

    ids: tuple[str, ...]  # as in the survey, or in the list of positions
    xy: Floats  # (anchors, 2)
    bias: Floats  # (anchors,)
    scale: Floats  # (anchors,)
    sigma: Floats  # (anchors,), of a range where the survey says nothing
    height: Floats  # (anchors, storeys)
    height_doubt: Floats  # (anchors,) m², the standard deviation of height²
    log_chance: Floats  # (anchors, storeys): of a range from there, against the anchor's best


@dataclass(frozen=True, eq=False)
class RangeMap:
    """The anchors' laws, and the survey's corrections to them in the cells of all floors."""

    anchors: Anchors
    cells: Places  # (cells,), in whole blocks
    log_prior: Floats  # (cells,)
    widths: Floats  # (cells,) metres: σ of each, as a Gaussian that meets its neighbours
    storey: Ints  # (blocks,), a column of the anchors' tables
    blocks: Blocks
    correction: Floats  # a table of `blocks`: metres added to the law, float16
    variance: Floats  # likewise, in units of the anchor's sigma²
    likelihood: RangeLikelihood

    def possible(self, ranges: Scans) -> Bools:
        """Which ranges to its anchors could have been measured anywhere near the site."""
        least, most = (limit[ranges.columns] for limit in self._limits)
        return np.asarray((ranges.levels >= least) & (ranges.levels <= most))

    def usable(self, ranges: Scans) -> Scans:
        """Of ranges to its anchors, each scan's shortest that are possible."""
        ranges = ranges.keep(self.possible(ranges))
        if ranges.counts.max(initial=0) <= self.likelihood.max_ranges:
            return ranges
        rank = rank_in_group(ranges.rows, np.lexsort((ranges.levels, ranges.rows)))
        return ranges.keep(rank < self.likelihood.max_ranges)

    def expected(self, anchors: Ints, places: Places) -> tuple[Floats, Floats, Floats]:
        """For pairs of an anchor and a place: x and y from it, their distance, and the range."""
        cells = KDTree(coordinates(self.cells)).query(coordinates(places))[1]
        block, within = np.divmod(cells, self.blocks.size)
        own, legs = self.anchors, places.xy - self.anchors.xy[anchors]
        distance = np.hypot(np.hypot(*legs.T), own.height[anchors, self.storey[block]]) + 1e-3
        correction = self.tables[0][self.blocks.rows[anchors, block], within]
        return legs, distance, own.bias[anchors] + own.scale[anchors] * distance + correction

    @cached_property
    def unsurveyed(self) -> Bools:
        """(anchors,): those that the survey never ranged."""
        return ~np.isin(np.arange(self.blocks.radios), self.blocks.pairs // self.blocks.count)

    @cached_property
    def points(self) -> Points:
        """(blocks, cells of a block)."""
        return points_of(self.cells.xy).reshape(self.blocks.count, -1)

    @cached_property
    def tables(self) -> tuple[Floats, Floats]:
        """`correction` and `variance`, padded."""
        return self.blocks.padded(self.correction, 0), self.blocks.padded(self.variance, 1)

    @cached_property
    def by_block(self) -> tuple[Points, Floats, Floats, Floats]:
        """Each block's centre, variance along an axis and log prior; each row's mean correction."""
        centre = self.points.mean(axis=1)
        variance = square(self.points - centre[:, None]).mean(axis=1) / 2
        variance += (self.widths.reshape(self.points.shape) ** 2).mean(axis=1)
        prior = np.logaddexp.reduce(self.log_prior.reshape(self.points.shape), axis=1)
        return centre, variance, prior, self.tables[0].mean(axis=1)

    @cached_property
    def _limits(self) -> tuple[Floats, Floats]:
        anchors, xy = self.anchors, self.cells.xy
        slack = self.likelihood.misfit * max(self.likelihood.grades) * anchors.sigma
        corner = np.maximum(anchors.xy - xy.min(axis=0), xy.max(axis=0) - anchors.xy)
        furthest = np.linalg.norm([*corner.T, anchors.height.max(axis=1)], axis=0)
        return anchors.bias - slack, anchors.bias + _BEYOND * anchors.scale * furthest + slack
