"""The likelihood of a scan in each room. docs/internals/room-model.md has the equation."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from radiofix_estimator.constants import RoomParameters
from radiofix_estimator.core import Bools, Floats, Ints, Scans
from radiofix_estimator.core.sparse import sum_by_scan, to_matrix
from radiofix_estimator.methods.auto.rooms.fingerprints import RoomFingerprints
from radiofix_estimator.methods.base import Prediction

_OFFSETS = np.arange(-40, 22, 2, dtype=np.float32)  # dB, at which silence is tabulated


class _Scores(NamedTuple):
    """For the components of each scan's rooms."""

    total: Floats  # (scans, rooms, components): the log of prior times likelihood
    offset: Floats  # likewise: the device's RSSI offset in dB, were it there
    readings: Floats  # (readings, rooms, components): each one's log likelihood, tempered


@dataclass(frozen=True, eq=False)
class RoomLikelihood:
    """Scores scans against fingerprints. RSSI is in dB above the sensitivity throughout."""

    fingerprints: RoomFingerprints
    params: RoomParameters

    def approximate(self, scans: Scans, offline: Bools) -> Floats:
        """(scans, all rooms), by matrix products: Gaussian noise about each room's mean."""
        p, (probability, rssi, constant) = self.params, self._room_tables
        heard, count = to_matrix(scans, fast=True), scans.counts.astype(np.float32)[:, None]
        levels = to_matrix(scans, (scans.levels - self.fingerprints.sensitivity), fast=True)
        residual = levels.sum(axis=1)[:, None] - heard @ rssi
        fit = (levels @ rssi + residual**2 / (2 * np.maximum(count, 1))) / p.noise**2
        silence = self._audible - probability[offline].sum(axis=0)
        return np.asarray((fit + heard @ constant - silence) * self._weights(count)[0])

    def log_likelihood(self, scans: Scans, offline: Bools, rooms: Ints) -> Floats:
        """In each scan's `rooms`, as (scans, k). It includes the room's own prior."""
        total = self._scores(scans, offline, rooms).total
        top = total.max(axis=2)
        return np.asarray(top + np.log(np.exp(total - top[..., None]).sum(axis=2)))

    def terms(self, scan: Scans, rooms: Ints) -> tuple[Floats, Floats]:
        """One scan's `log_likelihood` as (rooms, transmitters), and its RSSI offset in each room.

        Components count by their posterior weight. The priors are divided among those heard.
        """
        scores = self._scores(scan, np.zeros(len(scan.transmitters), np.bool_), rooms[None])
        total, offset = logsumexp(scores.total[0], axis=1), scores.offset[0]
        share = np.exp(scores.total[0] - total[:, None])
        each = self._log_silence(self._detection[:, rooms], self._rssi[:, rooms] + offset)
        each *= self._weights(scan.counts)[1]
        each[scan.columns] = scores.readings
        terms = (each * share).sum(axis=2).T
        sharing = scan.columns if len(scan.columns) else np.arange(len(scan.transmitters))
        terms[:, sharing] += (total - terms.sum(axis=1))[:, None] / len(sharing)
        return terms, (offset * share).sum(axis=1)

    def predict(self, rooms: Ints) -> Prediction:
        """What the surveyor's device heard in each of a row of rooms, on average."""
        probability, rssi, _ = self._room_tables
        return Prediction(probability.T[rooms], rssi.T[rooms] + self.fingerprints.sensitivity)

    def _scores(self, scans: Scans, offline: Bools, rooms: Ints) -> _Scores:
        p, by_scan = self.params, sum_by_scan(scans)
        shape = *rooms.shape, self._rssi.shape[2]

        def summed(values: Floats) -> Floats:
            return np.asarray(by_scan @ values.reshape(-1, shape[1] * shape[2])).reshape(shape)

        at = scans.columns[:, None], rooms[scans.rows]
        rssi, detection = self._rssi[at], self._detection[at]
        levels = (scans.levels - self.fingerprints.sensitivity).astype(np.float32)[:, None, None]
        of_rssi, of_detection = self._weights(scans.counts.astype(np.float32)[:, None, None])
        near = self.fingerprints.median - self.fingerprints.sensitivity + p.near
        precision = 1 / np.square(p.noise + p.near_noise * np.maximum(rssi - near, 0))

        # The offset is the weighted mean of the residuals and of its own wide prior.
        prior = 1 / (of_rssi * p.offset_sigma**2)
        offset = summed(precision * (levels - rssi)) + prior * p.offset_mean
        offset = np.clip(offset / (summed(precision) + prior), _OFFSETS[0], _OFFSETS[-1])
        rssi += offset[scans.rows]

        dof = p.degrees_of_freedom
        readings = np.log(precision) / 2
        readings -= (dof + 1) / 2 * np.log(1 + np.square(levels - rssi) * precision / dof)
        readings *= of_rssi[scans.rows]
        readings += of_detection[scans.rows] * np.log(np.maximum(detection, p.min_detection))
        # The table counts all that are online as silent, so those that were heard are taken back.
        detection[offline[scans.columns]] = 0
        silent = self._all_silent(offline, rooms, offset)
        silent -= summed(self._log_silence(detection, rssi))
        priors = self._log_offset_prior(offset) + self._log_weight[rooms]
        return _Scores(summed(readings) + of_detection * silent + priors, offset, readings)

    def _log_offset_prior(self, offset: Floats) -> Floats:
        p = self.params
        alike = np.exp(-0.5 * (offset / p.alike_sigma) ** 2) / p.alike_sigma
        other = np.exp(-0.5 * ((offset - p.offset_mean) / p.offset_sigma) ** 2) / p.offset_sigma
        return np.asarray(np.log(p.alike * alike + (1 - p.alike) * other))

    def _weights(self, count: Floats | Ints) -> tuple[Floats, Floats]:
        """Of the RSSI terms and of the detection terms, in scans of `count` readings."""
        excess = np.maximum(count / self.params.independent, 1)
        return excess**-self.params.tempering_exponent, excess**-self.params.detection_exponent

    def _strong_enough(self, rssi: Floats) -> Floats:
        """The probability that a reading expected at this RSSI is not too faint to be heard."""
        return np.asarray(0.5 + 0.5 * np.tanh(rssi / (2 * self.params.fade)))

    def _log_silence(self, detection: Floats, rssi: Floats) -> Floats:
        return np.asarray(np.log(1 - detection * self._strong_enough(rssi)))

    def _all_silent(self, offline: Bools, rooms: Ints, offset: Floats) -> Floats:
        """The log probability of hearing none of the transmitters that are online."""
        table = self._silence - self._silence_of(offline) if offline.any() else self._silence
        position = (offset - _OFFSETS[0]) / (_OFFSETS[1] - _OFFSETS[0])
        low = np.minimum(position.astype(np.int64), len(_OFFSETS) - 2)
        at = rooms[..., None], np.arange(offset.shape[2])
        below, above = table[low, *at], table[low + 1, *at]
        return np.asarray(below + (position - low) * (above - below))

    def _silence_of(self, transmitters: Bools | slice) -> Floats:
        """(offsets, rooms, components): the log probability of hearing none of these."""
        detection, size = self._detection[transmitters], self._log_weight.size
        audible = np.flatnonzero(detection)
        detection, rssi = detection.take(audible), self._rssi[transmitters].take(audible)
        component = audible % size
        sums = [
            np.bincount(component, self._log_silence(detection, rssi + offset), size)
            for offset in _OFFSETS
        ]
        return np.array(sums, np.float32).reshape(-1, *self._log_weight.shape)

    @cached_property
    def _silence(self) -> Floats:
        return self._silence_of(slice(None))

    @cached_property
    def _rssi(self) -> Floats:
        return self.fingerprints.rssi.astype(np.float32) - self.fingerprints.sensitivity

    @cached_property
    def _detection(self) -> Floats:
        """The probability of hearing a reading that is strong enough."""
        surveyed = self.fingerprints.detection_probability.astype(np.float32)
        strong = np.maximum(self._strong_enough(self._rssi), self.params.min_detection)
        return np.asarray(self.params.max_detection * np.minimum(surveyed / strong, 1))

    @cached_property
    def _log_weight(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.fingerprints.weight), np.float32)

    @cached_property
    def _room_tables(self) -> tuple[Floats, Floats, Floats]:
        """(transmitters, rooms): detection probability, mean RSSI, and the rest of a Gaussian."""
        p, weight = self.params, self.fingerprints.weight.astype(np.float32)
        heard = self.fingerprints.detection_probability * (weight / weight.sum(axis=1)[:, None])
        probability = heard.sum(axis=2)
        rssi = np.vecdot(heard, self._rssi) / np.where(probability > 0, probability, 1)
        constant = np.log(np.maximum(probability, p.min_detection)) - (rssi / p.noise) ** 2 / 2
        return probability, rssi, constant

    @cached_property
    def _audible(self) -> Floats:
        return np.asarray(self._room_tables[0].sum(axis=0))
