"""Batches of Gaussians, a few for each device, and the moment matching that keeps them so."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from radiofix_estimator.core.arrays import Floats, Ints

_GOLDEN = (np.sqrt(5) - 1) / 2


def normal_points(count: int, planes: int) -> Floats:
    """(count, 2 × planes) points in opposite pairs, with exactly the unit covariance.

    In the first plane they lie on Vogel's spiral. A second has the same in a shuffled order.
    """
    half = np.arange(count // 2)
    spiral = np.sqrt(-2 * np.log((half + 0.5) / len(half))) * np.exp(1j * _GOLDEN * np.pi * half)
    shuffled = (spiral * (-1) ** half)[(half * np.sqrt(2) % 1).argsort()]
    points = np.column_stack([spiral, shuffled][:planes]).view(np.float64)
    points = np.linalg.solve(np.linalg.cholesky(points.T @ points / len(half)), points.T).T
    return np.vstack([points, -points]).astype(np.float32)


_POINTS = normal_points(128, 2)
_PRODUCTS = (_POINTS[:, :, None] * _POINTS[:, None]).reshape(len(_POINTS), -1)


class Gaussians(NamedTuple):
    """One for each device and mode."""

    mean: Floats  # (devices, modes, n)
    covariance: Floats  # (devices, modes, n, n)

    @property
    def variance(self) -> Floats:
        """(devices, modes): its mean over the axes."""
        return np.asarray(self.covariance.diagonal(axis1=2, axis2=3).mean(axis=2))

    def part(self, numbers: slice) -> Self:
        """The marginal of some of the numbers."""
        return type(self)(self.mean[..., numbers], self.covariance[..., numbers, numbers])

    def merged(self, weight: Floats) -> Self:
        """Moment matching over the modes, which leaves one."""
        mean = weight[:, None] @ self.mean
        apart = self.mean - mean
        spread = self.covariance + apart[..., None] * apart[..., None, :]
        return type(self)(mean, (weight[..., None, None] * spread).sum(axis=1, keepdims=True))

    def blended(self, other: "Gaussians", weight: Floats) -> Self:
        """Moment matching of each mode with the other's, which has this weight."""
        apart, w = other.mean - self.mean, weight[..., None, None]
        spread = (
            other.covariance - self.covariance + (1 - w) * apart[..., None] * apart[..., None, :]
        )
        return type(self)(self.mean + weight[..., None] * apart, self.covariance + w * spread)

    def times(
        self, log_factor: Callable[[Floats], Floats], four: Ints, origin: Floats
    ) -> tuple[Self, Floats]:
        """Assumed density filtering: the product with a factor on `four` numbers, and its log mass.

        Those are sampled, as float32 from the `origin`. The others follow them by regression.
        """
        cross, unit = self.covariance[..., four, :], np.eye(len(four))
        root = np.linalg.cholesky(cross[..., four] + 1e-6 * unit)
        slope = np.linalg.solve(root, cross).mT
        centre = (self.mean[..., None, four] - origin).astype(np.float32)
        weight = np.exp(log_factor(np.add(centre, _POINTS @ root.mT.astype(np.float32), order="C")))
        mass = weight.sum(axis=2)
        weight /= mass[..., None]
        mean, squares = weight @ _POINTS, (weight @ _PRODUCTS).reshape(root.shape)
        change = squares - mean[..., None] * mean[..., None, :] - unit
        change *= 1 - np.vecdot(weight, weight)[..., None, None]  # few samples understate a spread
        after = self.mean + np.matvec(slope, mean), self.covariance + slope @ change @ slope.mT
        return type(self)(*after), np.log(mass)
