"""Transmitters that are names of one radio, such as the networks of one access point."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.constants import Aliasing
from radiofix_estimator.core import Bools, Floats, Ints, Scans
from radiofix_estimator.core.sparse import to_matrix

_MIN_SCANS = 3  # that heard both of two transmitters, before they can be compared
_ENOUGH_SCANS = 300  # more tell no better, and the cost grows with the square of their readings
_RSSI_RANGE = 1e3  # dB, more than any two readings differ by
_ORIGIN = -70.0  # dBm; RSSI is centred on this, so that its square keeps its precision


@dataclass(frozen=True, eq=False)
class Radios:
    """The map holds each radio once."""

    of_transmitter: Ints  # (transmitters,), numbered from 0 with none left out
    learnt: int = 0  # the last so many were mapped from unlabelled scans
    learnt_weight: float = 1.0  # of their readings, where the others' have 1

    @classmethod
    def find(cls, survey: Scans, rule: Aliasing) -> Self:
        """Each transmitter joins the most heard one that always reads the same as it."""
        alike, heard = _alike(survey, rule), np.bincount(survey.columns)
        radio, count = np.full(len(survey.transmitters), -1), 0
        for leader in np.argsort(-np.pad(heard, (0, len(radio) - len(heard))), kind="stable"):
            if radio[leader] < 0:
                others = alike.indices[alike.indptr[leader] : alike.indptr[leader + 1]]
                radio[[leader, *others[radio[others] < 0]]] = count
                count += 1
        return cls(radio)

    @cached_property
    def names(self) -> Floats:
        """How many transmitters each radio stands for."""
        return np.bincount(self.of_transmitter).astype(np.float32)

    def merge(self, scans: Scans) -> tuple[Scans, Floats]:
        """The scans over radios, each at the median RSSI of its names, and how many were heard.

        A reading counts for that many, so a stray name does not speak for all of them.
        """
        count = len(self.names)
        keys = scans.rows * count + self.of_transmitter[scans.columns]
        order = (keys * _RSSI_RANGE + scans.levels).argsort()
        keys, levels = keys[order], scans.levels[order]
        edge = np.ones(len(keys) + 1, np.bool_)
        edge[1:-1] = keys[1:] != keys[:-1]
        (edges,) = edge.nonzero()
        first, names = edges[:-1], edges[1:] - edges[:-1]
        twice_middle = first + edges[1:]
        merged = replace(
            scans,
            transmitters=("",) * count,  # radios go by number
            starts=edges.searchsorted(scans.starts),
            columns=keys[first] % count,
            levels=(levels[(twice_middle - 1) // 2] + levels[twice_middle // 2]) / 2,
        )
        return merged, names.astype(np.float32) * self._weight[merged.columns]

    def all_of(self, transmitters: Bools) -> Bools:
        """The radios whose every name is marked."""
        return np.asarray(np.bincount(self.of_transmitter, transmitters) == self.names)

    @cached_property
    def _weight(self) -> Floats:
        counts = len(self.names) - self.learnt, self.learnt
        return np.repeat(np.array([1, self.learnt_weight], np.float32), counts)


def _sample(survey: Scans) -> Scans:
    """Every so many scans, enough for a transmitter to be in _ENOUGH_SCANS of them on average."""
    every = len(survey.levels) // (_ENOUGH_SCANS * len(survey.transmitters))
    return survey.take(slice(None, None, max(every, 1)))


def _alike(survey: Scans, rule: Aliasing) -> csr_array:
    """(transmitters, transmitters), with an entry for each pair that passes the rule."""
    survey = _sample(survey)
    rssi = survey.levels - _ORIGIN
    heard, levels = to_matrix(survey), to_matrix(survey, rssi)
    both = (heard.T @ heard).tocoo()
    counts = both.diagonal()
    either = counts[both.row] + counts[both.col] - both.data
    close = (both.data >= _MIN_SCANS) & (both.data >= rule.min_overlap * either)
    one, other, count = both.row[close], both.col[close], both.data[close]
    shape = both.shape
    if not len(count):
        return csr_array(shape)
    sums, squares = (heard.T @ to_matrix(survey, rssi**power) for power in (1, 2))
    square = (squares[one, other] + squares[other, one]) / count
    difference = square - 2 * (levels.T @ levels)[one, other] / count
    variance = square - (sums[one, other] ** 2 + sums[other, one] ** 2) / count**2
    same = (difference <= rule.max_difference**2) & (difference < rule.max_fraction * variance)
    return csr_array((count[same], (one[same], other[same])), shape)
