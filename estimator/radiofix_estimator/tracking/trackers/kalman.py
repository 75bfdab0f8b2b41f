"""The Kalman filter on position and velocity, written out for a 2 × 2 covariance."""

from typing import NamedTuple, Self

import numpy as np

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.tracking.trackers.base import Points, square


class Gaussian(NamedTuple):
    """Arrays of one shape. Both axes have the covariance [[xx, xv], [xv, vv]]."""

    point: Points
    velocity: Points
    xx: Floats
    xv: Floats
    vv: Floats

    def mix(self, weight: Floats) -> Self:
        """Moment matching: the mean and covariance of a mixture along the first array axis."""
        point = (weight * self.point).sum(axis=0)
        velocity = (weight * self.velocity).sum(axis=0)
        dx, dv = self.point - point, self.velocity - velocity
        xx = (weight * (self.xx + square(dx) / 2)).sum(axis=0)
        xv = (weight * (self.xv + (dx * dv.conj()).real / 2)).sum(axis=0)
        vv = (weight * (self.vv + square(dv) / 2)).sum(axis=0)
        return type(self)(point, velocity, xx, xv, vv)

    def change_speed(self, old: Floats, new: Floats) -> Self:
        """Slowing down scales the velocity; speeding up adds one of unknown direction."""
        scale = np.minimum(new / old, 1)
        vv = scale**2 * self.vv + np.maximum(new**2 - old**2, 0)
        return self._replace(velocity=scale * self.velocity, xv=scale * self.xv, vv=vv)

    def predict(self, gap: Floats, speed: Floats, time_constant: Floats) -> Self:
        """`gap` seconds later, by the integrated Ornstein-Uhlenbeck process.

        dv = −v dt / T + speed √(2 / T) dW, with T the `time_constant`. This is exact for any gap:
        constant velocity over short ones, and a random walk over long ones.
        """
        lost = -np.expm1(-gap / time_constant)
        kept, travel = 1 - lost, time_constant * lost  # F = [[1, travel], [0, kept]]
        q_xx = (speed * time_constant) ** 2 * (2 * gap / time_constant - lost * (2 + lost))
        return type(self)(
            self.point + travel * self.velocity,
            kept * self.velocity,
            self.xx + 2 * travel * self.xv + travel**2 * self.vv + q_xx,
            kept * (self.xv + travel * self.vv) + speed**2 * travel * lost,
            kept**2 * self.vv + speed**2 * (1 - kept**2),
        )

    def update(self, point: Points, noise: Floats, delay: Floats) -> tuple[Self, Floats, Floats]:
        """For H = [1, −delay] and R = noise. Also gives |innovation|² and its variance S."""
        cov_x, cov_v = self.xx - delay * self.xv, self.xv - delay * self.vv  # P Hᵀ
        variance = cov_x - delay * cov_v + noise
        innovation = point - (self.point - delay * self.velocity)
        updated = type(self)(
            self.point + cov_x / variance * innovation,
            self.velocity + cov_v / variance * innovation,
            self.xx - cov_x**2 / variance,
            self.xv - cov_x * cov_v / variance,
            self.vv - cov_v**2 / variance,
        )
        return updated, square(innovation), variance
