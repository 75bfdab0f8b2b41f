"""The radio map: in each cell, the chance of hearing each transmitter and its level when heard."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from radiofix_estimator.arrays import Bools, Floats, Ints
from radiofix_estimator.methods.auto import kriging
from radiofix_estimator.methods.auto.batch import by_reading, by_transmitter, entries
from radiofix_estimator.methods.auto.cells import Cells
from radiofix_estimator.scans import Scans

_LEAST_CHANCE, _MOST_CHANCE = 0.003, 0.9  # nothing is ever sure to be heard, or not to be
_NOISE = 4.5  # dB, the scale of a level about the map's
_FREEDOM = 4  # of Student's t, whose tails forgive a transmitter that has moved
_GAIN_SPREAD = 7.0  # dB by which devices read high or low
_HEARING = 0.7  # what hearing a transmitter counts for, beside its level
_SILENCE = 0.17  # what missing one counts for: scans are often cut short
_SHARED = 0.6  # errors are shared, so evidence is divided by the number heard to this power
_TWIN_WIDTH = 0.03  # transmitters whose correlation is within about this of 1 are one radio
_ZERO = -80.0  # dBm; levels are kept about this, so that their squares fit 32 bits
_GAIN_PULL = 1.0
_SHORT_GAIN = 0.5


@dataclass(frozen=True, eq=False)
class RadioMap:
    """Scores cells by the log likelihood of a scan, whatever the device's gain."""

    chance: Floats  # (transmitters, cells), 16 bits
    level: Floats  # (transmitters, cells) dBm, 16 bits
    voice: Floats  # (transmitters,): 1/n for each of the n ids that one radio sends

    @classmethod
    def fit(cls, cells: Cells, apart: Floats, strength: Floats) -> Self:
        """Smooth the cells' readings over the metres between them."""
        chance, level = kriging.smooth(cells, apart)
        chance = np.clip(chance, _LEAST_CHANCE, _MOST_CHANCE)
        return cls(chance.astype(np.float16), level.astype(np.float16), _voices(strength))

    def rough_scores(self, scans: Scans, muted: Bools) -> Floats:
        """Every cell's score as (scans, cells). Gaussian noise makes it three matrix products."""
        voice, levels = self.voice[scans.columns], scans.levels - _ZERO
        heard, loud = by_transmitter(scans, voice), by_transmitter(scans, voice * levels)
        count = heard.sum(axis=1)[:, None]
        scores = heard @ self._level
        scores -= loud.sum(axis=1)[:, None]
        scores *= scores
        scores /= 2 * (count + _SHORT_GAIN) * _NOISE**2
        scores += (loud / _NOISE**2) @ self._level
        scores += heard @ self._if_heard
        scores += self._all_silent(muted)
        scores /= _sharing(count)
        return np.asarray(scores)

    def scores(self, scans: Scans, muted: Bools, shortlist: Ints) -> tuple[Floats, Floats]:
        """The score of each scan's shortlisted cells, and the device's gain in dB if it is there."""
        at = entries(scans, shortlist, self.level.shape[1])
        total = by_reading(scans, self.voice[scans.columns])
        count = total.sum(axis=1)[:, None]
        misfit = (scans.levels - _ZERO).astype(np.float32)[:, None] - self._level.take(at)
        gain = total @ misfit / (count + _SHORT_GAIN)
        misfit -= gain[scans.rows]
        chance = self._chance.take(at)
        each = _HEARING * np.log(chance) - _surprise(misfit / _NOISE)
        each -= _SILENCE * np.log1p(-chance) * ~muted[scans.columns, None]
        scores = total @ each + self._all_silent(muted)[shortlist]
        scores -= _GAIN_PULL * np.log1p((gain / _GAIN_SPREAD) ** 2)
        return scores / _sharing(count), gain

    def _all_silent(self, muted: Bools) -> Floats:
        """The score of hearing nothing, for each cell."""
        if not muted.any():
            return self._silent
        return np.asarray(self._silent - _SILENCE * self.voice[muted] @ np.log1p(-self._chance[muted]))

    @cached_property
    def _chance(self) -> Floats:
        return self.chance.astype(np.float32)

    @cached_property
    def _level(self) -> Floats:
        return self.level.astype(np.float32) - _ZERO

    @cached_property
    def _silent(self) -> Floats:
        return _SILENCE * self.voice @ np.log1p(-self._chance)

    @cached_property
    def _if_heard(self) -> Floats:
        """The part of a reading's rough score that does not depend on its level."""
        odds = _HEARING * np.log(self._chance) - _SILENCE * np.log1p(-self._chance)
        return odds - (self._level / _NOISE) ** 2 / 2


def _surprise(deviations: Floats) -> Floats:
    return (_FREEDOM + 1) / 2 * np.log1p(deviations**2 / _FREEDOM)


def _sharing(count: Floats) -> Floats:
    return np.maximum(count, 1) ** _SHARED


def _voices(strength: Floats) -> Floats:
    profile = strength - strength.mean(axis=1, keepdims=True)
    profile /= np.linalg.norm(profile, axis=1, keepdims=True) + 1e-6
    twins = np.exp((profile @ profile.T - 1) / _TWIN_WIDTH).sum(axis=1)
    return np.asarray(1 / np.maximum(twins, 1))
