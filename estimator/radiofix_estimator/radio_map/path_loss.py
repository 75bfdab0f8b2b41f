"""The radio map's prior mean: a log-distance law for each radio, with its position in 3D.

A point is x and y in metres, and a storey. A law is a radio's point, its power at 10 m and its
path loss exponent. Weak signals go unheard, so a law is fitted to what was not heard too.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from radiofix_estimator.constants import Propagation
from radiofix_estimator.core import Floats, Ints
from radiofix_estimator.radio_map.cells import Cells

_STOREY = 3.5  # metres
_SENSITIVITY = -90.0  # dBm, of a usual device, where there is no survey to measure it
_DETECTION_RANGE = 0.002, 0.95  # the probability of hearing a radio, far from it and near
_ROUNDING = 0.05  # storeys², which rounds the corner of |Δstorey| so that it has a gradient
_NEIGHBOURS = 400  # cells that each law is fitted to, which keeps the cost linear
_GIVEN_SIGMA = 0.01  # metres and storeys, of a position that is given
_STEPS, _DAMPING = 12, 0.7  # of Fisher scoring
_MAX_STEP = np.array([6, 6, 0.4, 6, 0.5])  # of each number of a law
_EXPONENT_RANGE = 1.2, 6.0
_CENTROID_SCALE = 15.0  # dB for a tenfold weight, in the first guess at a position
_POWER, _EXPONENT = 3, 4  # columns of a law


@dataclass(frozen=True, eq=False)
class PathLoss:
    """Predicts each radio's detection and RSSI from distance and storeys alone."""

    laws: Floats  # (radios, 5); one that was neither heard nor placed has no power
    sensitivity: float  # dBm at which half the scans hear a radio
    max_probability: float  # of hearing even a strong one
    constants: Propagation

    @classmethod
    def fit(
        cls, cells: Cells, points: Floats, given: Mapping[int, Floats], constants: Propagation
    ) -> Self:
        """The likeliest laws, from `cells` at `points`, and the points `given` of some radios."""
        laws = np.zeros((len(cells.survey.transmitters), 5), np.float32)
        laws[:, _POWER], laws[:, _EXPONENT] = -1000, constants.exponent
        placed = np.array([*given], np.int64)
        laws[placed, :_POWER] = np.reshape([*given.values()], (-1, 3))
        laws[placed, _POWER] = constants.power
        if not cells.heard.nnz:
            return cls(laws, _SENSITIVITY, _DETECTION_RANGE[1], constants)
        heard, rssi = cells.heard.tocoo(), cells.rssi.data
        fraction = heard.data / cells.scans[heard.row]
        sensitivity = float(np.percentile(cells.survey.levels, constants.sensitivity_percentile))
        strong = fraction[rssi >= np.percentile(rssi, 70)].mean()
        law = cls(laws, sensitivity, min(float(strong), _DETECTION_RANGE[1]), constants)

        weight = np.sqrt(fraction) * 10 ** ((rssi - rssi.max()) / _CENTROID_SCALE)
        total = np.bincount(heard.col, weight, len(laws))
        found = np.setdiff1d(heard.col, placed)
        for axis, values in enumerate(points[heard.row].T):
            laws[found, axis] = np.bincount(heard.col, weight * values)[found] / total[found]
        audible = np.flatnonzero(total)
        laws[audible, _POWER] = 0
        loss = law._unbounded(laws[heard.col], points[heard.row, None])[0][:, 0]
        powers = np.bincount(heard.col, weight * (rssi - loss))
        laws[audible, _POWER] = powers[audible] / total[audible]
        return law._refined(cells, points, np.union1d(audible, placed), placed)

    @property
    def faint_rssi(self) -> float:
        """The RSSI in dBm of a radio that is heard though it is out of range."""
        return self.sensitivity - self.constants.softness

    def predict(self, radios: Ints, points: Floats) -> tuple[Floats, Floats]:
        """The probability of detection and the RSSI if detected, as (radios, points)."""
        detected, rssi = self._censored(self._unbounded(self.laws[radios], points)[0])
        return self.max_probability * detected, rssi

    def audible(self, points: Floats, probability: float) -> Ints:
        """The radios that may be heard this often in the box around some points."""
        nearest = np.clip(self.laws[:, None, :_POWER], points.min(axis=0), points.max(axis=0))
        return np.flatnonzero(
            self._censored(self._unbounded(self.laws, nearest)[0])[0] > probability
        )

    def _unbounded(self, laws: Floats, points: Floats) -> tuple[Floats, list[Floats]]:
        """RSSI by each law at (laws, m, 3) or (m, 3) points, and its derivative by each number."""
        rule, exponent = self.constants, laws[:, _EXPONENT, None]
        dx, dy, dz = (points[..., axis].astype(np.float32) - laws[:, [axis]] for axis in range(3))
        squared = dx**2 + dy**2 + (_STOREY * dz) ** 2 + rule.height**2
        decibels, between = 5 * np.log10(squared / 100), np.sqrt(dz**2 + _ROUNDING)
        rssi = laws[:, _POWER, None] - exponent * decibels - rule.floor_loss * between
        slope = exponent * float(10 / np.log(10)) / squared
        by_storey = (slope * _STOREY**2 + rule.floor_loss / between) * dz
        return rssi, [slope * dx, slope * dy, by_storey, np.ones_like(rssi), -decibels]

    def _censored(self, rssi: Floats) -> tuple[Floats, Floats]:
        """How far a signal is detectable, and its RSSI if heard, which levels off when faint."""
        above = (rssi - self.sensitivity) / self.constants.softness
        odds = np.exp(above.clip(-30, 30))
        return odds / (1 + odds), self.faint_rssi + self.constants.softness * np.log(1 + odds)

    def _refined(self, cells: Cells, points: Floats, radios: Ints, placed: Ints) -> Self:
        """Fisher scoring on these radios' laws, with Gaussian priors about where they start."""
        rule, laws, metres = self.constants, self.laws[radios], [1, 1, _STOREY]
        nearest = range(1, min(_NEIGHBOURS, len(cells)) + 1)
        near = KDTree(points * metres).query(laws[:, :_POWER] * metres, nearest)[1]
        pairs = near.ravel(), np.repeat(radios, len(nearest))
        fraction = cells.heard[pairs].reshape(near.shape) / cells.scans[near]
        observed, points = cells.rssi[pairs].reshape(near.shape), points[near].astype(np.float32)
        spread = rule.position_sigma, rule.position_sigma, rule.storey_sigma
        sigma = np.tile([*spread, rule.power_sigma, rule.exponent_sigma], (len(radios), 1))
        sigma[np.isin(radios, placed), :_POWER] = _GIVEN_SIGMA
        most_heard = np.argsort(-fraction.sum(axis=1), kind="stable")[: len(radios) // 3 + 3]
        prior, rssi_weight = laws.copy(), np.sqrt(fraction) / rule.shadowing**2
        for _ in range(_STEPS):
            prior[:, _POWER] = np.median(laws[most_heard, _POWER])
            unbounded, derivatives = self._unbounded(laws, points)
            detected, rssi = self._censored(unbounded)
            probability = self.max_probability * detected + _DETECTION_RANGE[0]
            slope = self.max_probability * detected * (1 - detected) / rule.softness
            weight = rule.detection_weight * slope / (probability * (1 - probability))
            score = rssi_weight * detected * (observed - rssi) + weight * (fraction - probability)
            information = rssi_weight * detected**2 + weight * slope
            jacobian = np.stack(derivatives, axis=1)
            matrix = (jacobian * information[:, None]) @ jacobian.mT + np.eye(5) / sigma[
                :, None
            ] ** 2
            gradient = np.matvec(jacobian, score) - (laws - prior) / sigma**2
            step = np.linalg.solve(matrix, gradient[..., None])[..., 0]
            laws += _DAMPING * step / np.abs(step / _MAX_STEP).max(axis=1, keepdims=True, initial=1)
            laws[:, _EXPONENT] = laws[:, _EXPONENT].clip(*_EXPONENT_RANGE)
        refined = self.laws.copy()
        refined[radios] = laws
        return replace(self, laws=refined)
