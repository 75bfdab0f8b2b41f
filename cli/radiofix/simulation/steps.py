"""A step counter and compass, with the errors of a phone in the hand."""

import cmath
import math

import numpy as np

from radiofix.simulation.building import Position
from radiofix_schemas.frames import Move

STRIDE_ERROR = 0.1  # of one person's stride, as a fraction of that assumed
LENGTH_NOISE = 0.1  # of each move
COMPASS_BIAS = math.radians(8)  # by how the phone is held
# Steel in the building turns the compass by so much, and alike over so many metres.
DISTURBANCE, DISTURBANCE_METRES = math.radians(10), 5.0


class StepCounter:
    """One person's. All the errors are standard deviations, and the site's y axis points north."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._error = cmath.rect(rng.normal(1, STRIDE_ERROR), rng.normal(0, COMPASS_BIAS))
        self._disturbance = rng.normal(0, DISTURBANCE)
        self._at: complex | None = None

    def move(self, at: Position) -> Move:
        """What it makes of the way from its last position."""
        here = complex(at.x, at.y)
        true, self._at = here - (here if self._at is None else self._at), here
        kept = math.exp(-abs(true) / DISTURBANCE_METRES)
        fresh = self._rng.normal(0, DISTURBANCE * math.sqrt(1 - kept**2))
        self._disturbance = kept * self._disturbance + fresh
        move = true * self._error * cmath.rect(self._rng.normal(1, LENGTH_NOISE), self._disturbance)
        return round(move.real, 3), round(move.imag, 3)
