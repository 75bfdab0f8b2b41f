"""A path loss model for each transmitter, and its least squares fit to a survey."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.spatial.distance import cdist

from radiofix_estimator.core import Floats, Places
from radiofix_estimator.core.sparse import to_matrix
from radiofix_estimator.methods.fingerprints import Fingerprints
from radiofix_estimator.methods.propagation.grid import grid_near, spacing
from radiofix_schemas.limits import MIN_LEVEL

Law = Literal["log", "linear"]

_PRIOR_SLOPE = {"log": 3.0, "linear": 1.0}  # the path loss exponent; dB a metre
_PRIOR_WEIGHT = {"log": 25.0, "linear": 100.0}  # ridge towards that slope; worth a few places
_MIN_SLOPE = 0.1  # of the prior slope, since no signal grows with distance
_SEARCH_RADIUS = 10.0  # metres beyond the survey in which a transmitter is sought
_CANDIDATES = 2000  # positions tried for each transmitter
_MAX_PLACES = 3000  # fitted to; far more than a law's few numbers need
_ROUNDS = 4  # of fitting, each with the missing readings that the last could not explain


@dataclass(frozen=True, eq=False)
class PathLoss:
    """RSSI = power − slope · f(d), where f(d) is 10·log₁₀(d) or d itself.

    A transmitter has a power for each floor, which includes the loss through the floors between.
    """

    law: Law
    xy: Floats  # (transmitters, 2) metres
    slope: Floats  # (transmitters,)
    power: Floats  # (floors, transmitters) dBm where f(d) = 0
    height: float = 2.0  # metres between a transmitter and a device right below it

    def rssi(self, places: Places) -> Floats:
        """The expected RSSI in dBm, as (places, transmitters)."""
        distance = _scaled(self.law, places.xy, self.xy, self.height)
        return self.power[places.floor] - self.slope * distance

    @classmethod
    def fit(cls, survey: Fingerprints, law: Law, unheard: float) -> Self:
        """Find each transmitter and its law. An RSSI of `unheard` dBm is too weak to be heard.

        Readings alone would give too flat a law, since weak ones are censored. So where the law
        expects more than `unheard` and a scan heard nothing, that counts as a reading of `unheard`.
        """
        kept = slice(None, None, -(-len(survey.places) // _MAX_PLACES))
        scans, places = survey.scans, survey.places[kept]
        averaging = survey.averaging.T.tocsr()[kept]
        heard = (averaging @ to_matrix(scans)).toarray()
        total = (averaging @ to_matrix(scans, scans.levels)).toarray()
        flat = Places(survey.places.xy, 0 * survey.places.floor, survey.places.room, ("",), ())
        candidates = grid_near(flat, _SEARCH_RADIUS + spacing(survey.places), _CANDIDATES).xy
        fitted = cls._least_squares(law, candidates, places, heard, total)
        for _ in range(_ROUNDS - 1):
            missed = (1 - heard) * (fitted.rssi(places) > unheard)
            weight = heard + missed
            fitted = cls._least_squares(law, candidates, places, weight, total + missed * unheard)
        return fitted

    @classmethod
    def _least_squares(
        cls, law: Law, candidates: Floats, places: Places, weight: Floats, total: Floats
    ) -> Self:
        """The best candidate and line, from weights and weighted RSSI (places, transmitters).

        All transmitters are fitted at all candidates at once, from sums over places.
        """
        distance = _scaled(law, candidates, places.xy, cls.height)
        floors = [places.floor == floor for floor in range(len(places.floors))]
        variance = _PRIOR_WEIGHT[law] + distance**2 @ weight
        covariance = _PRIOR_WEIGHT[law] * _PRIOR_SLOPE[law] - distance @ total
        for here in floors:
            summed = distance[:, here] @ weight[here]
            mean = _ratio(summed, weight[here].sum(axis=0), 0.0)
            variance -= mean * summed
            covariance += mean * total[here].sum(axis=0)
        slopes = np.maximum(covariance / variance, _MIN_SLOPE * _PRIOR_SLOPE[law])
        best = (slopes * (2 * covariance - slopes * variance)).argmax(axis=0)
        slope = slopes[best, np.arange(len(best))]
        powers = total + weight * slope * distance[best].T
        power = [_ratio(powers[at].sum(axis=0), weight[at].sum(axis=0), MIN_LEVEL) for at in floors]
        return cls(law, candidates[best], slope, np.array(power))


def _scaled(law: Law, some: Floats, others: Floats, height: float) -> Floats:
    """f(d) between each of some points and each of others."""
    distance = np.hypot(cdist(some, others), height)
    return np.asarray(10 * np.log10(distance) if law == "log" else distance)


def _ratio(total: Floats, weight: Floats, otherwise: float) -> Floats:
    return np.asarray(np.divide(total, weight, np.full_like(total, otherwise), where=weight > 0))
