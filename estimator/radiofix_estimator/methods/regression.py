"""What `mlp`, `svr` and other regressors share: a function from RSSI straight to coordinates."""

from abc import abstractmethod
from dataclasses import dataclass, field

import numpy as np

from radiofix_estimator.core import Bools, Floats, Places, Posterior, Priors, Scans
from radiofix_estimator.core.sparse import unheard_offline
from radiofix_estimator.methods.fingerprints import Fingerprints
from radiofix_estimator.methods.tuning import Tuned

MAX_EXAMPLES = 4000  # the time and memory of support vector training grow with their square
_MIN_SIGNAL_SCALE = 1.0  # dB; spares a survey of one point a division by zero


def examples_of(survey: Scans) -> Fingerprints:
    """The scans to train on: the survey's, thinned evenly if there are very many."""
    every = Fingerprints.of(survey)
    count = len(every.scans)
    rows = np.linspace(0, count - 1, min(count, MAX_EXAMPLES)).round().astype(np.int64)
    return Fingerprints(every.scans.take(rows), every.unheard)


def signal_scale(examples: Fingerprints) -> float:
    """The examples' root mean square distance from their mean, in dB."""
    features = examples.by_transmitter
    variance = features.power(2).mean(axis=1).sum() - (features.mean(axis=1) ** 2).sum()
    return float(np.sqrt(max(variance, _MIN_SIGNAL_SCALE**2)))


def targets_of(examples: Fingerprints) -> Floats:
    """For each example: x and y in standard units, then 1 for its floor and 0 for each other."""
    places = examples.places[examples.place]
    floors = np.eye(len(places.floors))[places.floor]
    return np.column_stack([standardised(places.xy, examples), floors])


def standardised(xy: Floats, examples: Fingerprints) -> Floats:
    """Metres in the standard units of these examples."""
    centre, scale = _frame(examples, Regression.min_scale)
    return (xy - centre) / scale


@dataclass(frozen=True, eq=False)
class Regression(Tuned):
    """The floor is the one with the highest output, and the room that of the closest example."""

    needs_xy = True

    examples: Fingerprints
    min_scale: float = field(default=1.0, kw_only=True)  # metres, of x and y; for one-point surveys

    @abstractmethod
    def predict(self, scans: Scans) -> Floats:
        """A row like those of `targets_of` for each scan."""

    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        outputs = self.predict(self._impute(scans, offline) if offline.any() else scans)
        centre, scale = _frame(self.examples, self.min_scale)
        xy, floor = centre + scale * outputs[:, :2], outputs[:, 2:].argmax(axis=1)
        known = self.examples.places
        distances = np.linalg.norm(xy[:, None] - known.xy, axis=2)
        closest = np.where(known.floor == floor[:, None], distances, np.inf).argmin(axis=1)
        return Posterior.at(Places(xy, floor, known.room[closest], known.floors, known.rooms))

    def _impute(self, scans: Scans, offline: Bools) -> Scans:
        """The function needs every input, so offline ones are taken from the nearest example."""
        nearest = self.examples.squared_distances(scans, offline).argmin(axis=1)
        borrowed = self.examples.scans.take(nearest).dense()
        rssi = np.where(unheard_offline(scans, offline).toarray(), borrowed, scans.dense())
        return Scans.from_dense(rssi, scans.transmitters)


def _frame(examples: Fingerprints, min_scale: float) -> tuple[Floats, float]:
    """The centre of the examples' places and their scale, in metres."""
    xy = examples.places.xy
    return xy.mean(axis=0), max(float(xy.std(axis=0).mean()), min_scale)
