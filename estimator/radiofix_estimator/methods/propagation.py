"""Bayes' rule on a law of level against distance (Brunato and Kiss Kalló 2002, §V)."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from radiofix_estimator.core.arrays import Bools, Floats
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.posterior import Point, Posterior
from radiofix_estimator.core.priors import Priors
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.methods.base import Expectation, Settings
from radiofix_estimator.methods.fingerprints import Fingerprints, excused, sparse
from radiofix_estimator.methods.grid import grid_near, spacing
from radiofix_estimator.methods.path_loss import Law, PathLoss
from radiofix_estimator.methods.tuning import Choices, Options, Tuned

MAX_CELLS = 3000  # the time for a scan grows with them
_FAINT = 5  # the percentile of the survey's levels that is taken for the radios' sensitivity
_SILENCE = 8.0  # dB below the sensitivity: the level that a silence stands for in the fit
_DEEPEST = 12.0  # dB below the sensitivity; nothing lower is expected, so one stray cannot veto
_MISS_RATE = 0.15  # of readings, however strong
_LEAST_CHANCE = 1e-6  # of a reading, however weak


class _Options(Options):
    law: Law = "log"
    noise: float = Field(8.0, ge=0.01, le=1000)  # dB
    point: Literal["mean", "mode"] = "mean"


@dataclass(frozen=True, eq=False)
class Propagation(Tuned):
    """A level is the law's value plus Gaussian noise, and is heard if it is above the sensitivity.

    An offset g ~ N(0, gain²), common to a scan's n readings, is integrated out. Residuals r then
    have the log likelihood −(Σr² − (Σr)² / (n + noise² / gain²)) / (2·noise²).
    """

    options = _Options
    choices: ClassVar[Choices] = {"law": ("log", "linear"), "noise": (4.0, 6.0, 8.0, 12.0, 18.0)}
    needs_xy = True

    path_loss: PathLoss
    cells: Places
    sensitivity: float  # dBm
    noise: float  # dB
    point: Point
    gain: float = 0.0  # dB by which every power may be off; a survey leaves none

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        options = _Options.model_validate(settings)
        known = Fingerprints.of(survey)
        sensitivity = float(np.percentile(survey.levels, _FAINT))
        return cls(
            PathLoss.fit(known, options.law, sensitivity - _SILENCE),
            grid_near(known.places, spacing(known.places), MAX_CELLS),
            sensitivity,
            options.noise,
            options.point,
        )

    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        margins = scans.levels - self.sensitivity
        heard, read = sparse(scans, np.ones_like(margins)), sparse(scans, margins)
        # Σr² is short of the readings' own squares, which are the same in every cell.
        squares = heard @ self._squared_margins - 2 * read @ self._margins
        if self.gain:
            sums = read.sum(axis=1)[:, None] - heard @ self._margins
            squares -= sums**2 / (scans.counts[:, None] + (self.noise / self.gain) ** 2)
        silences = self._all_silent - (heard + excused(scans, offline)) @ self._log_silence
        log_likelihood = silences - squares / (2 * self.noise**2)
        return Posterior.of(self.cells, log_likelihood, priors, self.point)

    def expect(self, places: Places) -> Expectation:
        level = np.maximum(self.path_loss.levels(places), self.sensitivity - _DEEPEST)
        audible = ndtr((level - self.sensitivity) / np.hypot(self.noise, self.gain))
        return Expectation(np.maximum((1 - _MISS_RATE) * audible, _LEAST_CHANCE), level)

    @cached_property
    def _margins(self) -> Floats:
        """The expected level above the sensitivity in dB, as (transmitters, cells)."""
        return np.ascontiguousarray(self.expect(self.cells).level.T - self.sensitivity)

    @cached_property
    def _squared_margins(self) -> Floats:
        return self._margins**2

    @cached_property
    def _log_silence(self) -> Floats:
        return np.ascontiguousarray(np.log1p(-self.expect(self.cells).chance.T))

    @cached_property
    def _all_silent(self) -> Floats:
        return np.asarray(self._log_silence.sum(axis=0))
