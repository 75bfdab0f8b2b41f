"""Bayes' rule on a path loss model (Brunato and Kiss Kalló 2002, §V)."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from radiofix_estimator.core import Bools, Floats, Places, Posterior, Priors, Scans
from radiofix_estimator.core.posterior import PointEstimate, PosteriorParameters
from radiofix_estimator.core.sparse import to_matrix, unheard_offline
from radiofix_estimator.methods.base import Prediction, Settings
from radiofix_estimator.methods.fingerprints import Fingerprints
from radiofix_estimator.methods.propagation.grid import grid_near, spacing
from radiofix_estimator.methods.propagation.path_loss import Law, PathLoss
from radiofix_estimator.methods.tuning import Choices, Options, Tuned

MAX_CELLS = 3000  # the time for a scan grows with them
_SENSITIVITY_PERCENTILE = 5  # of the survey's RSSI values, taken as the radios' sensitivity
_UNHEARD_MARGIN = 8.0  # dB below the sensitivity: the RSSI that stands for not heard in the fit


class _Options(Options):
    law: Law = "log"
    noise: float = Field(8.0, ge=0.01, le=1000)  # dB
    point: Literal["mean", "mode"] = "mean"


@dataclass(frozen=True, eq=False)
class Propagation(Tuned):
    """RSSI is the path loss model plus Gaussian noise, and is heard if above the sensitivity.

    An RSSI offset ~ N(0, s²), common to a scan's n readings, is integrated out. Residuals r then
    have the log likelihood −(Σr² − (Σr)² / (n + noise² / s²)) / (2·noise²).
    """

    options = _Options
    choices: ClassVar[Choices] = {"law": ("log", "linear"), "noise": (4.0, 6.0, 8.0, 12.0, 18.0)}
    needs_xy = True

    path_loss: PathLoss
    cells: Places
    sensitivity: float  # dBm
    noise: float  # dB
    point: PointEstimate
    offset_sigma: float = 0.0  # dB, of a scan's RSSI offset; zero once a survey has set the powers
    max_deficit: float = 12.0  # dB below the sensitivity that can be predicted; bounds an outlier
    miss_rate: float = 0.15  # of readings, however strong
    min_probability: float = 1e-6  # of a reading, however weak
    parameters: PosteriorParameters = field(default_factory=PosteriorParameters)

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        options = _Options.model_validate(settings)
        known = Fingerprints.of(survey)
        sensitivity = float(np.percentile(survey.levels, _SENSITIVITY_PERCENTILE))
        path_loss = PathLoss.fit(known, options.law, sensitivity - _UNHEARD_MARGIN)
        cells = grid_near(known.places, spacing(known.places), MAX_CELLS)
        return cls(path_loss, cells, sensitivity, options.noise, options.point)

    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        margins = scans.levels - self.sensitivity
        heard, read = to_matrix(scans), to_matrix(scans, margins)
        # Σr² less the readings' own squares, which are the same in every cell.
        squares = heard @ self._squared_margins - 2 * read @ self._margins
        if self.offset_sigma:
            sums = read.sum(axis=1)[:, None] - heard @ self._margins
            squares -= sums**2 / (scans.counts[:, None] + self._offset_prior)
        skipped = heard + unheard_offline(scans, offline)
        unheard = self._log_none_heard - skipped @ self._log_unheard
        log_likelihood = unheard - squares / (2 * self.noise**2)
        return Posterior.of(self.cells, log_likelihood, priors, self.point, self.parameters)

    def predict_rssi(self, places: Places) -> Prediction:
        rssi = np.maximum(self.path_loss.rssi(places), self.sensitivity - self.max_deficit)
        audible = ndtr((rssi - self.sensitivity) / np.hypot(self.noise, self.offset_sigma))
        return Prediction(np.maximum((1 - self.miss_rate) * audible, self.min_probability), rssi)

    def log_likelihood_terms(self, scan: Scans, places: Places) -> tuple[Floats, Floats]:
        probability, rssi = self.predict_rssi(places)
        terms, residuals = np.log1p(-probability), scan.levels - rssi[:, scan.columns]
        offset, penalty, count = np.zeros((len(rssi), 1)), np.zeros(1), max(len(scan.levels), 1)
        if self.offset_sigma:  # its prior is divided evenly among the readings
            offset = residuals.sum(axis=1, keepdims=True) / (count + self._offset_prior)
            penalty = self._offset_prior * offset**2 / count
        terms[:, scan.columns] = -((residuals - offset) ** 2 + penalty) / (2 * self.noise**2)
        return terms, offset[:, 0]

    @property
    def _offset_prior(self) -> float:
        return (self.noise / self.offset_sigma) ** 2

    @cached_property
    def _margins(self) -> Floats:
        """The expected RSSI above the sensitivity in dB, as (transmitters, cells)."""
        return np.ascontiguousarray(self.predict_rssi(self.cells).rssi.T - self.sensitivity)

    @cached_property
    def _squared_margins(self) -> Floats:
        return self._margins**2

    @cached_property
    def _log_unheard(self) -> Floats:
        probability = self.predict_rssi(self.cells).detection_probability
        return np.ascontiguousarray(np.log1p(-probability.T))

    @cached_property
    def _log_none_heard(self) -> Floats:
        return np.asarray(self._log_unheard.sum(axis=0))
