"""Kernel ridge regression from a scan to cells, on the Sørensen distance between fingerprints."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from radiofix_estimator.core import Bools, Floats, Ints, Scans
from radiofix_estimator.core.sparse import flat_indices, sum_by_scan
from radiofix_estimator.radio_map.cells import Cells

_MARGIN = 2.0  # dB by which `min_rssi` lies below nearly every reading of the survey
_EPSILON = 1e-3  # added to the distance's denominator, so that two empty scans are at distance 0
_STEPS = 255  # the Gram matrix is stored in bytes


@dataclass(frozen=True)
class SorensenKernel:
    """k(a, b) = exp(−decay · Σ|a − b| / Σ(a + b)), on features ((RSSI − min) / unit)^exponent."""

    exponent: float = 1.5  # above 1, since strong signals say more about position
    unit: float = 30.0  # dB
    decay: float = 2.0
    ridge: float = 0.05  # added to the Gram matrix's diagonal, for the noise in a cell's scans

    def features(self, above_min: Floats) -> Floats:
        """The features of readings, given in dB above the minimum."""
        return (np.maximum(above_min, 0).astype(np.float32) / self.unit) ** self.exponent

    def __call__(self, overlap: Floats, total: Floats) -> Floats:
        """The kernel from Σ min(a, b) and Σ(a + b)."""
        return np.exp(-self.decay * (total - 2 * overlap) / (total + _EPSILON))


@dataclass(frozen=True, eq=False)
class KernelRegression:
    """Writes a scan as a weighted sum of cells. Unlike in k-NN, near duplicates split a weight."""

    min_rssi: float  # dBm at which a feature is zero, as it is when not heard
    features: Floats  # (transmitters, cells): the mean over a cell's scans, float16
    gram: Ints  # (cells, cells): the kernel between cells, from 0 to _STEPS
    kernel: SorensenKernel

    @classmethod
    def fit(cls, cells: Cells) -> Self:
        """Average each cell's scans, and compare every two cells."""
        kernel, rssi = SorensenKernel(), cells.survey.levels
        min_rssi = float(np.percentile(rssi, 0.1)) - _MARGIN
        features = cells.total(kernel.features(rssi - min_rssi)) / cells.scans
        totals = features.sum(axis=0)
        gram = np.empty((len(cells), len(cells)), np.uint8)
        for cell, own in enumerate(features.T):
            heard = np.flatnonzero(own)
            overlap = np.minimum(own[heard, None], features[heard, cell:]).sum(axis=0)
            steps = np.rint(_STEPS * kernel(overlap, totals[cell] + totals[cell:]))
            gram[cell, cell:] = gram[cell:, cell] = steps
        return cls(min_rssi, features.astype(np.float16), gram, kernel)

    def distances(self) -> Floats:
        """The Sørensen distance between every two cells, from 0 to 1."""
        return np.log(_STEPS / self.gram.astype(np.float32)) / self.kernel.decay

    def weights(self, scans: Scans, offline: Bools, rssi_offset: Floats, cells: Ints) -> Floats:
        """(K + ridge · I)⁻¹ k over each scan's `cells`, as (scans, k). Some are negative."""
        own = self.kernel.features(scans.levels - rssi_offset[scans.rows] - self.min_rssi)
        theirs = self._features.take(flat_indices(scans, cells, len(self.gram)))
        by_scan = sum_by_scan(scans)
        overlap = by_scan @ np.minimum(own[:, None], theirs)
        total = (by_scan @ own)[:, None] + self._totals[cells]
        if offline.any():  # one that is offline and not heard is taken to agree with every cell
            imputed = self._features[offline].sum(axis=0)[cells]
            imputed -= sum_by_scan(scans, offline[scans.columns].astype(np.float32)) @ theirs
            overlap, total = overlap + imputed, total + imputed
        gram = self.gram.take((cells * len(self.gram))[:, :, None] + cells[:, None])
        regularised = gram + _STEPS * self.kernel.ridge * np.eye(cells.shape[1])
        weights = np.linalg.solve(regularised, _STEPS * self.kernel(overlap, total)[:, :, None])
        return weights[:, :, 0].astype(np.float32)

    @cached_property
    def _features(self) -> Floats:
        return self.features.astype(np.float32)

    @cached_property
    def _totals(self) -> Floats:
        return np.asarray(self._features.sum(axis=0))
