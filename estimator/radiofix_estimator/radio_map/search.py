"""Finds a scan's candidate cells: its likeliest blocks first, then the likeliest cells in those.

Both steps take the likelihood with Gaussian noise for Student's t, which makes it matrix products.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.core import Floats, Ints
from radiofix_estimator.radio_map.likelihood import RadioMap, Readings


@dataclass(frozen=True, eq=False)
class Search:
    """Its cost is a scan's radios times the blocks of the map and the cells of those searched."""

    radio_map: RadioMap
    log_prior: Floats  # (cells,)
    block_count: int
    cell_count: int

    def cells(self, heard: Readings, priors: dict[int, Floats]) -> Ints:
        """(scans, k). `priors` has a log prior of every cell for the scans that have their own."""
        blocks = self.radio_map.blocks
        by_block = self._by_block(heard) + self._blockwise(self.log_prior).max(axis=1)
        for row, prior in priors.items():
            by_block[row] += self._blockwise(prior).max(axis=1)
        chosen = _largest(by_block, self.block_count)
        cells = (blocks.size * chosen[:, :, None] + np.arange(blocks.size)).reshape(len(chosen), -1)
        by_cell = self._by_cell(heard, chosen, cells) + self.log_prior[cells]
        for row, prior in priors.items():
            by_cell[row] += prior[cells[row]]
        return np.take_along_axis(cells, _largest(by_cell, self._count), axis=1)

    def _by_block(self, heard: Readings) -> Floats:
        scans = heard.scans
        sums = _sums(heard, scans.columns, scans.starts, *self._block_tables)
        normaliser = self._blockwise(heard.normaliser).mean(axis=1)
        return self._gaussian(heard, sums, normaliser, self._block_variance)

    def _by_cell(self, heard: Readings, chosen: Ints, cells: Ints) -> Floats:
        """Each scan counts once for each of its blocks, with the table's rows for its radios."""
        scans, count, radio_map = heard.scans, chosen.shape[1], self.radio_map
        rows = radio_map.blocks.rows_in(scans, chosen).T.ravel()
        starts = np.append(0, scans.starts[1:] + len(scans.levels) * np.arange(count)[:, None])
        sums = _sums(heard, rows, starts, radio_map.level, self._cell_constants)
        sums = [np.hstack(np.split(each, count)) for each in sums]
        variance = radio_map.residual_variance[cells]
        return self._gaussian(heard, sums, heard.normaliser[cells], variance)

    def _gaussian(
        self, heard: Readings, sums: list[Floats], normaliser: Floats, variance: Floats
    ) -> Floats:
        (means, products, constants), count = sums, heard.n
        own, squares = (heard.by_scan @ heard.rssi[:, None] ** power for power in (1, 2))
        scores = (own - means) ** 2 / (
            count + self.radio_map.likelihood.offset_pseudo_count / count
        )
        scores += 2 * products - squares
        scores /= 2 * variance
        scores += constants - (count + 1) * normaliser
        loudness = self.radio_map.log_loudness((own - means) / count)
        return np.asarray(scores / self.radio_map.tempering(heard) + loudness)

    def _constants(self, probability: Floats, level: Floats, variance: Floats) -> Floats:
        """The part of a reading's term that does not depend on its RSSI."""
        return (
            self.radio_map.log_detection(probability) - (level**2 / variance + np.log(variance)) / 2
        )

    def _blockwise(self, by_cell: Floats) -> Floats:
        return by_cell.reshape(self.radio_map.blocks.count, -1)

    @cached_property
    def _count(self) -> int:
        """No more than there are cells, without the copies that fill a block."""
        return min(self.cell_count, int((np.exp(self.log_prior) > 0).sum()))

    @cached_property
    def _block_variance(self) -> Floats:
        """Doubled, since a block's cells differ from its mean by about as much again."""
        return np.asarray(2 * self._blockwise(self.radio_map.residual_variance).mean(axis=1))

    @cached_property
    def _cell_constants(self) -> Floats:
        """A padded table. Its last row takes the mean variance, as it serves every block."""
        radio_map = self.radio_map
        variance = self._blockwise(radio_map.residual_variance)
        variance = variance[radio_map.blocks.pairs % radio_map.blocks.count]
        variance = radio_map.blocks.padded(variance, float(radio_map.residual_variance.mean()))
        return self._constants(radio_map.probability, radio_map.level, variance)

    @cached_property
    def _block_tables(self) -> tuple[Floats, Floats]:
        """Levels and constants as (radios, blocks), in the part of a block that hears the radio."""
        weight, rows = self.radio_map.probability, self.radio_map.blocks.rows
        probability, level = (
            (np.vecdot(weight, table) / (weight.sum(axis=1) + 1e-9))[rows]
            for table in (weight, self.radio_map.level)
        )
        return level, self._constants(probability, level, self._block_variance)


def _sums(
    heard: Readings, rows: Ints, starts: Ints, level: Floats, constants: Floats
) -> list[Floats]:
    """Weighted sums of μ, x μ and the constants, over runs of the tables' `rows`."""
    copies, shape = (len(starts) - 1) // len(heard.scans), (len(starts) - 1, len(level))
    weight, rssi = (
        csr_array((np.tile(each, copies), rows, starts), shape)
        for each in (heard.weight, heard.weight * heard.rssi)
    )
    return [weight @ level, rssi @ level, weight @ constants]


def _largest(scores: Floats, count: int) -> Ints:
    """The columns of each row's highest scores, in order of column."""
    count = min(count, scores.shape[1])
    return np.sort(np.argpartition(scores, -count, axis=1)[:, -count:], axis=1)
