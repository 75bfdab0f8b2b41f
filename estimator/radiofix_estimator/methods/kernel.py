"""The kernel method (Roos et al. 2002, §4)."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from radiofix_estimator.core.arrays import Bools, Floats
from radiofix_estimator.core.posterior import Point, Posterior
from radiofix_estimator.core.priors import Priors
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.methods.base import Settings
from radiofix_estimator.methods.fingerprints import Fingerprints, Unheard, excused, sparse
from radiofix_estimator.methods.tuning import Choices, Options, Tuned

_LEAST_DENSITY = 1e-300  # keeps a logarithm finite where every kernel has underflowed


class _Options(Options):
    sigma: float = Field(6.0, ge=1e-12, le=1e6)  # dB
    grouped: bool = False
    point: Literal["mean", "mode"] = "mean"
    unheard: Unheard = None


@dataclass(frozen=True, eq=False)
class Kernel(Tuned):
    """A Gaussian kernel K of width σ on each level oᵢₜ of survey scan i and transmitter t.

    Each survey scan is a place of its own, with p(o | i) = Πₜ K(oₜ − oᵢₜ). If `grouped`, the n
    scans of a place l make a mixture for each transmitter: p(o | l) = Πₜ Σᵢ K(oₜ − oᵢₜ) / n.
    """

    options = _Options
    choices: ClassVar[Choices] = {"sigma": (1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 11.0, 16.0, 22.0, 32.0)}

    fingerprints: Fingerprints
    sigma: float
    grouped: bool
    point: Point

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        options = _Options.model_validate(settings)
        fingerprints = Fingerprints.of(survey, options.unheard)
        return cls(fingerprints, options.sigma, options.grouped, options.point)

    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        log_likelihood = (self._by_place if self.grouped else self._by_scan)(scans, offline)
        return Posterior.of(self.fingerprints.places, log_likelihood, priors, self.point)

    def _by_scan(self, scans: Scans, offline: Bools) -> Floats:
        """The survey scans' likelihoods, summed where they share a place."""
        known = self.fingerprints
        logs = known.squared_distances(scans, offline)
        logs /= -2 * self.sigma**2
        firsts = known.sizes.cumsum() - known.sizes
        peaks = np.maximum.reduceat(logs, firsts, axis=1)
        logs -= peaks.repeat(known.sizes, axis=1)
        return np.asarray(peaks + np.log(np.add.reduceat(np.exp(logs, out=logs), firsts, axis=1)))

    def _by_place(self, scans: Scans, offline: Bools) -> Floats:
        """The likelihood of hearing nothing, corrected for each reading."""
        heights = scans.levels - self.fingerprints.unheard
        not_silent = sparse(scans, np.ones_like(heights)) + excused(scans, offline)
        logs: Floats = self._log_silence.sum(axis=0) - not_silent @ self._log_silence
        for column in np.unique(scans.columns):
            readings = scans.columns == column
            logs[scans.rows[readings]] += self._log_mixture(column, heights[readings])
        return logs

    @cached_property
    def _log_silence(self) -> Floats:
        """(transmitters, places)."""
        columns = range(len(self.fingerprints.scans.transmitters))
        return np.concatenate([self._log_mixture(column, np.zeros(1)) for column in columns])

    def _log_mixture(self, column: int, heights: Floats) -> Floats:
        """The log density of some heights of one transmitter, as (heights, places)."""
        known = self.fingerprints
        part = slice(*known.by_transmitter.indptr[column : column + 2])
        shares = known.averaging[known.by_transmitter.indices[part]]
        heard = self._kernel(heights[:, None] - known.by_transmitter.data[part]) @ shares
        silent = self._kernel(heights[:, None]) * (1 - shares.sum(axis=0)).round(12)
        return np.asarray(np.log(heard + silent + _LEAST_DENSITY))

    def _kernel(self, offsets: Floats) -> Floats:
        return np.exp(-0.5 * (offsets / self.sigma) ** 2)
