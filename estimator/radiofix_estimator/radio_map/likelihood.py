"""The radio map, and the likelihood of a scan under it. docs/model.md has the equation."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.core import Bools, Floats, Ints, Scans
from radiofix_estimator.core.sparse import flat_indices, sum_by_scan, to_matrix
from radiofix_estimator.radio_map import gaussian_process
from radiofix_estimator.radio_map.cells import Cells

_PROBABILITY_RANGE = 0.003, 0.9  # no transmitter is ever certain to be heard, or not to be
_ORIGIN = -80.0  # dBm; RSSI is centred on this, so that its square keeps its precision in float32


@dataclass(frozen=True)
class Likelihood:
    """The constants of the likelihood. `count` is n, the number of transmitters in a scan."""

    noise: float = 4.5  # dB, the scale of an RSSI residual
    degrees_of_freedom: float = 6.0  # of Student's t, whose tails tolerate a moved transmitter
    detection_weight: float = 0.7  # of the detection terms, relative to the RSSI terms
    tempering_exponent: float = 0.6  # residuals are correlated, so the sum is divided by n to this
    offset_pseudo_count: float = 3.0  # the offset's zero-mean prior is worth this / n readings
    offset_threshold: float = 2.5  # standard errors; a smaller offset is shrunk, as it may be noise

    def student_t_nll(self, residuals: Floats) -> Floats:
        """Negative log likelihood, up to a constant, of residuals in units of `noise`."""
        dof = self.degrees_of_freedom
        return (dof + 1) / 2 * np.log(1 + residuals**2 / dof)

    def offset_prior(self, count: Floats) -> Floats:
        """The weight of the prior, in readings. Few readings cannot tell an offset from a place."""
        return self.offset_pseudo_count / np.maximum(count, 1)

    def tempering(self, count: Floats) -> Floats:
        """The divisor of a scan's log likelihood."""
        return np.maximum(count, 1) ** self.tempering_exponent


@dataclass(frozen=True, eq=False)
class RadioMap:
    """For each transmitter and cell, the probability of detection and the mean RSSI if detected."""

    detection_probability: Floats  # (transmitters, cells), float16
    rssi: Floats  # (transmitters, cells) dBm, float16
    likelihood: Likelihood = field(default_factory=Likelihood)

    @classmethod
    def fit(cls, cells: Cells, distances: Floats) -> Self:
        """Smooth the cells' readings, given the metres between them as (cells, cells)."""
        probability, rssi = gaussian_process.smooth(cells, distances)
        probability = np.clip(probability, *_PROBABILITY_RANGE)
        return cls(probability.astype(np.float16), rssi.astype(np.float16))

    def approximate_log_likelihood(self, scans: Scans, offline: Bools) -> Floats:
        """(scans, cells). With Gaussian noise for Student's t, it is three matrix products."""
        heard = to_matrix(scans, fast=True)
        rssi = to_matrix(scans, self._standardised(scans.levels), fast=True)
        count = scans.counts.astype(np.float32)[:, None]
        scores = heard @ self._rssi
        scores -= rssi.sum(axis=1)[:, None]
        scores *= scores
        scores /= 2 * (count + self.likelihood.offset_prior(count))
        scores += rssi @ self._rssi
        scores += heard @ self._detection_term
        scores -= (count + 1) * self._detection_normaliser(offline)
        scores /= self.likelihood.tempering(count)
        return np.asarray(scores)

    def log_likelihood(self, scans: Scans, offline: Bools, cells: Ints) -> tuple[Floats, Floats]:
        """In each scan's `cells`, (scans, k): its log likelihood, and its mean residual in dB."""
        by_scan, count = sum_by_scan(scans), scans.counts.astype(np.float32)[:, None]
        terms, penalty, _, residual_sum = self._reading_terms(scans, cells, by_scan)
        scores = by_scan @ terms
        scores -= (count + 1) * self._detection_normaliser(offline)[cells] + penalty
        mean_residual = residual_sum * self.likelihood.noise / np.maximum(count, 1)
        return scores / self.likelihood.tempering(count), mean_residual

    def log_likelihood_terms(self, scan: Scans, cells: Ints) -> tuple[Floats, Floats]:
        """One scan's `log_likelihood` as (cells, transmitters), and its RSSI offset in dB.

        The detection normaliser is divided among all transmitters in proportion to their
        probabilities, and the prior on the offset evenly among those that were heard.
        """
        count = scan.counts.astype(np.float32)
        heard, penalty, offset, _ = self._reading_terms(scan, cells[None], sum_by_scan(scan))
        normaliser = self._detection_normaliser(np.zeros(len(self.rssi), np.bool_))[cells]
        terms = -(count + 1) * normaliser * self._probability[:, cells] / self._audible[cells]
        terms[scan.columns] += heard - penalty / np.maximum(count, 1)
        return terms.T / self.likelihood.tempering(count), offset[0] * self.likelihood.noise

    def _reading_terms(self, scans: Scans, cells: Ints, by_scan: csr_array) -> tuple[Floats, ...]:
        """The log likelihood of each reading, as (readings, k), with the RSSI offset removed.

        Then, as (scans, k): the offset's negative log prior, the offset and the summed residual.
        """
        model, at = self.likelihood, flat_indices(scans, cells, self.rssi.shape[1])
        count = scans.counts.astype(np.float32)[:, None]
        rssi = self._standardised(scans.levels).astype(np.float32)
        residuals = rssi[:, None] - self._rssi.take(at)
        residual_sum = by_scan @ residuals
        offset = residual_sum / (count + model.offset_prior(count))
        offset *= offset**2 / (offset**2 + model.offset_threshold**2 / np.maximum(count, 1))
        residuals -= offset[scans.rows]
        detection = model.detection_weight * np.log(self._probability.take(at))
        penalty = model.offset_prior(count) * model.student_t_nll(offset)
        return detection - model.student_t_nll(residuals), penalty, offset, residual_sum

    def _detection_normaliser(self, offline: Bools) -> Floats:
        """(cells,). Conditions on n: where many are audible, hearing any given one says less."""
        audible = self._audible - self._probability[offline].sum(axis=0)
        return np.asarray(self.likelihood.detection_weight * np.log1p(audible))

    def _standardised(self, rssi: Floats) -> Floats:
        return (rssi - _ORIGIN) / self.likelihood.noise

    @cached_property
    def _probability(self) -> Floats:
        return self.detection_probability.astype(np.float32)

    @cached_property
    def _audible(self) -> Floats:
        return np.asarray(self._probability.sum(axis=0))

    @cached_property
    def _rssi(self) -> Floats:
        return self._standardised(self.rssi.astype(np.float32))

    @cached_property
    def _detection_term(self) -> Floats:
        """The part of a reading's approximate log likelihood that does not depend on its RSSI."""
        return self.likelihood.detection_weight * np.log(self._probability) - self._rssi**2 / 2
