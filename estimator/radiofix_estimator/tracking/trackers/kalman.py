"""The Kalman filter on position and velocity. Matrices lie along an array's first two axes."""

from typing import NamedTuple, Self

import numpy as np

from radiofix_estimator.core.arrays import Floats, Points, square


class Motion(NamedTuple):
    """A linear step: the state is multiplied by F, and noise of covariance Q is added."""

    transition: Floats  # F
    noise: Floats  # Q

    @classmethod
    def over(cls, gap: Floats, speed: Floats, time_constant: Floats) -> Self:
        """`gap` seconds of the integrated Ornstein-Uhlenbeck process.

        dv = −v dt / T + speed √(2 / T) dW, with T the `time_constant`. This is exact for any gap:
        constant velocity over short ones, and a random walk over long ones.
        """
        lapse = gap / time_constant
        lost = -np.expm1(-lapse)
        kept, travel = 1 - lost, time_constant * lost
        xx, xv = time_constant**2 * (2 * lapse - lost * (2 + lost)), travel * lost
        transition = np.zeros((2, 2, *lost.shape))
        transition[0, 0], transition[0, 1], transition[1, 1] = 1, travel, kept
        return cls(transition, speed**2 * np.array([[xx, xv], [xv, 1 - kept**2]]))

    @classmethod
    def change_of_speed(cls, old: Floats, new: Floats) -> Self:
        """Slowing down scales the velocity; speeding up adds one of unknown direction."""
        transition, noise = np.zeros((2, 2, 2, *(new / old).shape))
        transition[0, 0], transition[1, 1] = 1, np.minimum(new / old, 1)
        noise[1, 1] = np.maximum(new**2 - old**2, 0)
        return cls(transition, noise)


class Gaussian(NamedTuple):
    """The x and y axes have the same covariance."""

    mean: Points  # (2, ...): position and velocity
    covariance: Floats  # (2, 2, ...)

    def mix(self, weight: Floats) -> Self:
        """Moment matching: the mean and covariance of a mixture along the axis after theirs."""
        mean = np.add.reduce(weight * self.mean, axis=1)
        apart = self.mean - mean[:, None]
        spread = self.covariance + (apart[:, None] * apart.conj()).real / 2
        return type(self)(mean, np.add.reduce(weight * spread, axis=2))

    def predict(self, motion: Motion) -> Self:
        """F x, and F P Fᵀ + Q."""
        f, mean = motion.transition, self.mean
        half = np.add.reduce(f[:, :, None] * self.covariance, axis=1)
        covariance = np.add.reduce(half[:, None] * f, axis=2)
        return type(self)(np.add.reduce(f * mean, axis=1), covariance + motion.noise)

    def update(self, point: Points, noise: Floats, delay: Floats) -> tuple[Self, Floats, Floats]:
        """For H = [1, −delay] and R = noise. Also gives |innovation|² and its variance S."""
        mean, covariance = self
        cross = covariance[0] - delay * covariance[1]  # P Hᵀ
        variance = cross[0] - delay * cross[1] + noise
        innovation, gain = point - (mean[0] - delay * mean[1]), cross / variance
        updated = type(self)(mean + gain * innovation, covariance - gain[:, None] * cross)
        return updated, square(innovation), variance
