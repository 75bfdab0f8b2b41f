"""Weighted k nearest neighbours (Brunato and Kiss Kalló 2002, §IV)."""

from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from radiofix_estimator.core import Bools, Posterior, Priors, Scans
from radiofix_estimator.core.posterior import PosteriorParameters
from radiofix_estimator.methods.base import Settings
from radiofix_estimator.methods.fingerprints import Fingerprints, Unheard
from radiofix_estimator.methods.tuning import Choices, Options, Tuned

_MIN_DISTANCE = 1e-9  # dB; stands for zero, so that exact matches share all the weight


class _Options(Options):
    k: int = Field(6, ge=1, le=1000)
    unheard: Unheard = None


@dataclass(frozen=True, eq=False)
class Knn(Tuned):
    """Σ (pⱼ / dⱼ) / Σ (1 / dⱼ) over the k survey scans of least distance d, made at places p."""

    options = _Options
    choices: ClassVar[Choices] = {"k": (1, 2, 3, 4, 6, 9, 13, 18, 25, 40, 60)}

    fingerprints: Fingerprints
    k: int
    parameters: PosteriorParameters = field(default_factory=PosteriorParameters)

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        options = _Options.model_validate(settings)
        return cls(Fingerprints.of(survey, options.unheard), min(options.k, len(survey)))

    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        known = self.fingerprints
        squares = known.squared_distances(scans, offline)
        closest = squares.argpartition(self.k - 1, axis=1)[:, : self.k]
        distances = np.sqrt(np.take_along_axis(squares, closest, axis=1))
        log_weight = -np.log(np.maximum(distances, _MIN_DISTANCE))
        places = known.places[known.place[closest]]
        return Posterior.of(places, log_weight, priors, "mean", self.parameters)
