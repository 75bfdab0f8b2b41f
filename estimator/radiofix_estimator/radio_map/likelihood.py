"""The radio map, and the likelihood of a scan under it. docs/model.md has the equation.

Scans here are over radios. A reading's weight is its radio's, scaled to a mean of 1 in its scan.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.constants import Likelihood
from radiofix_estimator.core import Bools, Floats, Ints, Scans
from radiofix_estimator.core.sparse import sum_by_scan, to_matrix
from radiofix_estimator.radio_map.blocks import Blocks


@dataclass(frozen=True, eq=False)
class RadioMap:
    """For each radio and cell, the probability of detection and the mean RSSI if detected."""

    blocks: Blocks
    detection_probability: Floats  # a table of `blocks`, float16
    rssi: Floats  # likewise, in dBm
    faint_rssi: float  # dBm, of a radio in a block that has no row for it
    variance: Floats  # (cells,): of the RSSI, from 0 where it is certain to 1 far from the survey
    weight: Floats  # (radios,)
    likelihood: Likelihood

    def predict(self, cells: Ints) -> tuple[Floats, Floats]:
        """The probability of detection and the RSSI in dBm, as (cells, radios)."""
        rssi = self.blocks.column(self._rssi, cells) * self.likelihood.noise + self.faint_rssi
        return self.blocks.column(self._probability, cells), rssi

    def at(self, radios: Ints, cells: Ints) -> tuple[Floats, Floats]:
        """The same for pairs of a radio and a cell."""
        block, within = np.divmod(cells, self.blocks.size)
        at = self.blocks.rows[radios, block], within
        return self._probability[at], self._rssi[at] * self.likelihood.noise + self.faint_rssi

    def summed_squares(self, weight: Floats) -> Floats:
        """(cells,): the sum of the squared probabilities, with a weight for each radio."""
        return self.blocks.totals(self._probability**2, weight)

    def by_block(self, scans: Scans, offline: Bools) -> Floats:
        """(scans, blocks): `by_cell` for each block's average cell."""
        weight, rssi = self._readings(scans)
        heard, levels = (to_matrix(scans, each, fast=True) for each in (weight, weight * rssi))
        sums = [heard @ table for table in self._block_tables] + [levels @ self._block_tables[0]]
        normaliser, variance = (
            each.reshape(self.blocks.count, -1).mean(axis=1)
            for each in (self._normaliser(offline), self._variance)
        )
        return self._gaussian(scans, sums, normaliser, variance)

    def by_cell(self, scans: Scans, offline: Bools, cells: Ints) -> Floats:
        """`log_likelihood` with Gaussian noise for Student's t, which makes it matrix products.

        Each scan's `cells` are whole blocks.
        """
        blocks, (weight, rssi) = (
            cells[:, :: self.blocks.size] // self.blocks.size,
            self._readings(scans),
        )
        count = blocks.shape[1]
        rows = self.blocks.rows[scans.columns, blocks.T[:, scans.rows]].ravel()
        starts = np.append(0, scans.starts[1:] + len(weight) * np.arange(count)[:, None])
        heard, levels = (
            csr_array((np.tile(each, count), rows, starts), (blocks.size, len(self._rssi)))
            for each in (weight, weight * rssi)
        )
        products = [heard @ table for table in self._cell_tables] + [levels @ self._rssi]
        sums = (np.hstack(each.reshape(count, len(scans), -1)) for each in products)
        return self._gaussian(scans, sums, self._normaliser(offline)[cells], self._variance[cells])

    def log_likelihood(
        self, scans: Scans, offline: Bools, cells: Ints, entries: Ints
    ) -> tuple[Floats, Floats]:
        """In each scan's `cells`, (scans, k): its log likelihood, and its mean residual in dB."""
        count, by_scan = _counts(scans), sum_by_scan(scans, self._readings(scans)[0])
        terms, shared, _, residual_sum = self._reading_terms(scans, cells, entries, by_scan)
        scores = by_scan @ terms + shared - (count + 1) * self._normaliser(offline)[cells]
        return scores / self._tempering(count), residual_sum * self.likelihood.noise / count

    def log_likelihood_terms(self, scan: Scans, cells: Ints) -> tuple[Floats, Floats]:
        """One scan's `log_likelihood` as (cells, radios), and its RSSI offset in dB.

        The detection normaliser is divided among all radios in proportion to their probabilities,
        and what belongs to no one reading evenly among those that were heard.
        """
        count, (weight, _) = _counts(scan), self._readings(scan)
        entries = self.blocks.entries(scan, cells[None])
        heard, shared, offset, _ = self._reading_terms(
            scan, cells[None], entries, sum_by_scan(scan, weight)
        )
        share = self.blocks.column(self._probability, cells).T
        normaliser = self._normaliser(np.zeros(len(share), np.bool_))[cells]
        terms = -(count + 1) * normaliser * share / share.sum(axis=0)
        terms[scan.columns] += weight[:, None] * heard + shared / count
        return terms.T / self._tempering(count), offset[0] * self.likelihood.noise

    def _reading_terms(
        self, scans: Scans, cells: Ints, entries: Ints, by_scan: csr_array
    ) -> tuple[Floats, ...]:
        """The log likelihood of each reading, as (readings, k), with the RSSI offset removed.

        Then, as (scans, k): the terms of the whole scan, its offset and its summed residual.
        """
        model, count, variance = self.likelihood, _counts(scans), self._variance[cells]
        residuals = self._readings(scans)[1][:, None] - self._rssi.take(entries)
        residual_sum = by_scan @ residuals
        offset_prior = model.offset_pseudo_count / count
        offset = residual_sum / (count + offset_prior)
        offset *= offset**2 / (offset**2 + model.offset_threshold**2 / count + 1e-9)
        residuals -= offset[scans.rows]
        terms = self._detection.take(entries) - self._student_t(residuals**2 / variance[scans.rows])
        shared = -offset_prior * self._student_t(offset**2) - count / 2 * np.log(variance)
        return terms, shared, offset, residual_sum

    def _gaussian(
        self,
        scans: Scans,
        sums: Iterable[Floats],
        normaliser: Floats,
        variance: Floats,
    ) -> Floats:
        """From each scan's weighted sums of μ, μ², log p and x μ."""
        means, squares, detection, products = sums
        count, (weight, rssi) = _counts(scans), self._readings(scans)
        own, own_squares = (
            scans.sums(weight * rssi**n).astype(np.float32)[:, None] for n in (1, 2)
        )
        scores = (own - means) ** 2 / (count + self.likelihood.offset_pseudo_count / count)
        scores += 2 * products - squares - own_squares
        scores /= 2 * variance
        scores += detection - (count + 1) * normaliser - count / 2 * np.log(variance)
        return np.asarray(scores / self._tempering(count))

    def _readings(self, scans: Scans) -> tuple[Floats, Floats]:
        """Each reading's weight, and its RSSI above the faintest in units of `noise`."""
        weight = self.weight[scans.columns]
        weight = weight * scans.counts[scans.rows] / scans.sums(weight)[scans.rows]
        rssi = (scans.levels - self.faint_rssi) / self.likelihood.noise
        return weight.astype(np.float32), rssi.astype(np.float32)

    def _student_t(self, squares: Floats) -> Floats:
        """Negative log density, up to a constant, of squared residuals in units of their scale."""
        dof = self.likelihood.degrees_of_freedom
        return (dof + 1) / 2 * np.log(1 + squares / dof)

    def _tempering(self, count: Floats) -> Floats:
        return count**self.likelihood.tempering_exponent

    def _normaliser(self, offline: Bools) -> Floats:
        """(cells,). Conditions on n: where many are audible, hearing any given one says less."""
        return self._log_audible(~offline) if offline.any() else self._usual_normaliser

    def _log_audible(self, radios: Bools) -> Floats:
        audible = self.blocks.totals(self._probability, radios)
        return np.asarray(self.likelihood.detection_weight * np.log1p(audible))

    @cached_property
    def _usual_normaliser(self) -> Floats:
        return self._log_audible(np.ones(self.blocks.radios, np.bool_))

    @cached_property
    def _variance(self) -> Floats:
        """(cells,): of a residual, in units of `noise`²."""
        return 1 + self.likelihood.uncertainty * self.variance.astype(np.float32)

    @cached_property
    def _probability(self) -> Floats:
        return self.blocks.padded(self.detection_probability, 0)

    @cached_property
    def _detection(self) -> Floats:
        return self._log_detection(self._probability)

    def _log_detection(self, probability: Floats) -> Floats:
        model = self.likelihood
        return model.detection_weight * np.log(np.maximum(probability, model.min_probability))

    @cached_property
    def _rssi(self) -> Floats:
        rssi = self.blocks.padded(self.rssi, self.faint_rssi)
        return (rssi - self.faint_rssi) / self.likelihood.noise

    @cached_property
    def _cell_tables(self) -> tuple[Floats, Floats, Floats]:
        return self._rssi, self._rssi**2, self._detection

    @cached_property
    def _block_tables(self) -> tuple[Floats, Floats, Floats]:
        """The same as (radios, blocks), for the part of each block that hears the radio."""
        probability = self._probability
        total = probability.sum(axis=1) + 1e-9
        rssi = np.vecdot(probability, self._rssi) / total
        detection = self._log_detection(np.vecdot(probability, probability) / total)
        return rssi[self.blocks.rows], (rssi**2)[self.blocks.rows], detection[self.blocks.rows]


def _counts(scans: Scans) -> Floats:
    """n, the number of radios in each scan and at least 1, as (scans, 1)."""
    return np.maximum(scans.counts, 1).astype(np.float32)[:, None]
