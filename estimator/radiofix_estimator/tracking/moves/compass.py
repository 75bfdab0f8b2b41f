"""What a site knows of its devices' moves before any is tracked: its north, and their stride."""

import cmath
import math
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from radiofix_estimator.core.arrays import Points, square
from radiofix_schemas.earth import Earth

_MIN_METRES = 50.0  # that a survey's walks must tell of
_MAX_APART = 20.0  # metres from a short step, beyond which a move is a fault
_MIN_AGREEMENT = 0.6  # the correlation of its moves with its steps, which turned phones lower


class Compass(NamedTuple):
    """A move times `factor`, as complex numbers, is the usual device's step on the site."""

    factor: complex = 1
    knows_north: bool = False
    knows_stride: bool = False

    @classmethod
    def of(cls, tracking: Mapping[str, float], earth: Earth | None) -> Self:
        """From what a model has learnt, or else from the site's place on Earth."""
        if "stride" in tracking:
            factor = cmath.rect(tracking["stride"], tracking["turn"])
            return cls(factor, knows_north=True, knows_stride=True)
        return cls(cmath.rect(1, math.radians(earth.bearing)), knows_north=True) if earth else cls()


def learn_compass(moves: Points, steps: Points) -> dict[str, float]:
    """More keys for a model's `tracking`, from a survey's moves and the steps that they told of."""
    plausible = abs(moves - steps) < _MAX_APART + 10 * abs(steps)  # and so not NaN
    moves, steps = moves[plausible], steps[plausible]
    if abs(moves).sum() < _MIN_METRES:
        return {}
    product, told, gone = np.vdot(moves, steps), square(moves).sum(), square(steps).sum()
    if abs(product) <= _MIN_AGREEMENT * math.sqrt(told * gone):
        return {}
    # The ratio of lengths. A regression would shorten the stride by each walk's compass error.
    return {"stride": round(math.sqrt(gone / told), 3), "turn": round(cmath.phase(product), 3)}
