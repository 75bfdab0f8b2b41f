"""Kernel ridge regression from a scan to cells, on the Sørensen distance between fingerprints."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.constants import Regression
from radiofix_estimator.core import Bools, Floats, Ints, Scans
from radiofix_estimator.core.sparse import sum_by_scan
from radiofix_estimator.radio_map.blocks import Blocks
from radiofix_estimator.radio_map.likelihood import RadioMap
from radiofix_estimator.radio_map.mapping import Grid

_MARGIN = 2.0  # dB by which `min_rssi` lies below nearly every reading of the survey
_FAINTEST = -100.0  # dBm, where there is no survey to tell
_UNIT = 30.0  # dB; it keeps features near 1, and cancels in the distance
_EPSILON = 1e-3  # added to the distance's denominator, so that two empty scans are at distance 0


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
        theirs = self._table.take(entries)
        online = sum_by_scan(scans, (~offline[scans.columns]).astype(np.float32))
        unheard = np.maximum(online_totals - online @ theirs, 0)
        # A row for each cell, and a last one for the scan itself.
        cells, ends = np.insert(theirs, scans.starts[1:], unheard, axis=0), scans.starts[1:]
        rows = np.vstack([cells.T, np.insert(own, ends, 0)], dtype=np.float32)
        distances = _sorensen(np.ascontiguousarray(rows), scans.starts[:-1] + np.arange(len(scans)))
        kernel = np.exp(-self.decay * distances)
        gram = kernel[:, :-1, :-1] + self.ridge * np.eye(len(rows) - 1, dtype=np.float32)
        return np.linalg.solve(gram, kernel[:, :-1, -1:])[:, :, 0], distances[:, -1, :-1]

    @cached_property
    def _table(self) -> Floats:
        return np.vstack(
            [self.fingerprints, np.zeros(self.fingerprints.shape[1])], dtype=np.float32
        )


def _sorensen(rows: Floats, starts: Ints) -> Floats:
    """Σ|a − b| / Σ(a + b) between every two rows, in each run of columns: (runs, rows, rows)."""
    shared = np.empty((len(rows), len(rows), len(starts)), np.float32)  # Σ min(a, b)
    for i, row in enumerate(rows):
        shared[i, i:] = shared[i:, i] = np.add.reduceat(np.minimum(rows[i:], row), starts, axis=1)
    totals = shared.diagonal().T
    totals = totals + totals[:, None]
    return np.ascontiguousarray(((totals - 2 * shared) / (totals + _EPSILON)).T)
