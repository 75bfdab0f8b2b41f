"""Keeping time across a step of the system's clock."""

import sys
import time
from collections.abc import Callable

SMALLEST_STEP_SECONDS = 1.0


def elapsed() -> float:
    """Monotonic seconds that, unlike time.monotonic(), go on while the machine sleeps."""
    if sys.platform == "win32":
        return time.monotonic()
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def steady_clock() -> Callable[[], float]:
    """A clock of Unix seconds that is set now, and never again."""
    offset = time.time() - elapsed()
    return lambda: offset + elapsed()


class ClockSteps:
    """Detects steps of the wall clock, so that Unix times held in memory can be shifted too."""

    def __init__(self) -> None:
        self._steady = steady_clock()

    def take(self) -> float:
        """The seconds by which the clock has been stepped since the last call, or 0."""
        step = time.time() - self._steady()
        if abs(step) < SMALLEST_STEP_SECONDS:
            return 0.0
        self._steady = steady_clock()
        return step
