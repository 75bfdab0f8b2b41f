"""The interface that every tracker fills. Points are complex numbers, x + iy, in metres."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from radiofix_estimator.core.arrays import Floats

Points = NDArray[np.complexfloating[Any, Any]]
States = NDArray[np.void]
"""A record of the tracker's `layout` for each device."""

SIGMAS_95 = 2.448  # the circle that holds 95% of a round Gaussian, in standard deviations


class Sighting(NamedTuple):
    """Where one scan alone puts each of a batch of devices."""

    point: Points
    variance: Floats  # m² along each axis, from the calibrated radius
    gap: Floats  # seconds since the device's last sighting
    age: Floats  # seconds that its readings have been cached

    @classmethod
    def of(cls, xy: Floats, radius95: Floats, gap: Floats, age: Floats) -> Self:
        """From single-scan fixes."""
        return cls(points_of(xy), (radius95 / SIGMAS_95) ** 2, gap, age)


class Estimate(NamedTuple):
    """Where a tracker puts each of them. The variance along each axis is `noise + bias`."""

    point: Points
    velocity: Points  # metres a second
    noise: Floats  # m² that more scans would average away
    bias: Floats  # m² that they would not, since the map errs alike for all of them
    gain: Floats  # the newest scan's share in the estimate


class Tracker(ABC):
    """Follows many devices at once, each by a state of fixed size."""

    settings: ClassVar[tuple[str, ...]] = ()  # the whole numbers that a user may give

    @classmethod
    def create(cls, learnt: Mapping[str, float], **settings: int) -> Self:  # noqa: ARG003
        """A tracker with the user's settings, and what was learnt from the survey's walks."""
        return cls(**settings)

    @property
    @abstractmethod
    def layout(self) -> np.dtype[np.void]:
        """One device's state. All zeros is a device that was never seen."""

    @abstractmethod
    def step(self, states: States, seen: Sighting) -> tuple[States, Estimate]:
        """New states and estimates. A first estimate is at the sighting, with a gain of 1."""


def points_of(xy: Floats) -> Points:
    """The points in an array whose last axis holds x and y."""
    return np.asarray(xy[..., 0] + 1j * xy[..., 1])


def square(points: Points) -> Floats:
    """The squared length of each."""
    return points.real**2 + points.imag**2
