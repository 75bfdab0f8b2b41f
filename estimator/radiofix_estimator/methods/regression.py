"""What `mlp` and `svr` share: a function from levels straight to coordinates."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.posterior import Posterior
from radiofix_estimator.core.priors import Priors
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.methods.fingerprints import Fingerprints, excused
from radiofix_estimator.methods.tuning import Tuned

MAX_EXAMPLES = 4000  # the time and memory of support vector training grow with their square
_LEAST_SCALE = 1.0  # metres or dB; spares a survey of one point a division by zero


def examples_of(survey: Scans) -> Fingerprints:
    """The scans to train on: the survey's, thinned evenly if there are very many."""
    every = Fingerprints.of(survey)
    count = len(every.scans)
    rows = np.linspace(0, count - 1, min(count, MAX_EXAMPLES)).round().astype(np.int64)
    return Fingerprints(every.scans.take(rows), every.unheard)


def signal_scale(examples: Fingerprints) -> float:
    """The examples' root mean square distance from their mean, in dB."""
    heights = examples.by_transmitter
    variance = heights.power(2).mean(axis=1).sum() - (heights.mean(axis=1) ** 2).sum()
    return float(np.sqrt(max(variance, _LEAST_SCALE**2)))


def targets_of(examples: Fingerprints) -> Floats:
    """For each example: x and y in standard units, then 1 for its floor and 0 for each other."""
    places = examples.places[examples.place]
    centre, scale = _frame(examples)
    return np.column_stack([(places.xy - centre) / scale, np.eye(len(places.floors))[places.floor]])


@dataclass(frozen=True, eq=False)
class Regression(Tuned):
    """The floor is the one with the highest output, and the room that of the closest example."""

    needs_xy = True

    examples: Fingerprints

    @abstractmethod
    def predict(self, scans: Scans) -> Floats:
        """A row like those of `targets_of` for each scan."""

    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        outputs = self.predict(self._fill_in(scans, offline) if offline.any() else scans)
        centre, scale = _frame(self.examples)
        xy, floor = centre + scale * outputs[:, :2], outputs[:, 2:].argmax(axis=1)
        known = self.examples.places
        distances = np.linalg.norm(xy[:, None] - known.xy, axis=2)
        closest = np.where(known.floor == floor[:, None], distances, np.inf).argmin(axis=1)
        return Posterior.at(Places(xy, floor, known.room[closest], known.floors, known.rooms))

    def _fill_in(self, scans: Scans, offline: Bools) -> Scans:
        """The function needs every input, so offline ones are taken from the most alike example."""
        alike = self.examples.squared_distances(scans, offline).argmin(axis=1)
        borrowed = self.examples.scans.take(alike).dense()
        levels = np.where(excused(scans, offline).toarray(), borrowed, scans.dense())
        return Scans.from_dense(levels, scans.transmitters)


def _frame(examples: Fingerprints) -> tuple[Floats, float]:
    """The centre of the examples' places and their scale, in metres."""
    xy = examples.places.xy
    return xy.mean(axis=0), max(float(xy.std(axis=0).mean()), _LEAST_SCALE)
