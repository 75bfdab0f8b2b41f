"""The interface that every method implements, with the types that it takes and returns."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from radiofix_estimator.core import Bools, Floats, Ints, Places, Posterior, Priors, Scans
from radiofix_estimator.core.layout import Layout
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.progress import Progress

__all__ = ["Method", "Places", "Posterior", "Prediction", "Scans", "Settings"]

BATCH = 512  # scans located at once, which bounds a method's memory
_READINGS = 24_000  # in a batch of long scans, so that its arrays stay in the processor's cache

Settings = Mapping[str, Any]
"""What follows the colon in `knn:k=6`, and what tuning adds. A saved one is a number or text."""


class Prediction(NamedTuple):
    """The readings that a method predicts at some places, as (places, transmitters)."""

    detection_probability: Floats
    rssi: Floats  # dBm, if the transmitter is heard


class Expectation(NamedTuple):
    """The part of a prediction that bears on some scans, each at a place of its own."""

    detection_probability: Floats  # (readings,)
    rssi: Floats  # (readings,) dBm
    summed_squares: Floats  # (scans,): of the probabilities of all transmitters that are online

    @classmethod
    def of(cls, scans: Scans, at: Prediction, offline: Bools) -> Self:
        """From the whole prediction at each scan's place."""
        heard, squares = (scans.rows, scans.columns), at.detection_probability[:, ~offline] ** 2
        return cls(at.detection_probability[heard], at.rssi[heard], squares.sum(axis=1))


class Method(ABC):
    """A way to turn scans into weighted places. It needs only `fit` and `weigh`.

    To be saved in a model, it is a dataclass whose fields are arrays, values that JSON can hold,
    or dataclasses of those, such as Scans and Places. Each needs its keys in model/keys.py.
    """

    spread_transfers: ClassVar[bool] = False  # its spread means about the same at every site
    needs_no_survey: ClassVar[bool] = False  # it can locate by transmitters' positions alone

    @classmethod
    def transmitters_to_drop(cls, survey: Scans) -> dict[str, str]:
        """The transmitters that are better left out, each with the reason."""
        return {}

    @classmethod
    def tune(cls, survey: Scans, given: Settings, seed: int, progress: Progress) -> Settings:
        """Check the settings that the user gave, and choose the others. Runs once for a model."""
        return given

    @classmethod
    @abstractmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        """Learn from a survey, or from a fold of it in which some transmitters were never heard."""

    @classmethod
    def fit_in(cls, layout: Layout, survey: Scans, settings: Settings, seed: int) -> Self:
        """Fit in a building whose drawing or transmitters may be known. By default, ignore them."""
        return cls.fit(survey, settings, seed)

    @abstractmethod
    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        """The posterior for each of up to BATCH scans, independent of the others in the batch.

        The scans have the survey's transmitters, in its order, and may be empty. `offline` marks
        the transmitters whose absence is no evidence, such as receivers that are down.
        """

    def predict_rssi(self, places: Places) -> Prediction | None:
        """What should be heard at a row of places. None from a method that keeps no map."""
        return None

    def predict_readings(self, scans: Scans, places: Places, offline: Bools) -> Expectation | None:
        """`predict_rssi` for each scan's readings. A method with a large map can do it faster."""
        predicted = self.predict_rssi(places)
        return predicted and Expectation.of(scans, predicted, offline)

    def log_likelihood(self, scans: Scans, offline: Bools, places: Places) -> Floats:
        """Of each scan at k places of its own, by which its RSSI joins its ranges."""
        return np.zeros(places.floor.shape)

    def log_likelihood_terms(self, scan: Scans, places: Places) -> tuple[Floats, Floats]:
        """One scan's log likelihood as (places, transmitters), and its RSSI offset at each place.

        A method that has `predict_rssi` implements this too, so that its fixes can be explained.
        """
        raise RadiofixError("this method has no likelihood to explain a fix by")

    def with_maps(self, kept: Ints, located: Scans) -> Self | None:
        """With the maps of the `kept` transmitters, and then new ones for those of `located`.

        The kept maps stay as they are. None from a method that can add no map.
        """
        return None


def batched_posterior(
    fitted: Method, scans: Scans, offline: Collection[str] = (), priors: Priors = None
) -> Posterior:
    """A method's posterior for any number of scans over its own transmitters."""
    mask = offline_mask(scans, offline)
    if not len(scans):
        blank = Scans.from_readings([{}]).select(scans.transmitters)
        return fitted.weigh(blank, mask, None).take(slice(0))
    size = min(BATCH, 1 + _READINGS * len(scans) // max(len(scans.levels), 1))
    if len(scans) <= size:
        return fitted.weigh(scans, mask, priors)
    batches = (slice(start, start + size) for start in range(0, len(scans), size))
    parts = [fitted.weigh(scans.take(rows), mask, priors and priors[rows]) for rows in batches]
    return Posterior.join(parts, parts[0].best)


def offline_mask(scans: Scans, names: Collection[str]) -> Bools:
    """Which of the scans' transmitters are among `names`."""
    if not names:
        return np.zeros(len(scans.transmitters), np.bool_)
    return np.array([name in names for name in scans.transmitters])
