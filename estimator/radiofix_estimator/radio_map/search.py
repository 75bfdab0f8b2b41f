"""Finds a scan's candidate cells: its likeliest blocks first, then the likeliest cells in those.

Both steps take the likelihood with Gaussian noise for Student's t, which makes it matrix products.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from radiofix_estimator.core import Floats, Ints, Scans
from radiofix_estimator.core.sparse import from_rows
from radiofix_estimator.radio_map.likelihood import RadioMap, Readings

_SPARE_BITS = (1 << 29) - 1  # that are zero in a float32 which was made a float64
_LOWEST = np.finfo(np.float32).min  # an infinity with any of those set would be NaN


@dataclass(frozen=True, eq=False)
class Search:
    """Its cost is a scan's radios times the blocks of the map and the cells of those searched."""

    radio_map: RadioMap
    log_prior: Floats  # (cells,)
    block_count: int
    cell_count: int

    def cells(self, heard: Readings, priors: dict[int, Floats]) -> Ints:
        """(scans, k). `priors` has a log prior of every cell for the scans that have their own."""
        scans, radio_map, size = heard.scans, self.radio_map, self.radio_map.blocks.size
        weighted = heard.weight * heard.rssi
        own = [scans.sums(each, np.float32)[:, None] for each in (weighted, weighted * heard.rssi)]
        weights = np.array([heard.weight, heard.weight, weighted])
        normaliser = self._blockwise(heard.normaliser)

        by_block: Floats = np.zeros((len(scans), len(normaliser)))
        if len(normaliser) > self.block_count:  # or else all are searched, as in a home
            sums = _sums(scans, weights, scans.columns[None], self._block_table)
            mean = np.add.reduce(normaliser, axis=1) / size
            by_block = self._gaussian(heard, [*own, *sums], mean, self._block_variance)
            by_block += self._block_prior
            for row, prior in priors.items():
                by_block[row] += self._blockwise(prior).max(axis=1)
        chosen = _largest(by_block, self.block_count)

        def in_chosen(by_cell: Floats) -> Floats:
            return self._blockwise(by_cell).take(chosen, axis=0).reshape(len(chosen), -1)

        sums = _sums(scans, weights, radio_map.blocks.rows_in(scans, chosen).T, self._cell_table)
        variance = in_chosen(radio_map.residual_variance)
        by_cell = self._gaussian(heard, [*own, *sums], in_chosen(normaliser), variance)
        by_cell += in_chosen(self.log_prior)
        for row, prior in priors.items():
            by_cell[row] += self._blockwise(prior)[chosen[row]].ravel()
        block, within = np.divmod(_largest(by_cell, self._count), size)
        return np.asarray(chosen[np.arange(len(chosen))[:, None], block] * size + within)

    def _gaussian(
        self, heard: Readings, sums: list[Floats], normaliser: Floats, variance: Floats
    ) -> Floats:
        """From the weighted sums of x, x², μ, the constants and x μ."""
        (own, squares, means, constants, products), count = sums, heard.n
        residual, pseudo_count = own - means, self.radio_map.likelihood.offset_pseudo_count
        scores = np.square(residual)
        scores /= count + pseudo_count / count
        scores += 2 * products - squares
        scores /= 2 * variance
        scores += constants - (count + 1) * normaliser
        scores /= heard.tempering
        residual /= count
        scores += self.radio_map.log_loudness(residual)
        return scores

    def _constants(self, probability: Floats, level: Floats, variance: Floats) -> Floats:
        """The part of a reading's term that does not depend on its RSSI."""
        return np.asarray(
            self.radio_map.log_detection(probability) - (level**2 / variance + np.log(variance)) / 2
        )

    def _blockwise(self, by_cell: Floats) -> Floats:
        return by_cell.reshape(self.radio_map.blocks.count, -1)

    @cached_property
    def _count(self) -> int:
        """No more than there are cells, without the copies that fill a block."""
        return min(self.cell_count, int((np.exp(self.log_prior) > 0).sum()))

    @cached_property
    def _block_prior(self) -> Floats:
        return np.asarray(self._blockwise(self.log_prior).max(axis=1))

    @cached_property
    def _block_variance(self) -> Floats:
        """Doubled, since a block's cells differ from its mean by about as much again."""
        return np.asarray(2 * self._blockwise(self.radio_map.residual_variance).mean(axis=1))

    @cached_property
    def _cell_table(self) -> Floats:
        """Padded tables of levels and then constants. A last row takes the mean variance."""
        radio_map = self.radio_map
        variance = self._blockwise(radio_map.residual_variance)
        variance = variance[radio_map.blocks.pairs % radio_map.blocks.count]
        variance = radio_map.blocks.padded(variance, float(radio_map.residual_variance.mean()))
        constants = self._constants(radio_map.probability, radio_map.level, variance)
        return np.vstack([radio_map.level, constants])

    @cached_property
    def _block_table(self) -> Floats:
        """Levels and then constants by radio and block, in the part of it that hears the radio."""
        weight, rows = self.radio_map.probability, self.radio_map.blocks.rows
        probability, level = (
            (np.vecdot(weight, table) / (weight.sum(axis=1) + 1e-9))[rows]
            for table in (weight, self.radio_map.level)
        )
        return np.vstack([level, self._constants(probability, level, self._block_variance)])


def _sums(scans: Scans, weights: Floats, rows: Ints, table: Floats) -> Floats:
    """Each scan's sums of μ, the constants and x μ, as (3, scans, n × the table's columns).

    `weights` is (3, readings). `rows` is (n, readings): a reading's row of the table in n sums.
    """
    copies = len(rows)
    starts = np.zeros(3 * copies * len(scans) + 1, rows.dtype)
    np.add.accumulate(scans.counts[None].repeat(3 * copies, axis=0).ravel(), out=starts[1:])
    rows = np.array([rows, rows + len(table) // 2, rows]).ravel()
    sums = from_rows(weights.repeat(copies, axis=0).ravel(), rows, starts, len(table)) @ table
    return np.asarray(
        sums.reshape(3, copies, len(scans), -1).swapaxes(1, 2).reshape(3, len(scans), -1)
    )


def _largest(scores: Floats, count: int) -> Ints:
    """The columns of each row's highest scores, in order of column.

    A column's number rides in the spare bits of its score as a float64: `argpartition` is slower.
    """
    keys = np.maximum(scores, _LOWEST, dtype=np.float32).astype(np.float64)
    count, bits = min(count, scores.shape[1]), keys.view(np.int64)
    bits |= np.arange(scores.shape[1])
    keys.partition(-count)
    columns = bits[:, -count:] & _SPARE_BITS
    columns.sort()
    return columns
