"""Conformal calibration of radius95: from a posterior's spread and the held-out errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radiofix_estimator.core import Floats, Ints

_COVERAGE = 0.95
_OFFSET = 0.3  # of the median error, added to the spread: a sharp posterior can still be wrong
_TRUNCATED_PERCENTILE = 3  # of the number heard, below which a scan was probably cut short


@dataclass(frozen=True)
class Radius:
    """radius95 = slope × spread + intercept. The defaults suit a method that was never tested."""

    slope: float = 2.0
    intercept: float = 3.0  # metres
    min_heard: float = 0.0  # a scan that heard only n gets min_heard / n times the radius
    max_widening: float = 5.0  # for such a scan, which can match one far place sharply
    min_radius: float = 0.5  # metres; a surveyor's own position is no better than this

    @classmethod
    def calibrate(cls, spread: Floats, error: Floats, heard: Ints) -> Self:
        """The line that covers 95% of held-out errors."""
        known = np.isfinite(spread + error)
        spread, error = spread[known], error[known]
        if not len(error):
            return cls()
        # The conformal rank: with few errors, the next one exceeds their 95th percentile too often.
        quantile = min(1.0, _COVERAGE * (1 + 1 / len(error)))
        offset = _OFFSET * max(float(np.median(error)), cls.min_radius)
        slope = float(np.quantile(error / (spread + offset), quantile, method="higher"))
        return cls(slope, slope * offset, float(np.percentile(heard, _TRUNCATED_PERCENTILE)))

    def __call__(self, spread: Floats, heard: Ints) -> Floats:
        """The radius in metres for each scan's spread and number of transmitters heard."""
        widening = np.clip(self.min_heard / np.maximum(heard, 1), 1, self.max_widening)
        return widening * np.maximum(self.slope * spread + self.intercept, self.min_radius)
