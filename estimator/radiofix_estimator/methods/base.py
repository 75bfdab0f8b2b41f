"""The interface that every method fills."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

from radiofix_estimator.arrays import Bools, Floats
from radiofix_estimator.places import Places
from radiofix_estimator.posterior import Posterior
from radiofix_estimator.priors import Priors
from radiofix_estimator.scans import Scans

Settings = Mapping[str, int | float | str]
"""What follows the colon in `knn:k=6`, and what tuning adds."""

Progress = Callable[[str, float], None]
"""Told the stage of long work, and the share of that stage that is done."""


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
    def weigh(self, scans: Scans, muted: Bools, priors: Priors) -> Posterior:
        """Weigh places for each of a few hundred scans at most, whatever else is in the batch.

        The scans have the survey's transmitters, in its order, and may be empty. `muted` marks
        the transmitters whose silence is no evidence, such as receivers that are down.
        """

    def expect(self, places: Places) -> Expectation | None:
        """What should be heard at a row of places. None from a method that keeps no map."""
        return None
