"""What `auto` makes of a survey with no coordinates. See docs/internals/room-model.md."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from radiofix_estimator.constants import Constants, RoomParameters
from radiofix_estimator.core import Bools, Floats, Ints, Places, Priors, Scans
from radiofix_estimator.core.priors import log_prior
from radiofix_estimator.methods.auto.rooms.fingerprints import RoomFingerprints
from radiofix_estimator.methods.auto.rooms.likelihood import RoomLikelihood
from radiofix_estimator.methods.base import Prediction


@dataclass(frozen=True, eq=False)
class RoomModel:
    """A mixture of fingerprints for each room, matched at whatever RSSI offset a device has."""

    places: Places  # (rooms,), in the order of their codes
    fingerprints: RoomFingerprints
    params: RoomParameters

    @classmethod
    def fit(cls, survey: Scans, params: RoomParameters | None = None) -> Self:
        """Learn from a survey in which every scan has a room, and none has coordinates."""
        params, (places, room) = params or RoomParameters(), Places.of(survey).distinct()
        return cls(places, RoomFingerprints.fit(survey, room, params), params)

    def score(self, scans: Scans, offline: Bools, priors: Priors = None) -> tuple[Places, Floats]:
        """Each scan's likeliest rooms, and their log posterior before the device's prior."""
        count = min(self.params.candidates, len(self.places))
        rooms = np.broadcast_to(np.arange(count), (len(scans), count))
        if count < len(self.places):
            approximate = self._likelihood.approximate(scans, offline)
            for row, prior in enumerate(priors or ()):
                if prior is not None:
                    approximate[row] += log_prior(prior, self.places)
            rooms = np.sort(np.argpartition(approximate, -count, axis=1)[:, -count:], axis=1)
        return self.places[rooms], self._likelihood.log_likelihood(scans, offline, rooms)

    def predict_rssi(self, places: Places) -> Prediction:
        """What should be heard in the room of each of a row of places."""
        return self._likelihood.predict(self._rooms(places))

    def log_likelihood_terms(self, scan: Scans, places: Places) -> tuple[Floats, Floats]:
        """One scan's `score` as (places, transmitters), and its RSSI offset at each place."""
        return self._likelihood.terms(scan, self._rooms(places))

    def with_maps(self, kept: Ints, located: Scans, _: Constants) -> Self:
        """The `kept` transmitters, and then those of some scans that were given a room."""
        room = self._rooms(Places.of(located))
        return replace(self, fingerprints=self.fingerprints.with_maps(kept, located, room))

    def _rooms(self, places: Places) -> Ints:
        same = places.rooms == self.places.rooms
        return places.room if same else places.coded_like(self.places).room

    @cached_property
    def _likelihood(self) -> RoomLikelihood:
        return RoomLikelihood(self.fingerprints, self.params)
