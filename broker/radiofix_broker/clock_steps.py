"""Noticing that the wall clock has been stepped."""

import time

SMALLEST_STEP_SECONDS = 1.0


class ClockSteps:
    """For whoever keeps Unix times in memory, and compares them with later ones."""

    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()

    def take(self) -> float:
        """The seconds by which the clock has been stepped since the last call, or 0."""
        step = time.time() - time.monotonic() - self._offset
        if abs(step) < SMALLEST_STEP_SECONDS:
            return 0.0
        self._offset += step
        return step
