"""The log likelihood of each id's readings under each of its options.

Being heard is a Poisson event at the predicted rate, and RSSI has Student's t noise. An option
with no rate of its own is taken to expect as many readings as there were, at a cost of 1 for each.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.constants import Relearning
from radiofix_estimator.core import Bools, Floats, Ints
from radiofix_estimator.core.sparse import to_matrix
from radiofix_estimator.relearning import own_maps
from radiofix_estimator.relearning.assignment import NO_MAP, Assignment
from radiofix_estimator.relearning.prediction import Predicted
from radiofix_estimator.relearning.sample import Sample


@dataclass(frozen=True, eq=False)
class Evidence:
    """Everything here is weighted as the sample's scans are."""

    sample: Sample
    options: Ints  # (ids, options): maps
    predicted: Predicted
    rule: Relearning

    def only(self, placed: Bools) -> Self:
        """With no other scans counted than these, as (folds, scans)."""
        return replace(self, predicted=replace(self.predicted, placed=placed))

    @cached_property
    def heard(self) -> Floats:
        """(ids,): readings."""
        return self.by_id(np.ones(len(self._ids)))

    @cached_property
    def mean_residual(self) -> Floats:
        """(ids, options) dB. A reading counts less where the map would not have it heard."""
        p = self.predicted
        weight = np.minimum(p.rate, 1) / (self.rule.noise**2 + p.variance) + 1e-9
        return np.asarray(self.by_id(weight * p.residual) / (self.by_id(weight) + 1e-12))

    @cached_property
    def unmapped(self) -> Floats:
        """(readings,): for an id that is heard alike everywhere."""
        return self._without_survey(*own_maps.everywhere(self.sample, self.predicted.rssi))

    @cached_property
    def self_mapped(self) -> Floats:
        """(readings,): under a map made of the id's own readings at other places."""
        return self._without_survey(*own_maps.nearby(self.sample, self.predicted.rssi))

    @cached_property
    def structure(self) -> Floats:
        """(readings,): above zero if it departs from the id's mean as the places around it do."""
        rssi = self.predicted.rssi
        (rate, mean), (near_rate, near_mean) = (
            each(self.sample, rssi) for each in (own_maps.everywhere, own_maps.nearby)
        )
        alike = (rssi - mean) * (near_mean - mean) / self.rule.noise**2
        return np.asarray(alike + np.log((1 + near_rate / rate) / 2))

    def mapped(self, gain: Floats) -> Floats:
        """(readings, options), with a gain for each id and option. It lacks `expected`."""
        p = self.predicted
        return self._reading(p.rate, p.residual - gain[self._ids].astype(np.float32), p.variance)

    def expected(self, groups: csr_array) -> Floats:
        """(groups, ids, options): the readings that each map predicts for groups of scans."""
        counts = np.zeros((groups.shape[0], *self.options.shape))
        for number, rates in enumerate(self._rates):
            own = self.predicted.fold == number
            counts[:, own] = (groups @ rates).toarray()[:, self.options[own]]
        return counts

    def by_id(self, values: Floats) -> Floats:
        """The sum for each id, of a value or a row of them for each reading."""
        at = self._ids, np.arange(len(self._ids))
        return np.asarray(
            csr_array((self.weight, at), (len(self.options), len(self._ids))) @ values
        )

    def by_scan(self, values: Floats) -> csr_array:
        """A value for each reading, as (scans, ids)."""
        return to_matrix(self.sample.scans, self.weight * values)

    def of(self, assignment: Assignment, gain: Floats, otherwise: Floats) -> csr_array:
        """(scans, ids), with each id's `gain`. Readings of those with no map score `otherwise`."""
        p, mapped = self.predicted, assignment.maps != NO_MAP
        at = np.arange(len(self._ids)), self.option(assignment)[self._ids]
        terms = self._reading(p.rate[at], p.residual[at] - gain[self._ids], p.variance[at])
        terms += np.log(self.rule.vanished_rate) * assignment.vanished[self._ids]
        scores = self.by_scan(np.where(mapped[self._ids], terms, otherwise))
        return csr_array(scores - self.expected_of(assignment.maps, mapped & ~assignment.vanished))

    def expected_of(self, maps: Ints, ids: Bools) -> csr_array:
        """(scans, ids): the rates that their `maps` predict, for some of the ids."""
        total = csr_array((len(self.sample.scans), len(maps)))
        for number, rates in enumerate(self._rates):
            own = np.flatnonzero(ids & (self.predicted.fold == number))
            pick = csr_array((np.ones(len(own)), (maps[own], own)), (rates.shape[1], len(maps)))
            total = csr_array(total + rates @ pick)
        return total

    def option(self, assignment: Assignment) -> Ints:
        """(ids,): which of its options an assignment takes, or else the first."""
        return np.asarray((self.options == assignment.maps[:, None]).argmax(axis=1))

    @cached_property
    def weight(self) -> Floats:
        """(readings,)."""
        rows, p = self.sample.scans.rows, self.predicted
        return np.asarray(self.sample.weight[rows] * p.placed[p.fold[self._ids], rows])

    @cached_property
    def _rates(self) -> list[csr_array]:
        weights = (self.sample.weight * self.predicted.placed)[..., None]
        return [csr_array(r * w) for r, w in zip(self.predicted.expected, weights, strict=True)]

    @property
    def _ids(self) -> Ints:
        return self.sample.scans.columns

    def _reading(self, rate: Floats, residual: Floats, variance: Floats) -> Floats:
        variance, dof = self.rule.noise**2 + variance, self.rule.degrees_of_freedom
        misfit = (dof + 1) * np.log1p(residual**2 / variance / dof) + np.log(variance)
        return np.asarray(np.log(rate + self.rule.min_rate) - misfit / 2)

    def _without_survey(self, rate: Floats, rssi: Floats) -> Floats:
        residual = self.predicted.rssi - rssi
        variance = (self.by_id(residual**2) / (self.heard + 1e-9))[self._ids]
        return self._reading(rate, residual, np.maximum(variance - self.rule.noise**2, 0)) - 1
