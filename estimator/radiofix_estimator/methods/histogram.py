"""The histogram method (Roos et al. 2002, §5)."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from radiofix_estimator.core import Bools, Floats, Posterior, Priors, Scans
from radiofix_estimator.core.posterior import PointEstimate, PosteriorParameters
from radiofix_estimator.core.sparse import to_matrix, unheard_offline
from radiofix_estimator.methods.base import Settings
from radiofix_estimator.methods.fingerprints import Fingerprints
from radiofix_estimator.methods.tuning import Choices, Options, Tuned

# Maximum likelihood can rule out every place. With this mass in the place of none, those with the
# fewest impossible readings are left.
_NO_MASS = 1e-30


class _Options(Options):
    bins: int = Field(6, ge=1, le=1000)
    smoothing: Literal["place", "survey", "none"] = "place"  # n in the pseudo-count 1/n
    point: Literal["mean", "mode"] = "mean"


@dataclass(frozen=True, eq=False)
class Histogram(Tuned):
    """For each place and transmitter, k equal bins over the survey's RSSI, and one for unheard.

    A bin that holds a fraction f of the place's scans has probability (f + m / (k + 1)) / (1 + m),
    where m is the smoothing mass. Most bins are empty, so only departures from that are kept.
    """

    options = _Options
    choices: ClassVar[Choices] = {
        "bins": (2, 3, 4, 6, 8, 11, 16, 24),
        "smoothing": ("place", "survey"),
    }

    fingerprints: Fingerprints
    bins: int
    mass: Floats  # (places,)
    point: PointEstimate
    parameters: PosteriorParameters = field(default_factory=PosteriorParameters)

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        options = _Options.model_validate(settings)
        known = Fingerprints.of(survey)
        mass = {"place": 1 / known.sizes, "survey": 1 / len(survey), "none": _NO_MASS}
        by_place = np.full(len(known.places), mass[options.smoothing])
        return cls(known, options.bins, by_place, options.point)

    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        # Log likelihood = a baseline for never-heard transmitters + sparse corrections.
        never_heard = np.log1p(1 / self._empty_bin)
        heard, skipped = to_matrix(scans), unheard_offline(scans, offline)
        counted = len(offline) - skipped.sum(axis=1)[:, None]
        log_likelihood = (
            counted * np.log(self._empty_bin / (1 + self.mass))
            + (counted - scans.counts[:, None]) * never_heard
            + self._unheard_log_ratio.sum(axis=0)
            + (self._binned(scans) @ self._bin_log_ratio).toarray()
            - ((heard + skipped) @ self._unheard_log_ratio).toarray()
        )
        places = self.fingerprints.places
        return Posterior.of(places, log_likelihood, priors, self.point, self.parameters)

    @property
    def _empty_bin(self) -> Floats:
        return self.mass / (self.bins + 1)

    @cached_property
    def _bin_log_ratio(self) -> csr_array:
        """log(a bin's probability / an empty bin's), as (transmitters × bins, places)."""
        known = self.fingerprints
        ratio = (self._binned(known.scans).T @ known.averaging).tocsr()
        ratio.data = np.log1p(ratio.data / self._empty_bin[ratio.indices])
        return ratio

    @cached_property
    def _unheard_log_ratio(self) -> csr_array:
        """log(P(not heard) / that at a place that never heard it), as (transmitters, places)."""
        known = self.fingerprints
        change = ((known.by_transmitter > 0) @ known.averaging).tocsr()
        unheard, empty = (1 - change.data).round(12), self._empty_bin[change.indices]
        change.data = np.log((unheard + empty) / (1 + empty))
        return change

    @cached_property
    def _inner_edges(self) -> Floats:
        """Between bins, in dBm. An RSSI beyond the survey's falls in the first or last bin."""
        return np.histogram_bin_edges(self.fingerprints.scans.levels, self.bins)[1:-1]

    def _binned(self, scans: Scans) -> csr_array:
        """1 in the bin of each reading, as (scans, transmitters × bins)."""
        slots = scans.columns * self.bins + np.digitize(scans.levels, self._inner_edges)
        shape = (len(scans), len(scans.transmitters) * self.bins)
        return csr_array((np.ones(len(slots)), slots, scans.starts), shape)
