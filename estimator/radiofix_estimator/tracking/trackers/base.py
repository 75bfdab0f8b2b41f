"""The interface of a position tracker. Points are complex numbers, x + iy, in metres."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from radiofix_estimator.core.arrays import Bools, Floats, Points, points_of
from radiofix_estimator.tracking.parameters import Parameters

States = NDArray[np.void]  # (devices,) records of the tracker's `layout`

SIGMAS_95 = 2.448  # the radius that holds 95% of a circular Gaussian, in standard deviations


class Measurement(NamedTuple):
    """The single-scan fixes of a batch of devices. Each array is (devices,)."""

    point: Points
    variance: Floats  # m² along each axis, from the calibrated radius
    gap: Floats  # seconds since the device's last measurement
    age: Floats  # seconds for which its readings have been cached

    @classmethod
    def of(cls, xy: Floats, radius95: Floats, gap: Floats, age: Floats) -> Self:
        return cls(points_of(xy), (radius95 / SIGMAS_95) ** 2, gap, age)


class Estimate(NamedTuple):
    """A tracker's answers, each (devices,). The variance along each axis is `noise + bias`."""

    point: Points
    velocity: Points  # m/s
    noise: Floats  # m² that more scans would average away
    bias: Floats  # m² of radio map error, which successive scans share and averaging keeps
    kalman_gain: Floats  # the weight of the newest measurement in the estimate

    def rows(self, continued: Bools) -> list[list[Any]]:
        """The first fields of each `Belief`. Only a `continued` track has a velocity."""
        point, velocity = self.point, np.where(continued, self.velocity, np.nan)
        columns = point.real, point.imag, velocity.real, velocity.imag, *self[2:]
        return list(np.array(columns).T.tolist())


@dataclass(frozen=True)
class Tracker(ABC):
    """A recursive filter over many devices at once. It never changes the states passed in."""

    name: ClassVar[str]  # in `--tracker`, and in a stored track
    settings: ClassVar[tuple[str, ...]] = ()  # the integer fields that `--tracker` may set
    params: Parameters

    @property
    @abstractmethod
    def layout(self) -> np.dtype[np.void]:
        """One device's state, all zeros for a new one. Its bytes are part of the track format."""

    @abstractmethod
    def predict(self, states: States, gap: Floats) -> States:
        """The states `gap` seconds later."""

    @abstractmethod
    def update(self, states: States, measured: Measurement) -> tuple[States, Estimate]:
        """Correct predicted states. A new device starts at its measurement, with a gain of 1."""

    def step(self, states: States, measured: Measurement) -> tuple[States, Estimate]:
        """Predict to the time of the measurement, then update."""
        return self.update(self.predict(states, measured.gap), measured)
