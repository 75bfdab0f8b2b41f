"""Gaussian beliefs about position and velocity, with the Kalman filter's steps."""

from typing import NamedTuple, Self

import numpy as np

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.tracking.trackers.base import Points, square


class Kinematics(NamedTuple):
    """Arrays of one shape. Both axes have the covariance [[xx, xv], [xv, vv]]."""

    point: Points
    velocity: Points
    xx: Floats
    xv: Floats
    vv: Floats

    def blend(self, weight: Floats) -> Self:
        """The Gaussian with the moments of a mixture along the first axis."""
        point = (weight * self.point).sum(axis=0)
        velocity = (weight * self.velocity).sum(axis=0)
        apart, faster = self.point - point, self.velocity - velocity
        return type(self)(
            point,
            velocity,
            (weight * (self.xx + square(apart) / 2)).sum(axis=0),
            (weight * (self.xv + (apart * faster.conj()).real / 2)).sum(axis=0),
            (weight * (self.vv + square(faster) / 2)).sum(axis=0),
        )

    def change_pace(self, old: Floats, new: Floats) -> Self:
        """Slowing down scales the velocity; speeding up adds one of unknown direction."""
        kept = np.minimum(new / old, 1)
        vv = kept**2 * self.vv + np.maximum(new**2 - old**2, 0)
        return self._replace(velocity=kept * self.velocity, xv=kept * self.xv, vv=vv)

    def predict(self, gap: Floats, pace: Floats, persistence: Floats) -> Self:
        """`gap` seconds later, by the integrated Ornstein-Uhlenbeck process.

        dv = −v dt / T + pace √(2 / T) dW, with T the `persistence`. This is exact for any gap:
        straight on over short ones, and a random walk over long ones.
        """
        lost = -np.expm1(-gap / persistence)
        kept, carry = 1 - lost, persistence * lost
        wander = (pace * persistence) ** 2 * (2 * gap / persistence - lost * (2 + lost))
        return type(self)(
            self.point + carry * self.velocity,
            kept * self.velocity,
            self.xx + 2 * carry * self.xv + carry**2 * self.vv + wander,
            kept * (self.xv + carry * self.vv) + pace**2 * carry * lost,
            kept**2 * self.vv + pace**2 * (1 - kept**2),
        )

    def update(self, point: Points, noise: Floats, lag: Floats) -> tuple[Self, Floats, Floats]:
        """Take in point = x − lag·v + noise. Also gives the miss squared and its variance."""
        with_x, with_v = self.xx - lag * self.xv, self.xv - lag * self.vv
        variance = with_x - lag * with_v + noise
        miss = point - (self.point - lag * self.velocity)
        updated = type(self)(
            self.point + with_x / variance * miss,
            self.velocity + with_v / variance * miss,
            self.xx - with_x**2 / variance,
            self.xv - with_x * with_v / variance,
            self.vv - with_v**2 / variance,
        )
        return updated, square(miss), variance
