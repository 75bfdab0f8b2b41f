"""From a posterior's spread to a radius that held on scans left out of the fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radiofix_estimator.core.arrays import Floats, Ints

_COVERAGE = 0.95
_SMALLEST_RADIUS = 0.5  # metres; a surveyor's own position is no better than this
_OFFSET = 0.3  # of the median error, added to the spread: a sharp posterior can still be wrong
_FEW = 3  # the percentile of the number heard below which a scan was probably cut short
_MOST_WIDENING = 5.0  # for such a scan, which can match one far place sharply


@dataclass(frozen=True)
class Radius:
    """radius95 = slope × spread + base. The defaults suit a method that was never tested."""

    slope: float = 2.0
    base: float = 3.0  # metres
    few: float = 0.0  # a scan that heard n < few transmitters gets few / n times the radius

    @classmethod
    def calibrate(cls, spread: Floats, error: Floats, heard: Ints) -> Self:
        """The line that holds 95% of held-out errors."""
        known = np.isfinite(spread + error)
        spread, error = spread[known], error[known]
        if not len(error):
            return cls()
        # The conformal rank: with few errors, the next one exceeds their 95th percentile too often.
        share = min(1.0, _COVERAGE * (1 + 1 / len(error)))
        offset = _OFFSET * max(float(np.median(error)), _SMALLEST_RADIUS)
        slope = float(np.quantile(error / (spread + offset), share, method="higher"))
        return cls(slope, slope * offset, float(np.percentile(heard, _FEW)))

    def __call__(self, spread: Floats, heard: Ints) -> Floats:
        """The radius in metres for each scan's spread and number of transmitters heard."""
        widening = np.clip(self.few / np.maximum(heard, 1), 1, _MOST_WIDENING)
        return np.asarray(widening * np.maximum(self.slope * spread + self.base, _SMALLEST_RADIUS))
