"""One anchor's position, height, bias and scale, from the ranges to it at surveyed places."""

from typing import NamedTuple, Self

import numpy as np

from radiofix_estimator.constants import AnchorFit
from radiofix_estimator.core import Floats
from radiofix_estimator.core.arrays import Points

SIGMAS_PER_MEDIAN = 1.4826  # of a Gaussian's absolute values
_FREE = 30.0  # metres, σ of a position that was not given, about where its ranges are shortest
_STRAIGHT = 2.0  # metres that a position can move with the law still about linear in it
_DIRECTIONS = 8  # from which the search starts, since a corridor leaves the side in doubt
_STEPS = 25
_DEGREES_OF_FREEDOM = 4.0  # of Student's t


class Law(NamedTuple):
    """The parameters are x, y, height, bias and scale. They may have leading axes."""

    parameters: Floats
    prior_sigma: Floats  # (5,)

    @classmethod
    def usual(cls, at: complex, rule: AnchorFit) -> Self:
        """Of an anchor whose position is given."""
        given = (at.real, rule.given_sigma), (at.imag, rule.given_sigma)
        return cls(*np.transpose([*given, rule.height, rule.bias, rule.scale]))

    @classmethod
    def fit(
        cls, points: Points, rise: Floats, metres: Floats, given: complex | None, rule: AnchorFit
    ) -> Self:
        """By Gauss-Newton with Student's t noise of unknown scale, from several starts.

        `rise` is the metres from the anchor's floor to that of each place.
        """
        nearest = metres.argsort()[len(metres) // 50]
        mean, sigma = cls.usual(points[nearest] if given is None else given, rule)
        starts = np.tile(mean, (_DIRECTIONS if given is None else 1, 1))
        if given is None:
            sigma[:2], turns = _FREE, 2 * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS
            starts[:, :2] += max(metres[nearest], 1) * np.array([np.cos(turns), np.sin(turns)]).T
        law, dof = cls(starts, sigma), _DEGREES_OF_FREEDOM
        for step in range(_STEPS + 1):
            expected, slopes = law.at(points, rise)
            residual, off = metres - expected, (law.parameters - mean) / sigma
            # Few places can be fitted exactly, so the usual noise counts for some of them.
            noise = (SIGMAS_PER_MEDIAN * np.median(abs(residual), axis=1, keepdims=True)) ** 2
            noise += rule.min_sigma**2 + rule.usual_sigma**2 * len(mean) / len(metres)
            if step < _STEPS:
                weighted = slopes.mT * ((dof + 1) / (dof * noise + residual**2))[:, None]
                matrix = weighted @ slopes + np.diag(sigma**-2 + _STRAIGHT**-2)  # damped
                gradient = weighted @ residual[..., None] - (off / sigma)[..., None]
                law = cls(law.parameters + np.linalg.solve(matrix, gradient)[..., 0], sigma)
        loss = (dof + 1) * np.log1p(residual**2 / (dof * noise.min())).sum(axis=1)
        return cls(law.parameters[(loss + (off**2).sum(axis=1)).argmin()], sigma.clip(0, _STRAIGHT))

    def at(self, points: Points, rise: Floats) -> tuple[Floats, Floats]:
        """The ranges at some places, and as (places, 5) their derivatives by the parameters."""
        x, y, height, bias, scale = np.moveaxis(self.parameters, -1, 0)[..., None]
        legs = np.broadcast_arrays(x - points.real, y - points.imag, height)
        distance = np.sqrt(sum(leg**2 for leg in legs) + rise**2 + 1e-6)
        slopes = [*(scale * leg / distance for leg in legs), np.ones_like(distance), distance]
        return bias + scale * distance, np.stack(slopes, axis=-1)
