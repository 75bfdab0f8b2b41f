"""Gaussian process regression from some surveyed cells to the places among them.

The posterior mean is k (K + N)⁻¹ y, with K = σ² exp(−distance / length scale) and N the noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import sposv

from radiofix_estimator.constants import Smoothing
from radiofix_estimator.core import Floats


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """Smooths departures from a prior mean, given as (radios, cells), to (radios, places)."""

    among: Floats  # (cells, cells) metres
    to_places: Floats  # (cells, places) metres
    scans: Floats  # (cells,)
    constants: Smoothing

    def detection(self, observed: Floats) -> Floats:
        """One solve serves every radio, since not hearing one is an observation too."""
        length, noise = self.constants.detection_length, self.constants.detection_noise
        noisy = _kernel(self.among, length) + np.diag(noise / np.sqrt(self.scans))
        return np.asarray(observed @ np.linalg.solve(noisy, _kernel(self.to_places, length)))

    def rssi(self, observed: Floats, heard: Floats) -> Floats:
        """Each radio has a process of its own, over the cells in which `heard` scans held it."""
        covariance, weights = (
            _kernel(self.among, self.constants.rssi_length),
            np.zeros_like(observed),
        )
        noise = self._noise(np.maximum(heard, 1))
        for radio in np.flatnonzero(heard.any(axis=1)):
            at = np.flatnonzero(heard[radio])
            noisy = covariance[at][:, at]
            noisy.flat[:: len(at) + 1] += noise[radio, at]
            _, solution, failed = sposv(noisy, observed[radio, at], overwrite_a=True)
            if failed:
                raise np.linalg.LinAlgError("the cells' covariance is not positive definite")
            weights[radio, at] = solution
        return np.asarray(weights @ _kernel(self.to_places, self.constants.rssi_length))

    def variance(self) -> Floats:
        """(places,): the fraction of RSSI's prior variance that the cells leave unexplained."""
        noisy = _kernel(self.among, self.constants.rssi_length) + np.diag(self._noise(self.scans))
        covariance = _kernel(self.to_places, self.constants.rssi_length)
        return np.asarray(1 - (covariance * np.linalg.solve(noisy, covariance)).sum(axis=0))

    def _noise(self, readings: Floats) -> Floats:
        """The variance of the mean of so many readings in a cell, relative to the kernel's."""
        rule = self.constants
        return (rule.cell_noise**2 + rule.scan_noise**2 / readings) / rule.rssi_sigma**2


def _kernel(metres: Floats, length_scale: float) -> Floats:
    """The exponential kernel, kept above the subnormal numbers that slow a solver down."""
    return np.asarray(np.exp(-np.minimum(metres / length_scale, 20)), np.float32)
