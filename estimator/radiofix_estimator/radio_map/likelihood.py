"""The radio map: in each cell, the chance of hearing each transmitter and its level when heard."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats, Ints
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.radio_map import gaussian_process as kriging
from radiofix_estimator.radio_map.cells import Cells
from radiofix_estimator.radio_map.sparse import by_reading, by_transmitter, entries

_LEAST_CHANCE, _MOST_CHANCE = 0.003, 0.9  # nothing is ever sure to be heard, or not to be
_NOISE = 4.5  # dB, the scale of a level about the map's
_FREEDOM = 6  # of Student's t, whose tails forgive a transmitter that has moved
_HEARING = 0.7  # what hearing a transmitter counts for, beside its level
_SHARED = 0.6  # errors are shared, so evidence is divided by the number heard to this power
_GAIN_DOUBT = 3.0  # over the number heard, the readings that say "no gain": few cannot tell it
_CHANCE_GAIN = 2.5  # standard errors; a smaller gain may be chance, and is mostly left in
_ZERO = -80.0  # dBm; levels are kept about this, so that their squares lose nothing in 32 bits


@dataclass(frozen=True, eq=False)
class RadioMap:
    """Scores cells by a scan's log likelihood, however high it reads and however much it hears."""

    chance: Floats  # (transmitters, cells), 16 bits
    level: Floats  # (transmitters, cells) dBm, 16 bits

    @classmethod
    def fit(cls, cells: Cells, apart: Floats) -> Self:
        """Smooth the cells' readings over the metres between them."""
        chance, level = kriging.smooth(cells, apart)
        chance = np.clip(chance, _LEAST_CHANCE, _MOST_CHANCE)
        return cls(chance.astype(np.float16), level.astype(np.float16))

    def rough_scores(self, scans: Scans, offline: Bools) -> Floats:
        """Every cell's score as (scans, cells). Gaussian noise makes it three matrix products."""
        heard = by_transmitter(scans, np.ones(len(scans.levels)))
        loud = by_transmitter(scans, (scans.levels - _ZERO) / _NOISE)
        count = scans.counts.astype(np.float32)[:, None]
        scores = heard @ self._level
        scores -= loud.sum(axis=1)[:, None]
        scores *= scores
        scores /= 2 * (count + _doubt(count))
        scores += loud @ self._level
        scores += heard @ self._if_heard
        scores -= (count + 1) * self._crowding(offline)
        scores /= _sharing(count)
        return np.asarray(scores)

    def scores(self, scans: Scans, offline: Bools, shortlist: Ints) -> tuple[Floats, Floats]:
        """The score of each scan's shortlisted cells, and the device's gain in dB in each."""
        at = entries(scans, shortlist, self.level.shape[1])
        total = by_reading(scans, np.ones(len(scans.levels)))
        count = scans.counts.astype(np.float32)[:, None]
        levels = ((scans.levels - _ZERO) / _NOISE).astype(np.float32)
        misfit = levels[:, None] - self._level.take(at)
        offset = total @ misfit
        gain = offset / (count + _doubt(count))
        gain *= gain**2 / (gain**2 + _CHANCE_GAIN**2 / np.maximum(count, 1))
        misfit -= gain[scans.rows]
        scores = total @ (_HEARING * np.log(self._chance.take(at)) - _surprise(misfit))
        scores -= (count + 1) * self._crowding(offline)[shortlist] + _doubt(count) * _surprise(gain)
        return scores / _sharing(count), offset * _NOISE / np.maximum(count, 1)

    def _crowding(self, offline: Bools) -> Floats:
        """What each reading costs in each cell: where more is audible, any one id says less."""
        audible = self._audible - self._chance[offline].sum(axis=0)
        return np.asarray(_HEARING * np.log1p(audible))

    @cached_property
    def _chance(self) -> Floats:
        return self.chance.astype(np.float32)

    @cached_property
    def _audible(self) -> Floats:
        return np.asarray(self._chance.sum(axis=0))

    @cached_property
    def _level(self) -> Floats:
        return (self.level.astype(np.float32) - _ZERO) / _NOISE

    @cached_property
    def _if_heard(self) -> Floats:
        """The part of a reading's rough score that does not depend on its level."""
        return _HEARING * np.log(self._chance) - self._level**2 / 2


def _surprise(deviations: Floats) -> Floats:
    return (_FREEDOM + 1) / 2 * np.log(1 + deviations**2 / _FREEDOM)


def _doubt(count: Floats) -> Floats:
    return _GAIN_DOUBT / np.maximum(count, 1)


def _sharing(count: Floats) -> Floats:
    return np.maximum(count, 1) ** _SHARED
