"""Rooms that are known by the receivers in them, beside any that were surveyed.

A surveyed room's fingerprints are far sharper than a guess at another's, and compared outright
would take its neighbours' scans. So the receivers decide between the two sorts of room, unless a
scan is very like a surveyed one, and the survey decides among its own. See docs/guide/rooms.md.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logsumexp

from radiofix_estimator.constants import Constants, RoomParameters, Unsurveyed
from radiofix_estimator.core import Bools, Floats, Ints, Places, Priors, Scans
from radiofix_estimator.methods.auto.rooms.fingerprints import RoomFingerprints
from radiofix_estimator.methods.auto.rooms.likelihood import RoomLikelihood
from radiofix_estimator.methods.base import Prediction

_DRAWS = 400  # scans from a surveyed room's fingerprints, that show what is usual there


@dataclass(frozen=True, eq=False)
class ReceiverRooms:
    """The surveyed rooms come first in `places`, and there may be none."""

    places: Places  # (rooms,), in the order of their codes
    surveyed: RoomFingerprints
    params: RoomParameters
    handicap: Floats  # (surveyed rooms,), on their log likelihood against the guesses'
    max_lead: Floats  # likewise: over the best guess, after that
    guessed: RoomFingerprints  # of each room that has a receiver, surveyed or not
    guess_params: RoomParameters
    guessed_room: Ints  # the code of each of those

    @classmethod
    def of(
        cls,
        places: Places,
        surveyed: RoomFingerprints,
        params: RoomParameters,
        room_of: Ints,
        rule: Unsurveyed,
    ) -> Self:
        """`room_of` has each receiver's room, or −1. The survey may lack the last receivers."""
        lacking = ((0, len(room_of) - len(surveyed.rssi)), (0, 0), (0, 0))
        surveyed = replace(
            surveyed,
            detection_probability=np.pad(surveyed.detection_probability, lacking),
            rssi=np.pad(surveyed.rssi, lacking, constant_values=surveyed.sensitivity),
        )
        rooms = np.unique(room_of[room_of >= 0])
        guessed = _guessed(room_of[:, None] == rooms, rule)
        handicap = np.zeros(len(surveyed.weight))
        found = cls(
            places,
            surveyed,
            params,
            handicap,
            handicap,
            guessed,
            replace(params, noise=rule.noise),
            rooms,
        )
        has_own = np.isin(np.arange(len(handicap)), rooms)
        quantiles = np.where(has_own, rule.quantile, rule.bare_quantile)
        usual = [np.quantile(found._leads(room), q) for room, q in enumerate(quantiles)]
        lead = np.where(has_own, rule.max_lead, rule.bare_max_lead)
        return replace(found, handicap=np.array(usual, np.float64), max_lead=lead)

    def score(self, scans: Scans, offline: Bools, _: Priors = None) -> tuple[Places, Floats]:
        """Every room, and its log posterior before the device's prior."""
        own, guesses = self._both(scans, offline)
        scores = np.full((len(scans), len(self.places)), -np.inf)
        scores[:, self.guessed_room] = guesses
        if count := own.shape[1]:
            claims = np.minimum(own - self.handicap, guesses.max(axis=1)[:, None] + self.max_lead)
            together = logsumexp(np.hstack([scores[:, :count], claims]), axis=1, keepdims=True)
            scores[:, :count] = together + own - logsumexp(own, axis=1, keepdims=True)
        return self.places[np.broadcast_to(np.arange(len(self.places)), scores.shape)], scores

    def predict_rssi(self, places: Places) -> Prediction:
        """What should be heard in the room of each of a row of places."""
        rooms = places.coded_like(self.places).room
        return Prediction(*(table[rooms] for table in self._prediction))

    def log_likelihood_terms(self, scan: Scans, places: Places) -> tuple[Floats, Floats]:
        """By the receivers' rooms alone, since a surveyed room's terms are on another scale."""
        rooms = places.coded_like(self.places).room
        return self._likelihoods[1].terms(
            scan, np.argmax(rooms[:, None] == self.guessed_room, axis=1)
        )

    def with_maps(self, _kept: Ints, _located: Scans, _: Constants) -> None:
        """A guess is no ground to learn on."""

    def _both(self, scans: Scans, offline: Bools) -> tuple[Floats, Floats]:
        """The log likelihood in each surveyed room, and in each that has a receiver."""
        own, guesses = (
            each.log_likelihood(scans, offline, np.tile(np.arange(rooms), (len(scans), 1)))
            if (rooms := len(each.fingerprints.weight))
            else np.zeros((len(scans), 0))
            for each in self._likelihoods
        )
        return own, guesses

    def _leads(self, room: int) -> Floats:
        """By how much a surveyed room fits some scans of its own better than any guess does."""
        random, own = np.random.default_rng(0), self.surveyed
        parts = random.choice(
            own.weight.shape[1], _DRAWS, p=own.weight[room] / own.weight[room].sum()
        )
        rssi = random.normal(own.rssi[:, room, parts].T, self.params.noise)
        rssi[random.random(rssi.shape) > own.detection_probability[:, room, parts].T] = np.nan
        scans = Scans.from_dense(rssi, [""] * rssi.shape[1])
        surveyed, guesses = self._both(scans, np.zeros(rssi.shape[1], np.bool_))
        return np.asarray(surveyed[:, room] - guesses.max(axis=1))

    @cached_property
    def _likelihoods(self) -> tuple[RoomLikelihood, RoomLikelihood]:
        return RoomLikelihood(self.surveyed, self.params), RoomLikelihood(
            self.guessed, self.guess_params
        )

    @cached_property
    def _prediction(self) -> Floats:
        """(2, rooms, receivers)."""
        tables = np.zeros((2, len(self.places), len(self.guessed.rssi)), np.float32)
        tables[:, self.guessed_room] = self._likelihoods[1].predict(
            np.arange(len(self.guessed_room))
        )
        if count := len(self.handicap):
            tables[:, :count] = self._likelihoods[0].predict(np.arange(count))
        return tables


def _guessed(inside: Bools, rule: Unsurveyed) -> RoomFingerprints:
    """For (receivers, rooms): by one of a room's receivers, with all others fainter by a gap."""
    receivers, rooms = inside.shape
    rssi = np.full((receivers, rooms, inside.sum(axis=0).max(), len(rule.gaps)), rule.own_rssi)
    rssi -= rule.gaps
    weight = np.zeros(rssi.shape[1:])
    for room in range(rooms):
        own = np.flatnonzero(inside[:, room])
        rssi[own, room, np.arange(len(own))] = rule.own_rssi
        weight[room, : len(own)] = 1 / len(rule.gaps)
    rssi = rssi.reshape(receivers, rooms, -1)
    probability = np.where(
        rssi == rule.own_rssi, 1, rule.detection * expit((rssi - rule.sensitivity) / 3)
    )
    return RoomFingerprints(
        probability.astype(np.float16),
        rssi.astype(np.float16),
        weight.reshape(rooms, -1),
        rule.sensitivity,
        rule.own_rssi,
    )
