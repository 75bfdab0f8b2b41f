"""Survey scans as points in signal space, where an unheard transmitter has a low constant level."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from radiofix_estimator.core.arrays import Bools, Floats, Ints
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.scans import Scans
from radiofix_schemas.limits import MAX_LEVEL, MIN_LEVEL

Unheard = Annotated[float | None, Field(ge=MIN_LEVEL, le=MAX_LEVEL)]
"""The setting for that constant in dBm. None is 1 dB below the survey's lowest level."""


def sparse(scans: Scans, values: Floats) -> csr_array:
    """A value for each reading, as a matrix (scans, transmitters)."""
    shape = (len(scans), len(scans.transmitters))
    return csr_array((values, scans.columns, scans.starts), shape).sorted_indices()


def excused(scans: Scans, offline: Bools) -> csr_array:
    """1 where a offline transmitter was not heard, as a matrix (scans, transmitters)."""
    silent = np.tile(offline, (len(scans), 1))
    silent[scans.rows, scans.columns] = False
    return csr_array(silent, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """A survey's scans in order of place, without who made them or when.

    A height is a level less `unheard`. Silence has height 0, so every matrix is sparse.
    """

    scans: Scans
    unheard: float  # dBm

    @classmethod
    def of(cls, survey: Scans, unheard: float | None = None) -> Self:
        """The fingerprints of a survey."""
        _, place = Places.of(survey).distinct()
        ordered = survey.take(place.argsort(kind="stable"))
        if unheard is None:
            unheard = float(survey.levels.min(initial=0)) - 1
        levels = sparse(ordered, ordered.levels)
        return cls(_placed(survey.transmitters, levels, Places.of(ordered)), unheard)

    @cached_property
    def _distinct(self) -> tuple[Places, Ints]:
        return Places.of(self.scans).distinct()

    @property
    def places(self) -> Places:
        """Each place once."""
        return self._distinct[0]

    @property
    def place(self) -> Ints:
        """Which of `places` each scan was made at. It never falls."""
        return self._distinct[1]

    @cached_property
    def sizes(self) -> Ints:
        """How many scans each place has."""
        return np.bincount(self.place)

    @cached_property
    def averaging(self) -> csr_array:
        """The matrix (scans, places) that takes the mean over each place's scans."""
        return csr_array((1 / self.sizes[self.place], (np.arange(len(self.place)), self.place)))

    @cached_property
    def by_transmitter(self) -> csr_array:
        """The heights, as (transmitters, scans)."""
        return self.heights(self.scans).T.tocsr()

    @cached_property
    def _squared_lengths(self) -> Floats:
        return np.asarray(self.by_transmitter.power(2).sum(axis=0))

    def heights(self, scans: Scans) -> csr_array:
        """The heights of any scans in dB, as (scans, transmitters)."""
        return sparse(scans, scans.levels - self.unheard)

    def averaged(self) -> Self:
        """One fingerprint for each place: the mean of its scans."""
        means = (self.by_transmitter @ self.averaging).T.tocsr()
        means.data += self.unheard
        return type(self)(_placed(self.scans.transmitters, means, self.places), self.unheard)

    def squared_distances(self, scans: Scans, offline: Bools) -> Floats:
        """Euclidean, in dB², as (scans, fingerprints): |a − b|² = |a|² − 2·a·b + |b|²."""
        heights = self.heights(scans)
        squares: Floats = (-2 * heights @ self.by_transmitter).toarray()
        squares += self._squared_lengths
        squares += heights.power(2).sum(axis=1)[:, None]
        if offline.any():
            squares -= (excused(scans, offline) @ self.by_transmitter.power(2)).toarray()
        return np.maximum(squares, 0, out=squares)


def _placed(transmitters: tuple[str, ...], levels: csr_array, places: Places) -> Scans:
    return Scans.from_sparse(
        transmitters,
        levels.indptr,
        levels.indices,
        levels.data,
        xy=places.xy,
        floor=places.floor_names,
        room=places.room_names,
    )
