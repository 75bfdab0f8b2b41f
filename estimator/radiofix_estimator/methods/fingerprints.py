"""Fingerprints as vectors in signal space, with a low constant RSSI for a transmitter not heard."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from radiofix_estimator.core import Bools, Floats, Ints, Places, Scans
from radiofix_estimator.core.scans import Labels
from radiofix_estimator.core.sparse import to_matrix, unheard_offline
from radiofix_schemas.limits import MAX_LEVEL, MIN_LEVEL

Unheard = Annotated[float | None, Field(ge=MIN_LEVEL, le=MAX_LEVEL)]
"""The setting for that constant in dBm. None is 1 dB below the survey's lowest RSSI."""


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """A survey's scans in order of place, without who made them or when.

    A feature is RSSI − `unheard`, in dB. It is 0 where not heard, so every matrix is sparse.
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
        rssi = to_matrix(ordered, ordered.levels)
        return cls(_placed(survey.transmitters, rssi, Places.of(ordered)), unheard)

    @cached_property
    def _distinct(self) -> tuple[Places, Ints]:
        """Codes follow the scans' order and not their labels, so that a renaming changes none."""
        floor, room, named = self.scans.floor, self.scans.room, Places.of(self.scans)
        floors, rooms = dict.fromkeys(floor), dict.fromkeys(zip(floor, room, strict=True))
        places = named.coded_like(replace(named, floors=(*floors,), rooms=(*rooms,)))
        keys = np.column_stack([places.room, np.nan_to_num(places.xy, nan=np.inf)])
        starts = np.ones(len(keys), np.bool_)
        starts[1:] = (keys[1:] != keys[:-1]).any(axis=1)
        return places[starts], starts.cumsum() - 1

    @property
    def places(self) -> Places:
        """Each place once."""
        return self._distinct[0]

    @property
    def place(self) -> Ints:
        """Which of `places` each scan was made at. It is sorted."""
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
        """The features, as (transmitters, scans)."""
        return self.features(self.scans).T.tocsr()

    @cached_property
    def _squared_lengths(self) -> Floats:
        return np.asarray(self.by_transmitter.power(2).sum(axis=0))

    def features(self, scans: Scans) -> csr_array:
        """The features of any scans in dB, as (scans, transmitters)."""
        return to_matrix(scans, scans.levels - self.unheard)

    def averaged(self) -> Self:
        """One fingerprint for each place: the mean of its scans."""
        means = (self.by_transmitter @ self.averaging).T.tocsr()
        means.data += self.unheard
        return type(self)(_placed(self.scans.transmitters, means, self.places), self.unheard)

    def squared_distances(self, scans: Scans, offline: Bools) -> Floats:
        """Euclidean, in dB², as (scans, fingerprints): |a − b|² = |a|² − 2·a·b + |b|²."""
        features = self.features(scans)
        squares: Floats = (-2 * features @ self.by_transmitter).toarray()
        squares += self._squared_lengths
        squares += features.power(2).sum(axis=1)[:, None]
        if offline.any():
            squares -= (unheard_offline(scans, offline) @ self.by_transmitter.power(2)).toarray()
        return np.maximum(squares, 0, out=squares)


def _placed(transmitters: tuple[str, ...], rssi: csr_array, places: Places) -> Scans:
    labels = Labels(xy=places.xy, floor=places.floor_names, room=places.room_names)
    return Scans.from_sparse(transmitters, rssi.indptr, rssi.indices, rssi.data, **labels)
