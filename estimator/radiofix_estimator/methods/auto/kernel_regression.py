"""Kernel ridge regression from a scan to cells, on the Sørensen distance between fingerprints."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.linalg.lapack import sposv
from scipy.sparse import csr_array

from radiofix_estimator.constants import Regression
from radiofix_estimator.core import Bools, Floats, Ints, Scans
from radiofix_estimator.radio_map.blocks import Blocks
from radiofix_estimator.radio_map.likelihood import RadioMap
from radiofix_estimator.radio_map.mapping import Grid

_MARGIN = 2.0  # dB by which `min_rssi` lies below nearly every reading of the survey
_FAINTEST = -100.0  # dBm, where there is no survey to tell
_UNIT = 30.0  # dB; it keeps features near 1, and cancels in the distance
_EPSILON = 1e-3  # added to the distance's denominator, so that two empty scans are at distance 0
_CHUNK = 60_000  # values compared at once, so that they stay in the processor's cache


@dataclass(frozen=True)
class Features:
    """A reading's feature is ((RSSI − min_rssi) / 30 dB)^exponent, and 0 if it is not heard."""

    min_rssi: float  # dBm
    exponent: float

    @classmethod
    def of(cls, survey: Scans, exponent: float) -> Self:
        """With zero just below the survey's faintest readings."""
        faintest = np.percentile(survey.levels, 0.1) if len(survey.levels) else _FAINTEST
        return cls(float(faintest) - _MARGIN, exponent)

    def __call__(self, rssi: Floats) -> Floats:
        """The features of readings in dBm."""
        above: Floats = np.maximum(rssi.astype(np.float32) - self.min_rssi, 0)
        return (above / _UNIT) ** self.exponent


@dataclass(frozen=True, eq=False)
class KernelRegression:
    """Writes a scan as a weighted sum of cells. Unlike in k-NN, near duplicates split a weight."""

    features: Features
    fingerprints: Floats  # a table of the radio map's blocks: mean features × names heard, float16
    decay: float
    ridge: float

    @classmethod
    def fit(
        cls,
        features: Features,
        surveyed: csr_array,
        names: Floats,
        grid: Grid,
        radio_map: RadioMap,
        rule: Regression,
    ) -> Self:
        """A cell's fingerprint is in `surveyed`, or else is the map's, with the usual `names`."""
        blocks = radio_map.blocks
        radio, block = np.divmod(blocks.pairs, blocks.count)
        table = radio_map.detection_probability * features(radio_map.rssi) * names[radio, None]
        source = grid.source.reshape(blocks.count, -1)[block]
        rows, columns = (source >= 0).nonzero()
        if len(rows):
            table[rows, columns] = surveyed[source[rows, columns], radio[rows]]
        return cls(features, table.astype(np.float16), rule.decay, rule.ridge)

    def totals(self, blocks: Blocks, radios: Bools) -> Floats:
        """(cells,): the sum of each fingerprint over these radios."""
        return blocks.totals(self._table, radios)

    def weights(
        self, scans: Scans, offline: Bools, own: Floats, entries: Ints, online_totals: Floats
    ) -> tuple[Floats, Floats]:
        """(K + ridge · I)⁻¹ k over each scan's cells, and its distances to them, as (scans, k).

        `own` is each reading's feature. The online radios that a scan did not hear count as one,
        with the sum of their features: that leaves k exact, and K cheap enough not to be stored.
        """
        count, heard = entries.shape[1], scans.counts > 0
        starts = scans.starts[:-1][heard]
        # A row for each cell, and a last one for the scan itself.
        rows = np.empty((count + 1, len(own)), np.float32)
        rows[:-1], rows[-1] = self._table.take(entries).T, own
        unheard = np.zeros((count + 1, len(heard)), np.float32)
        unheard[:-1] = online_totals.T
        unheard[:-1, heard] -= np.add.reduceat(rows[:-1] * ~offline[scans.columns], starts, axis=1)
        distances = _sorensen(rows, starts, heard, np.maximum(unheard, 0))
        kernel, entry = np.exp(-self.decay * distances), _triangle(count + 1)[2]
        kernel[:, entry.diagonal()] += self.ridge
        grams, last = kernel.take(entry[:-1, :-1], axis=1), slice(-count - 1, -1)
        # The kernel is positive definite, so LAPACK's Cholesky solver applies, in float32.
        systems = zip(grams.swapaxes(1, 2), kernel[:, last], strict=True)
        solved = [sposv(gram, k, 1, 1)[1] for gram, k in systems]  # lower, and overwriting `gram`
        return np.array(solved), distances[:, last]

    @cached_property
    def _table(self) -> Floats:
        return np.vstack(
            [self.fingerprints, np.zeros(self.fingerprints.shape[1])], dtype=np.float32
        )


@cache
def _triangle(size: int) -> tuple[Ints, Ints, Ints]:
    """The row and column of each entry of a packed symmetric matrix, and the entry of each pair."""
    (row, column), entry = np.tril_indices(size), np.empty((size, size), np.int64)
    entry[row, column] = entry[column, row] = np.arange(len(row))
    return row, column, entry


def _sorensen(rows: Floats, starts: Ints, heard: Bools, rest: Floats) -> Floats:
    """Σ|a − b| / Σ(a + b) between every two rows, as (scans, pairs of a `_triangle`).

    Each scan has a column of `rest` and, if it `heard` anything, a run of columns of `rows`.
    """
    (one, other, entry), step = _triangle(len(rows)), 1 + _CHUNK // (1 + rows.shape[1])
    shared = np.minimum(rest.take(one, axis=0), rest.take(other, axis=0))  # Σ min(a, b)
    sums = np.empty((len(one), len(starts)), np.float32)
    for at in range(0, len(one), step):
        least = rows.take(one[at : at + step], axis=0)
        np.minimum(least, rows.take(other[at : at + step], axis=0), out=least)
        np.add.reduceat(least, starts, axis=1, out=sums[at : at + step])
    shared[:, slice(None) if len(starts) == len(heard) else heard] += sums
    totals = shared[entry.diagonal()]
    totals = totals.take(one, axis=0) + totals.take(other, axis=0)
    return np.ascontiguousarray(((totals - 2 * shared) / (totals + _EPSILON)).T)
