"""Conformal calibration of radius95: from a posterior's spread and the held-out errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radiofix_estimator.constants import Calibration
from radiofix_estimator.core import Floats, Ints, Posterior

_COVERAGE = 0.95
_FEW_PERCENTILE = 3  # of the number heard; a scan with under half of that was cut short


@dataclass(frozen=True)
class Radius:
    """radius95 = (slope × spread + intercept) × exp(doubt − usual_doubt).

    The defaults suit a method that was never tested.
    """

    slope: float = 2.0
    intercept: float = 3.0  # metres
    usual_doubt: float | None = None  # of the held-out scans; with none, doubt has no scale
    min_heard: float = 0.0  # a scan that heard only n gets min_heard / n times the radius
    max_widening: float = 5.0  # for such a scan, which can match one far place sharply
    min_radius: float = 0.5  # metres; a surveyor's own position is no better than this

    @classmethod
    def calibrate(
        cls, held_out: Posterior, error: Floats, heard: Ints, trust: float, rule: Calibration
    ) -> Self:
        """The line that covers 95% of held-out errors, with a margin for those of use.

        With a `trust` under 1, its slope is drawn towards the one that is usual at other sites.
        """
        known = np.isfinite(held_out.spread + error)
        spread, doubt, error = held_out.spread[known], held_out.doubt[known], error[known]
        if not len(error):
            return cls()
        usual = float(np.median(doubt))
        # A method that gives a point and no spread has only its errors to go by.
        offset = rule.offset * (float(np.median(spread)) or float(np.median(error)))
        offset = max(offset, rule.offset * cls.min_radius)
        # The conformal rank: with few errors, the next one exceeds their 95th percentile too often.
        quantile = min(1.0, _COVERAGE * (1 + 1 / len(error)))
        scores = error / (spread + offset) / np.exp(doubt - usual)
        measured = float(np.quantile(scores, quantile, method="higher"))
        slope = rule.margin * measured**trust * rule.usual_slope ** (1 - trust)
        return cls(slope, slope * offset, usual, float(np.percentile(heard, _FEW_PERCENTILE)) / 2)

    def __call__(self, posterior: Posterior, heard: Ints) -> Floats:
        """The radius in metres for each scan, given the number of transmitters that it heard."""
        widening = np.clip(self.min_heard / np.maximum(heard, 1), 1, self.max_widening)
        radius = self.slope * posterior.spread + self.intercept
        if self.usual_doubt is not None:
            radius *= np.exp(posterior.doubt - self.usual_doubt)
        return np.asarray(widening * np.maximum(radius, self.min_radius))
