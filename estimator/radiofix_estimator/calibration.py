"""From a posterior's spread to a radius that held on scans left out of the fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radiofix_estimator.arrays import Floats, Ints

_COVERAGE = 0.95
_SMALLEST_RADIUS = 0.5  # metres; a surveyor's own position is no better than this
_OFFSET = 0.3  # of the median error, added to the spread: a sharp posterior can still be wrong
_DRIFT = 1.05  # later scans, by other devices, fit a little worse than the survey's own
_SHORT = 0.5  # of the usual number heard; a scan with fewer was probably cut short
_MOST_WIDENING = 8.0


@dataclass(frozen=True)
class Radius:
    """radius95 = slope × spread + base. The defaults suit a method that was never tested."""

    slope: float = 2.0
    base: float = 3.0  # metres

    @classmethod
    def calibrate(cls, spread: Floats, error: Floats) -> Self:
        """The line that holds 95% of held-out errors."""
        known = np.isfinite(spread + error)
        spread, error = spread[known], error[known]
        if not len(error):
            return cls()
        # The conformal rank: with few errors, the next one exceeds their 95th percentile too often.
        share = min(1.0, _COVERAGE * (1 + 1 / len(error)))
        offset = _OFFSET * max(float(np.median(error)), _SMALLEST_RADIUS)
        slope = _DRIFT * float(np.quantile(error / (spread + offset), share, method="higher"))
        return cls(slope, slope * offset)

    def __call__(self, spread: Floats) -> Floats:
        """The radius in metres for each spread."""
        return np.maximum(self.slope * spread + self.base, _SMALLEST_RADIUS)


def widening(heard: Ints, usual_heard: float) -> Floats:
    """A factor on the radius of scans that hold little: they can be sharp, and far off."""
    return np.asarray(np.clip(_SHORT * usual_heard / np.maximum(heard, 1), 1, _MOST_WIDENING))
