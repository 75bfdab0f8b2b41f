"""Kernel ridge regression on how much a scan is like each cell's own scans."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats, Ints
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.radio_map.cells import Cells
from radiofix_estimator.radio_map.sparse import by_reading, entries

_POWER = 1.5  # on the level above the faintest, since strong signals say more about place
_MARGIN = 2.0  # dB by which the faintest lies below nearly every level of the survey
_UNIT = 30.0  # dB above the faintest that has strength 1
_DECAY = 2.0  # the kernel is exp(−decay × Sørensen distance)
_RIDGE = 0.05  # added to the kernel's diagonal, for the noise in a cell's scans
_TRACE = 1e-3  # of strength that all scans share, so that two silent ones are alike
_STEPS = 255  # the kernel between cells is stored in a byte


@dataclass(frozen=True, eq=False)
class Likeness:
    """Writes a scan as a weighted sum of cells. Near copies share a weight; they do not add up."""

    faintest: float  # dBm of strength zero
    strength: Floats  # (transmitters, cells): the mean over a cell's scans, 16 bits
    kernel: Ints  # (cells, cells), from 0 to _STEPS

    @classmethod
    def fit(cls, cells: Cells) -> Self:
        """Average each cell's scans, and compare every two cells."""
        faintest = float(np.percentile(cells.survey.levels, 0.1)) - _MARGIN
        strength = cells.total(_strength(cells.survey.levels - faintest)) / cells.scans
        totals = strength.sum(axis=0)
        kernel = np.empty((len(cells), len(cells)), np.uint8)
        for cell, own in enumerate(strength.T):
            heard = np.flatnonzero(own)
            overlap = np.minimum(own[heard, None], strength[heard, cell:]).sum(axis=0)
            steps = np.rint(_STEPS * _kernel(overlap, totals[cell] + totals[cell:]))
            kernel[cell, cell:] = kernel[cell:, cell] = steps
        return cls(faintest, strength.astype(np.float16), kernel)

    def distances(self) -> Floats:
        """The Sørensen distance between every two cells, from 0 to 1."""
        return np.log(_STEPS / self.kernel.astype(np.float32)) / _DECAY

    def weights(self, scans: Scans, offline: Bools, gain: Floats, shortlist: Ints) -> Floats:
        """The regression weight of each scan's shortlisted cells. Some are negative."""
        own = _strength(scans.levels - gain[scans.rows] - self.faintest)
        theirs = self._strength.take(entries(scans, shortlist, len(self.kernel)))
        total = by_reading(scans, np.ones(len(own)))
        overlap = total @ np.minimum(own[:, None], theirs)
        both = (total @ own)[:, None] + self._totals[shortlist]
        if offline.any():  # a offline transmitter that is silent is taken to agree with every cell
            excused = self._strength[offline].sum(axis=0)[shortlist]
            excused -= by_reading(scans, offline[scans.columns].astype(np.float32)) @ theirs
            overlap, both = overlap + excused, both + excused
        among = self.kernel.take((shortlist * len(self.kernel))[:, :, None] + shortlist[:, None])
        ridged = among + _STEPS * _RIDGE * np.eye(shortlist.shape[1])
        weights = np.linalg.solve(ridged, _STEPS * _kernel(overlap, both)[:, :, None])
        return weights[:, :, 0].astype(np.float32)

    @cached_property
    def _strength(self) -> Floats:
        return self.strength.astype(np.float32)

    @cached_property
    def _totals(self) -> Floats:
        return np.asarray(self._strength.sum(axis=0))


def _strength(above_faintest: Floats) -> Floats:
    return (np.maximum(above_faintest, 0).astype(np.float32) / _UNIT) ** _POWER


def _kernel(overlap: Floats, both: Floats) -> Floats:
    return np.exp(-_DECAY * (both - 2 * overlap) / (both + _TRACE))
