"""The default method: a radio map."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from radiofix_estimator.arrays import Bools, Floats
from radiofix_estimator.methods.base import Expectation, Method, Settings
from radiofix_estimator.places import Places
from radiofix_estimator.posterior import Posterior
from radiofix_estimator.priors import Priors
from radiofix_estimator.scans import Scans


@dataclass(frozen=True, eq=False)
class Auto(Method):
    """The chance of hearing each transmitter in each cell, and its level when heard."""

    cells: Places
    chance: Floats  # (transmitters, cells)
    level: Floats  # (transmitters, cells) dBm

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:  # noqa: ARG003
        cells, cell = Places.named(survey.xy.round(), survey.floor, survey.room).distinct()
        near = np.nan_to_num(np.exp(-cdist(cells.xy, cells.xy) / 1.5))
        near *= cells.floor[:, None] == cells.floor
        np.fill_diagonal(near, 1)
        heard, total = np.zeros((2, len(survey.transmitters), len(cells)))
        np.add.at(heard, (survey.columns, cell[survey.rows]), 1)
        np.add.at(total, (survey.columns, cell[survey.rows]), survey.levels)
        heard = heard @ near
        chance = np.clip(heard / (np.bincount(cell) @ near), 0.01, 0.9)
        level = (total @ near - 0.9) / (heard + 0.01)
        return cls(cells, chance.astype(np.float32), level.astype(np.float32))

    def weigh(self, scans: Scans, muted: Bools, priors: Priors) -> Posterior:
        silence = 0.4 * np.log1p(-self.chance) * ~muted[:, None]
        scores = np.tile(silence.sum(axis=0), (len(scans), 1))
        for row in np.flatnonzero(scans.counts):
            part = slice(scans.starts[row], scans.starts[row + 1])
            heard = scans.columns[part]
            misfit = scans.levels[part, None].astype(np.float32) - self.level[heard]
            misfit -= misfit.sum(axis=0) / (len(heard) + 1)
            fit = np.log(self.chance[heard]) - 2.5 * np.log1p(misfit**2 / 64) - silence[heard]
            scores[row] = (scores[row] + fit.sum(axis=0)) / np.sqrt(len(heard))
        return Posterior.of(self.cells, scores, priors, "median")

    def expect(self, places: Places) -> Expectation:
        apart = np.nan_to_num(cdist(places.xy, self.cells.xy))
        cell = (apart + 1e3 * (places.room[:, None] != self.cells.room)).argmin(axis=1)
        return Expectation(self.chance.T[cell], self.level.T[cell])
