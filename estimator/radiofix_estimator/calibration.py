"""From a posterior's spread to a radius that held on scans left out of the fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radiofix_estimator.arrays import Floats

_COVERAGE = 0.95
_SMALLEST_RADIUS = 0.5  # metres; a surveyor's own position is no better than this
_OFFSETS = (0.25, 0.5, 1.0, 2.0, 1000.0)  # of the median error; the last all but ignores spread


@dataclass(frozen=True)
class Radius:
    """radius95 = slope × spread + base. The defaults suit a method that was never tested."""

    slope: float = 2.0
    base: float = 3.0  # metres

    @classmethod
    def calibrate(cls, spread: Floats, error: Floats) -> Self:
        """The line that holds 95% of held-out errors with the least quantile loss."""
        known = np.isfinite(spread + error)
        spread, error = spread[known], error[known]
        if not len(error):
            return cls()
        # The conformal rank: with few errors, the next one exceeds their 95th percentile too often.
        share = min(1.0, _COVERAGE * (1 + 1 / len(error)))
        typical = max(float(np.median(error)), _SMALLEST_RADIUS)
        lines = []
        for offset in typical * np.array(_OFFSETS):
            slope = float(np.quantile(error / (spread + offset), share, method="higher"))
            lines.append(cls(slope, slope * float(offset)))
        return min(lines, key=lambda line: _quantile_loss(error - line(spread)))

    def __call__(self, spread: Floats) -> Floats:
        """The radius in metres for each spread."""
        return np.maximum(self.slope * spread + self.base, _SMALLEST_RADIUS)


def _quantile_loss(excess: Floats) -> float:
    return float(np.maximum(_COVERAGE * excess, (_COVERAGE - 1) * excess).mean())
