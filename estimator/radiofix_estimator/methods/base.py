"""The interface that every method fills."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import NamedTuple, Self

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.posterior import Posterior
from radiofix_estimator.core.priors import Priors
from radiofix_estimator.core.scans import Scans
from radiofix_schemas.progress import Progress

BATCH = 256  # scans weighed at once, which bounds a method's memory

Settings = Mapping[str, int | float | str]
"""What follows the colon in `knn:k=6`, and what tuning adds."""


class Expectation(NamedTuple):
    """What a scan at each of some places should hold, as (places, transmitters)."""

    chance: Floats  # of hearing the transmitter
    level: Floats  # dBm, if it is heard


class Method(ABC):
    """A way to turn scans into weighted places. It needs only `fit` and `weigh`.

    To be saved in a model, it is a dataclass whose fields are arrays, values that JSON can hold,
    or dataclasses of those, such as Scans and Places.
    """

    @classmethod
    def screen(cls, survey: Scans) -> dict[str, str]:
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

    @abstractmethod
    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        """Weigh places for each of a few hundred scans at most, whatever else is in the batch.

        The scans have the survey's transmitters, in its order, and may be empty. `offline` marks
        the transmitters whose silence is no evidence, such as receivers that are down.
        """

    def expect(self, places: Places) -> Expectation | None:
        """What should be heard at a row of places. None from a method that keeps no map."""
        return None


def batched_posterior(
    fitted: Method, scans: Scans, offline: Collection[str] = (), priors: Priors = None
) -> Posterior:
    """A method's posterior for any number of scans over its own transmitters."""
    mask = offline_mask(scans, offline)
    if not len(scans):
        blank = Scans.from_readings([{}]).select(scans.transmitters)
        return fitted.weigh(blank, mask, None).take(slice(0))
    if len(scans) <= BATCH:
        return fitted.weigh(scans, mask, priors)
    batches = (slice(start, start + BATCH) for start in range(0, len(scans), BATCH))
    parts = [fitted.weigh(scans.take(rows), mask, priors and priors[rows]) for rows in batches]
    return Posterior.join(parts, parts[0].best)


def offline_mask(scans: Scans, names: Collection[str]) -> Bools:
    """Which of the scans' transmitters are among `names`."""
    if not names:
        return np.zeros(len(scans.transmitters), np.bool_)
    return np.array([name in names for name in scans.transmitters])
