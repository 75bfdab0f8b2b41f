"""Each scan's candidate cells, and how their two scores become a posterior."""

from dataclasses import dataclass, replace

import numpy as np

from radiofix_estimator.constants import Fusion
from radiofix_estimator.core import Floats, Ints, Places, Posterior, Priors
from radiofix_estimator.core.arrays import softmax
from radiofix_estimator.core.posterior import PointEstimate, PosteriorParameters
from radiofix_estimator.radio_map.cells import partitions

_FAR = 10.0  # bandwidths between partitions: in effect infinite
_NARROWEST = 1e-3  # cell spacings; it blurs nothing, and a narrower one would lose precision
_SWAPPED = np.array([0, 1, 2, 4, 3])


@dataclass(frozen=True, eq=False)
class Candidates:
    """The k likeliest cells for each scan, with the evidence for each, as (scans, k)."""

    places: Places
    log_likelihood: Floats  # by the radio map
    log_prior: Floats  # the cell's own; 0 for a surveyed one
    weight: Floats  # by the kernel regression
    distance: Floats  # Sørensen, from the scan to the cell's fingerprint
    variance: Floats  # of the radio map
    scatter: Floats  # (scans,) dB, of the readings about the map in the likeliest cell
    heard: Ints  # (scans,) names, up to two for each radio: measured apart, they fade together
    spacing: float  # metres between neighbouring surveyed cells

    def posterior(
        self,
        fusion: Fusion,
        point: PointEstimate,
        parameters: PosteriorParameters,
        priors: Priors = None,
    ) -> Posterior:
        """With doubt for a scan that fits its best cell badly, or lies where the map is vague."""
        nearest = np.minimum.reduce(self.distance, axis=1)
        log_weight = self._log_posterior(fusion, nearest)
        posterior = Posterior.of(self.places, log_weight, priors, point, parameters)
        variance = np.vecdot(softmax(log_weight), self.variance)
        doubt = fusion.variance_doubt * variance + fusion.distance_doubt * nearest
        doubt += fusion.scatter_doubt * self.scatter
        unsurveyed = np.vecdot(softmax(self.log_likelihood), self.log_prior < 0)
        return replace(posterior, doubt=doubt, unsurveyed=unsurveyed)

    def _log_posterior(self, fusion: Fusion, nearest: Floats) -> Floats:
        """Up to a constant. A scan that all but repeats a fingerprint is trusted to be there."""
        nearest = nearest + (fusion.few_radios / np.maximum(self.heard, 1, dtype=np.float32)) ** 2
        novelty = (nearest / np.maximum(nearest, fusion.close_match))[:, None]
        weight = self._blurred(fusion.bandwidth * novelty**2)
        weight /= np.maximum.reduce(weight, axis=1, keepdims=True) + 1e-12
        regression = fusion.regression_exponent / novelty * np.log(weight + fusion.min_weight)
        return np.asarray((self.log_likelihood + self.log_prior + regression) / fusion.temperature)

    def _blurred(self, bandwidth: Floats) -> Floats:
        """The regression's weights, each spread by a Gaussian of (scans, 1) spacings."""
        xy = np.ascontiguousarray(self.places.xy.transpose(2, 0, 1), np.float64)
        xy = np.fmax(xy - np.fmin.reduce(xy, axis=2, keepdims=True), 0)
        x, y = xy / (2**0.5 * self.spacing * np.maximum(bandwidth, _NARROWEST))
        z = _FAR * partitions(self.places)
        # −|a − b|² = 2 a · b − |a|² − |b|², which is one matrix product for each scan.
        squares = (x * x + y * y + z * z) / -2
        terms = np.array([x, y, z, squares, squares * 0 + 1]).swapaxes(0, 1)
        gaussian = (terms.swapaxes(1, 2) @ (2 * terms.take(_SWAPPED, axis=1))).astype(np.float32)
        np.exp(np.maximum(gaussian, -30, out=gaussian), out=gaussian)
        shared = self.weight[..., None] / (gaussian @ np.ones((x.shape[1], 1), np.float32))
        return np.asarray(np.maximum(gaussian @ shared, 0)[..., 0])
