"""The kernel method (Roos et al. 2002, §4)."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from radiofix_estimator.core import Bools, Floats, Posterior, Priors, Scans
from radiofix_estimator.core.posterior import PointEstimate, PosteriorParameters
from radiofix_estimator.core.sparse import to_matrix, unheard_offline
from radiofix_estimator.methods.base import Settings
from radiofix_estimator.methods.fingerprints import Fingerprints, Unheard
from radiofix_estimator.methods.tuning import Choices, Options, Tuned

_MIN_DENSITY = 1e-300  # keeps a logarithm finite where every kernel has underflowed


class _Options(Options):
    sigma: float = Field(6.0, ge=1e-12, le=1e6)  # dB
    grouped: bool = False
    point: Literal["mean", "mode"] = "mean"
    unheard: Unheard = None


@dataclass(frozen=True, eq=False)
class Kernel(Tuned):
    """A Gaussian kernel K of width σ on each RSSI oᵢₜ of survey scan i and transmitter t.

    Each survey scan is a place of its own, with p(o | i) = Πₜ K(oₜ − oᵢₜ). If `grouped`, the n
    scans of a place l make a mixture for each transmitter: p(o | l) = Πₜ Σᵢ K(oₜ − oᵢₜ) / n.
    """

    options = _Options
    choices: ClassVar[Choices] = {"sigma": (1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 11.0, 16.0, 22.0, 32.0)}

    fingerprints: Fingerprints
    sigma: float
    grouped: bool
    point: PointEstimate
    parameters: PosteriorParameters = field(default_factory=PosteriorParameters)

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        options = _Options.model_validate(settings)
        fingerprints = Fingerprints.of(survey, options.unheard)
        return cls(fingerprints, options.sigma, options.grouped, options.point)

    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        log_likelihood = (self._by_place if self.grouped else self._by_scan)(scans, offline)
        places = self.fingerprints.places
        return Posterior.of(places, log_likelihood, priors, self.point, self.parameters)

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
        features = scans.levels - self.fingerprints.unheard
        skipped = to_matrix(scans) + unheard_offline(scans, offline)
        logs: Floats = self._log_unheard.sum(axis=0) - skipped @ self._log_unheard
        for column in np.unique(scans.columns):
            readings = scans.columns == column
            logs[scans.rows[readings]] += self._log_mixture(column, features[readings])
        return logs

    @cached_property
    def _log_unheard(self) -> Floats:
        """(transmitters, places)."""
        columns = range(len(self.fingerprints.scans.transmitters))
        return np.concatenate([self._log_mixture(column, np.zeros(1)) for column in columns])

    def _log_mixture(self, column: int, features: Floats) -> Floats:
        """The log density of some features of one transmitter, as (features, places)."""
        known = self.fingerprints
        part = slice(*known.by_transmitter.indptr[column : column + 2])
        averaging = known.averaging[known.by_transmitter.indices[part]]
        heard = self._kernel(features[:, None] - known.by_transmitter.data[part]) @ averaging
        unheard = self._kernel(features[:, None]) * (1 - averaging.sum(axis=0)).round(12)
        return np.asarray(np.log(heard + unheard + _MIN_DENSITY))

    def _kernel(self, offsets: Floats) -> Floats:
        return np.exp(-0.5 * (offsets / self.sigma) ** 2)
