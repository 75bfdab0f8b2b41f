"""The nearest neighbour method (Roos et al. 2002, §3)."""

from dataclasses import dataclass
from typing import Self

from radiofix_estimator.core import Bools, Posterior, Priors, Scans
from radiofix_estimator.methods.base import Settings
from radiofix_estimator.methods.fingerprints import Fingerprints, Unheard
from radiofix_estimator.methods.tuning import Options, Tuned


class _Options(Options):
    average: bool = False  # each place's scans first
    unheard: Unheard = None


@dataclass(frozen=True, eq=False)
class Nearest(Tuned):
    """The place of the survey scan that is closest by Euclidean distance in signal space."""

    options = _Options

    fingerprints: Fingerprints

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        options = _Options.model_validate(settings)
        fingerprints = Fingerprints.of(survey, options.unheard)
        return cls(fingerprints.averaged() if options.average else fingerprints)

    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        known = self.fingerprints
        closest = known.squared_distances(scans, offline).argmin(axis=1)
        return Posterior.at(known.places[known.place[closest]])
