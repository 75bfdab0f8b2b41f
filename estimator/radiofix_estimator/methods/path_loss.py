"""A law of level against distance for each transmitter, and its fit to a survey."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.spatial.distance import cdist

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.core.places import Places
from radiofix_estimator.methods.fingerprints import Fingerprints, sparse
from radiofix_estimator.methods.grid import grid_near, spacing
from radiofix_schemas.limits import MIN_LEVEL

Law = Literal["log", "linear"]

_HEIGHT = 2.0  # metres between a transmitter and a device right below it
_USUAL_SLOPE = {"log": 3.0, "linear": 1.0}  # the path loss exponent; dB a metre
_SLOPE_PULL = {"log": 25.0, "linear": 100.0}  # to the usual slope; as much as a few places have
_LEAST_SLOPE = 0.1  # of the usual one, since no signal grows with distance
_SEARCH_REACH = 10.0  # metres beyond the survey in which a transmitter is sought
_CANDIDATES = 2000  # positions tried for each transmitter
_MAX_PLACES = 3000  # fitted to; far more than a law's few numbers need
_ROUNDS = 4  # of fitting, each with the silences that the last one could not explain


@dataclass(frozen=True, eq=False)
class PathLoss:
    """level = power − slope · f(d), where f(d) is 10·log₁₀(d) or d itself.

    A transmitter has a power for each floor, which takes in the loss through the floors between.
    """

    law: Law
    xy: Floats  # (transmitters, 2) metres
    slope: Floats  # (transmitters,)
    power: Floats  # (floors, transmitters) dBm where f(d) = 0

    def levels(self, places: Places) -> Floats:
        """The expected level in dBm, as (places, transmitters)."""
        return self.power[places.floor] - self.slope * _scaled(self.law, places.xy, self.xy)

    @classmethod
    def fit(cls, survey: Fingerprints, law: Law, silence: float) -> Self:
        """Find each transmitter and its law. A level of `silence` dBm goes unheard.

        Readings alone would give too flat a law, since the weak ones are missing. So where the law
        expects more than `silence` and a scan heard nothing, that counts as a reading of `silence`.
        """
        kept = slice(None, None, -(-len(survey.places) // _MAX_PLACES))
        scans, averaging, places = (
            survey.scans,
            survey.averaging.T.tocsr()[kept],
            survey.places[kept],
        )
        heard = (averaging @ sparse(scans, np.ones_like(scans.levels))).toarray()
        total = (averaging @ sparse(scans, scans.levels)).toarray()
        plan = Places(survey.places.xy, 0 * survey.places.floor, survey.places.room, ("",), ())
        candidates = grid_near(plan, _SEARCH_REACH + spacing(survey.places), _CANDIDATES).xy
        fitted = cls._least_squares(law, candidates, places, heard, total)
        for _ in range(_ROUNDS - 1):
            missed = (1 - heard) * (fitted.levels(places) > silence)
            weight = heard + missed
            fitted = cls._least_squares(law, candidates, places, weight, total + missed * silence)
        return fitted

    @classmethod
    def _least_squares(
        cls, law: Law, candidates: Floats, places: Places, weight: Floats, total: Floats
    ) -> Self:
        """The best candidate and line, from weights and weighted levels (places, transmitters).

        All transmitters are fitted at all candidates at once, from sums over places.
        """
        distance = _scaled(law, candidates, places.xy)
        floors = [places.floor == floor for floor in range(len(places.floors))]
        variance = _SLOPE_PULL[law] + distance**2 @ weight
        covariance = _SLOPE_PULL[law] * _USUAL_SLOPE[law] - distance @ total
        for here in floors:
            summed = distance[:, here] @ weight[here]
            mean = _ratio(summed, weight[here].sum(axis=0), 0.0)
            variance -= mean * summed
            covariance += mean * total[here].sum(axis=0)
        slopes = np.maximum(covariance / variance, _LEAST_SLOPE * _USUAL_SLOPE[law])
        best = (slopes * (2 * covariance - slopes * variance)).argmax(axis=0)
        slope = slopes[best, np.arange(len(best))]
        powers = total + weight * slope * distance[best].T
        power = [_ratio(powers[at].sum(axis=0), weight[at].sum(axis=0), MIN_LEVEL) for at in floors]
        return cls(law, candidates[best], slope, np.array(power))


def _scaled(law: Law, some: Floats, others: Floats) -> Floats:
    """f(d) between each of some points and each of others."""
    distance = np.hypot(cdist(some, others), _HEIGHT)
    return np.asarray(10 * np.log10(distance) if law == "log" else distance)


def _ratio(total: Floats, weight: Floats, otherwise: float) -> Floats:
    return np.asarray(np.divide(total, weight, np.full_like(total, otherwise), where=weight > 0))
