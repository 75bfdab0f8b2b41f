"""The radio map, and a scan's likelihood under it. docs/internals/model.md has the equation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.constants import Likelihood
from radiofix_estimator.core import Bools, Floats, Ints, Scans
from radiofix_estimator.core.arrays import cached_by_mask
from radiofix_estimator.core.sparse import sum_by_scan
from radiofix_estimator.radio_map.blocks import Blocks


class Readings(NamedTuple):
    """Scans over a map's radios, in the units of its likelihood."""

    scans: Scans
    n: Floats  # (scans, 1): the number of radios heard, and at least 1
    tempering: Floats  # (scans, 1): the divisor of a log likelihood
    weight: Floats  # (readings,): the names heard, scaled to a mean of 1 in its scan
    rssi: Floats  # (readings,): above the faintest, in units of `noise`
    by_scan: csr_array  # (scans, readings): takes each scan's weighted sum
    normaliser: Floats  # (cells,): where many radios are audible, hearing any given one says less


@dataclass(frozen=True, eq=False)
class RadioMap:
    """For each radio and cell, the probability of detection and the mean RSSI if detected."""

    blocks: Blocks
    detection_probability: Floats  # a table of `blocks`, float16
    rssi: Floats  # likewise, in dBm
    faint_rssi: float  # dBm, of a radio in a block that has no row for it
    variance: Floats  # (cells,): of the RSSI, from 0 where it is certain to 1 far from the survey
    likelihood: Likelihood

    def at(self, radios: Ints, cells: Ints) -> tuple[Floats, Floats]:
        """The probability of detection and the RSSI in dBm, of radios and cells that broadcast."""
        block, within = np.divmod(cells, self.blocks.size)
        at = self.blocks.rows[radios, block], within
        return self.probability[at], self.level[at] * self.likelihood.noise + self.faint_rssi

    def readings(self, scans: Scans, names: Floats, offline: Bools) -> Readings:
        """Scans over the map's radios, with the number of names that each reading stands for."""
        count = np.maximum(scans.counts, 1, dtype=np.float32)
        weight = names * (count / np.maximum(scans.sums(names, np.float32), 1))[scans.rows]
        return Readings(
            scans,
            count[:, None],
            count[:, None] ** self.likelihood.tempering_exponent,
            weight,
            ((scans.levels - self.faint_rssi) / self.likelihood.noise).astype(np.float32),
            sum_by_scan(scans, weight),
            self._normaliser(~offline),
        )

    def log_likelihood(self, heard: Readings, cells: Ints, entries: Ints) -> tuple[Floats, Floats]:
        """In each scan's `cells`, (scans, k): its log likelihood, and its mean residual in dB."""
        terms, shared, _, residual = self._reading_terms(heard, cells, entries)
        scores = heard.by_scan @ terms + shared - (heard.n + 1) * heard.normaliser[cells]
        return scores / heard.tempering, residual * self.likelihood.noise

    def log_likelihood_terms(
        self, scan: Scans, names: Floats, cells: Ints
    ) -> tuple[Floats, Floats]:
        """One scan's `log_likelihood` as (cells, radios), and its RSSI offset in dB.

        The detection normaliser is divided among all radios in proportion to their probabilities,
        and what belongs to no one reading evenly among those that were heard.
        """
        heard = self.readings(scan, names, np.zeros(self.blocks.radios, np.bool_))
        own, shared, offset, _ = self._reading_terms(
            heard, cells[None], self.blocks.entries(scan, cells[None])
        )
        share, _ = self.at(np.arange(self.blocks.radios)[:, None], cells)
        terms = -(heard.n + 1) * heard.normaliser[cells] * share / (share.sum(axis=0) + 1e-9)
        terms[scan.columns] += heard.weight[:, None] * own + shared / heard.n
        return terms.T / heard.tempering, offset[0] * self.likelihood.noise

    def scatter(self, heard: Readings, entries: Ints) -> Floats:
        """(scans,) dB: the standard deviation of the residuals at one entry for each reading."""
        residuals, count, scans = heard.rssi - self.level.take(entries), heard.n[:, 0], heard.scans
        residuals -= (scans.sums(heard.weight * residuals) / count)[scans.rows]
        sizes = np.minimum(self.likelihood.noise * abs(residuals), self.likelihood.max_residual)
        return np.sqrt(scans.sums(heard.weight * sizes**2) / count)

    def log_loudness(self, mean_residual: Floats) -> Floats:
        """The prior against a scan that is louder than the map. It is not tempered."""
        model = self.likelihood
        louder = np.maximum(mean_residual, 0) * (model.noise / model.loud_offset)
        return np.asarray(-model.loud_weight * np.log1p(louder**2))

    def log_detection(self, probability: Floats) -> Floats:
        """The term for hearing a radio at all."""
        model = self.likelihood
        return np.asarray(
            model.detection_weight * np.log(np.maximum(probability, model.min_probability))
        )

    @cached_property
    def probability(self) -> Floats:
        """`detection_probability` as a padded table."""
        return self.blocks.padded(self.detection_probability, 0)

    @cached_property
    def level(self) -> Floats:
        """`rssi` as a padded table, in the units of `Readings.rssi`."""
        rssi = self.blocks.padded(self.rssi, self.faint_rssi)
        return (rssi - self.faint_rssi) / self.likelihood.noise

    @cached_property
    def residual_variance(self) -> Floats:
        """(cells,), in units of `noise`²."""
        return 1 + self.likelihood.uncertainty * self.variance.astype(np.float32)

    def _reading_terms(self, heard: Readings, cells: Ints, entries: Ints) -> tuple[Floats, ...]:
        """The log likelihood of each reading, as (readings, k), with the RSSI offset removed.

        Then, as (scans, k): the terms of the whole scan, its offset and its mean residual.
        """
        model, count, readings = self.likelihood, heard.n, heard.scans.counts
        residuals = heard.rssi[:, None] - self.level.take(entries)
        total, variance = heard.by_scan @ residuals, self.residual_variance[cells]
        offset_prior = model.offset_pseudo_count / count
        offset = total / (count + offset_prior)
        squared = offset**2
        offset *= squared / (squared + (model.offset_threshold**2 / count + 1e-9))
        residuals -= offset.repeat(readings, axis=0)
        residuals *= residuals
        residuals /= variance.repeat(readings, axis=0)
        terms = self._detection.take(entries)
        terms -= self._student_t(residuals)
        shared = -offset_prior * self._student_t(offset**2) - count / 2 * np.log(variance)
        total /= count
        return terms, shared + self.log_loudness(total) * heard.tempering, offset, total

    def _student_t(self, squares: Floats) -> Floats:
        """Negative log density, up to a constant, of squared residuals in units of their scale."""
        dof = self.likelihood.degrees_of_freedom
        return np.asarray((dof + 1) / 2 * np.log(1 + squares / dof))

    @cached_property
    def _normaliser(self) -> Callable[[Bools], Floats]:
        """(cells,), of the radios that are online."""
        audible = partial(self.blocks.totals, self.probability)
        weight = self.likelihood.detection_weight
        return cached_by_mask(lambda online: weight * np.log1p(audible(online)))

    @cached_property
    def _detection(self) -> Floats:
        return self.log_detection(self.probability)
