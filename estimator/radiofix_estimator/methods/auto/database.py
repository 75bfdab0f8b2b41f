"""The fingerprint database of `auto`: picks candidate cells for a scan, and scores them twice."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radiofix_estimator.core import Bools, Floats, Places, Priors, Scans
from radiofix_estimator.core.arrays import Count
from radiofix_estimator.core.priors import log_prior
from radiofix_estimator.methods.auto.cache_lag import correct_cache_lag
from radiofix_estimator.methods.auto.kernel_regression import KernelRegression
from radiofix_estimator.radio_map.cells import Cells, partitions
from radiofix_estimator.radio_map.likelihood import RadioMap

_ROOM_SPAN = 20.0  # metres that stand for a Sørensen distance of 1 in a room with no coordinates
_PARTITION_GAP = 1e4  # cell spacings between partitions: in effect infinite


@dataclass(frozen=True)
class Fusion:
    """How the radio map's likelihood and the regression's weights are combined."""

    temperature: float  # divides the log posterior
    regression_exponent: float  # the setting `likeness`; the radio map's exponent is 1
    bandwidth: float  # the setting `blur`: σ of the Gaussian on the weights, in cell spacings
    min_weight: float = 0.02  # of the largest weight, so the regression alone rules out no cell


@dataclass(frozen=True, eq=False)
class Candidates:
    """The k likeliest cells for each scan, with the evidence for each."""

    places: Places  # (scans, k)
    log_likelihood: Floats  # (scans, k), by the radio map
    weight: Floats  # (scans, k), by the kernel regression
    squared_distances: Floats  # (scans, k, k), in cell spacings

    def log_posterior(self, fusion: Fusion) -> Floats:
        """(scans, k), up to a constant and before any prior."""
        gaussian = np.exp(np.maximum(self.squared_distances * (-0.5 / fusion.bandwidth**2), -30))
        weight = self.weight / np.einsum("sij->si", gaussian)
        weight = np.maximum(np.einsum("sij,sj->si", gaussian, weight), 0)
        weight /= weight.max(axis=1, keepdims=True) + 1e-12
        log_weight: Floats = np.log(weight + fusion.min_weight)
        return (self.log_likelihood + fusion.regression_exponent * log_weight) / fusion.temperature


@dataclass(frozen=True, eq=False)
class FingerprintDatabase:
    """All that `auto` keeps of a survey: its cells, and two models of what is heard in them."""

    places: Places  # (cells,)
    spacing: float  # metres between neighbouring cells
    radio_map: RadioMap
    regression: KernelRegression
    candidate_count: Count = 32  # cells scored in full for each scan
    offset_sharpness: float = 2.0  # exponent on the likelihoods that average the cells' offsets
    offset_dead_zone: float = 4.0  # dB; a smaller offset more likely comes from place than device

    @classmethod
    def fit(cls, survey: Scans, side: float) -> Self:
        """Gather a survey into cells of this side in metres, and fit both models to them."""
        cells = Cells.gather(correct_cache_lag(survey), side)
        places, regression, distances = cells.places, KernelRegression.fit(cells), cells.distances
        if not places.has_xy.all():
            region = partitions(places)
            in_one_room = (region[:, None] == region) & ~places.has_xy
            distances = np.where(in_one_room, _ROOM_SPAN * regression.distances(), distances)
        return cls(places, cells.spacing, RadioMap.fit(cells, distances), regression)

    def candidates(self, scans: Scans, offline: Bools, priors: Priors = None) -> Candidates:
        """Pick cells by the approximate likelihood and the prior, and score only those in full."""
        approximate = self.radio_map.approximate_log_likelihood(scans, offline)
        for row, prior in enumerate(priors or ()):
            if prior is not None:
                approximate[row] += log_prior(prior, self.places)
        count = min(self.candidate_count, len(self.places))
        cells = np.sort(np.argpartition(approximate, -count, axis=1)[:, -count:], axis=1)
        score, residual = self.radio_map.log_likelihood(scans, offline, cells)
        weight = self.regression.weights(scans, offline, self._rssi_offset(score, residual), cells)
        places = self.places[cells]
        return Candidates(places, score, weight, self._squared_distances(places))

    def _rssi_offset(self, log_likelihood: Floats, mean_residual: Floats) -> Floats:
        """(scans,) dB: the mean residual in the likeliest cells, shrunk to zero if it is small."""
        relative = log_likelihood - log_likelihood.max(axis=1, keepdims=True)
        weight = np.exp(self.offset_sharpness * relative)
        offset = (weight * mean_residual).sum(axis=1) / weight.sum(axis=1)
        return np.asarray(offset**5 / (offset**4 + self.offset_dead_zone**4))

    def _squared_distances(self, places: Places) -> Floats:
        """Among each scan's cells. They are measured from a corner, so that float32 suffices."""
        xy = np.nan_to_num((places.xy - np.fmin.reduce(places.xy, axis=1)[:, None]) / self.spacing)
        region = partitions(places)
        squares = np.zeros((*region.shape, region.shape[1]), np.float32)
        for axis in np.array([xy[..., 0], xy[..., 1], _PARTITION_GAP * region], np.float32):
            squares += (axis[:, :, None] - axis[:, None]) ** 2
        return squares
