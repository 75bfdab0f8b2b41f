"""The error to expect of a floor's radios as they are placed, and where more would help most.

It is the Bayesian Cramér-Rao bound for log-distance path loss with an unknown RSSI offset. Walls
and the radios of other floors are left out.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from radiofix_estimator.constants import SelfCalibration
from radiofix_estimator.core import Floats

_SHADOWING = 6.0  # dB by which readings depart from a calibrated map
_HEIGHT = 2.0  # metres between a radio and a device right below it
RANGE = 30.0  # metres at which half the scans hear a radio
_OFFSET_READINGS = 2.0  # that the prior of the offset is worth
_MEAN_OF_RMS = np.sqrt(np.pi) / 2  # of a circular Gaussian's distances
_CANDIDATES = 600  # cells at which each new radio is tried, and judged
_AT_ONCE = 100  # radios, which bounds memory


@dataclass(frozen=True, eq=False)
class FloorPlanner:
    """Points are (n, 2) in metres."""

    cells: Floats  # where devices may be, evenly spread

    def errors(self, radios: Floats) -> Floats:
        """(cells,): the mean error in metres."""
        return self._errors(self._summed(radios, self.cells))

    def out_of_range(self, radios: Floats) -> float:
        """The fraction of the cells that have no radio within RANGE."""
        return float((KDTree(radios).query(self.cells)[0] > RANGE).mean())

    def best_additions(self, radios: Floats, count: int) -> Floats:
        """Places for `count` more radios: chosen greedily, then each again given the others."""
        tried = self.cells[np.random.default_rng(0).permutation(len(self.cells))[:_CANDIDATES]]
        each, total = _terms(tried, tried), self._summed(radios, tried)
        chosen: list[int] = []
        for turn in range(count * (1 + (count > 1))):
            if turn >= count:
                total -= each[:, chosen.pop(0)]
            chosen.append(int(self._errors(total[:, None] + each).mean(axis=1).argmin()))
            total += each[:, chosen[-1]]
        return tried[chosen]

    @staticmethod
    def _summed(radios: Floats, cells: Floats) -> Floats:
        parts = np.array_split(radios, 1 + len(radios) // _AT_ONCE)
        return np.asarray(sum(_terms(part, cells).sum(axis=1) for part in parts))

    def _errors(self, sums: Floats) -> Floats:
        """The offset is marginalised out of the Fisher information by its Schur complement."""
        count, x, y, xx, xy, yy = sums
        count = count + _OFFSET_READINGS
        xx = xx - x * x / count + self._prior[0, 0]
        xy = xy - x * y / count + self._prior[0, 1]
        yy = yy - y * y / count + self._prior[1, 1]
        return np.asarray(_MEAN_OF_RMS * np.sqrt((xx + yy) / (xx * yy - xy * xy)))

    @cached_property
    def _prior(self) -> Floats:
        """The Fisher information of the prior, taken as a Gaussian fitted to the floor's cells."""
        centred = self.cells - self.cells.mean(axis=0)
        return np.linalg.inv(centred.T @ centred / len(centred) + np.eye(2))


def _terms(radios: Floats, cells: Floats) -> Floats:
    """(6, radios, cells): weighted products of 1 and the two gradients of each one's RSSI."""
    dx, dy = (cells - radios[:, None]).transpose(2, 0, 1)
    squared = dx**2 + dy**2 + _HEIGHT**2
    slope = 10 * SelfCalibration.exponent[0] / np.log(10) / squared / _SHADOWING
    x, y, heard = slope * dx, slope * dy, 1 / (1 + (squared / RANGE**2) ** 2)
    return np.asarray(heard * np.array([np.ones_like(x), x, y, x * x, x * y, y * y]))
