"""Pedestrian dead reckoning: a phone's step count and compass become moves. No I/O."""

import cmath
import math
from bisect import bisect_right

from radiofix_schemas.frames import Move
from radiofix_schemas.limits import MAX_MOVE

STRIDE_METRES = 0.7  # the tracker learns each device's own
SLOWEST_STEP_SECONDS = 0.8  # steps that are counted after a rest were made no longer ago
# No one takes more steps in a second. A counter holds back its first few, until it is sure of them.
FASTEST_CADENCE, HELD_STEPS = 5.0, 20
COMPASS_SECONDS = 10.0  # for which a bearing stands
BEARING_GAP_SECONDS, KEPT_BEARINGS = 0.1, 600


class DeadReckoning:
    """Lays each step along the bearing of its time. A reading that is out of order is ignored."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._directions: list[complex] = []  # unit vectors, east + north·i
        self._total: float | None = None
        self._total_at = -math.inf  # when it last changed
        self._move: complex | None = None  # None if some of it is not known

    @property
    def has_moved(self) -> bool:
        """Whether there are steps to take."""
        return bool(self._move)

    def face(self, t: float, bearing: float) -> None:
        """Take in the compass, in degrees clockwise from north."""
        if not self._times or t - self._times[-1] >= BEARING_GAP_SECONDS:
            self._times.append(t)
            self._directions.append(cmath.rect(1.0, math.radians(90 - bearing)))
            del self._times[:-KEPT_BEARINGS], self._directions[:-KEPT_BEARINGS]

    def count(self, t: float, total: float) -> None:
        """Take in the step counter. Its first total is only where counting starts."""
        if t <= self._total_at or total == self._total:
            return
        last, seconds = self._total, t - self._total_at
        self._total, self._total_at = total, t
        if last is None:
            self._move = 0j
            return
        steps = round(total - last)
        most = min(FASTEST_CADENCE * seconds + HELD_STEPS, MAX_MOVE / STRIDE_METRES)
        if not 0 <= steps <= most:  # the counter was reset, or is at fault
            self._move = None
            return
        apart = min(seconds / max(steps, 1), SLOWEST_STEP_SECONDS)
        for step in range(steps):
            direction = self._direction(t - (step + 0.5) * apart)
            if self._move is None or direction is None:
                self._move = None
                return
            self._move += STRIDE_METRES * direction

    def take(self, t: float) -> Move | None:
        """The move since the last call. None unless both sensors have worked throughout."""
        move, self._move = self._move, None if self._total is None else 0j
        if move is None or abs(move) > MAX_MOVE or self._direction(t) is None:
            return None
        return round(move.real, 3), round(move.imag, 3)

    def _direction(self, t: float) -> complex | None:
        last = max(bisect_right(self._times, t) - 1, 0)
        fresh = self._times and abs(t - self._times[last]) <= COMPASS_SECONDS
        return self._directions[last] if fresh else None
