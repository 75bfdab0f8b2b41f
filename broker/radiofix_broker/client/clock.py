"""Clocks that a step of the system's time does not move."""

import sys
import time
from collections.abc import Callable


def elapsed() -> float:
    """Monotonic seconds that, unlike time.monotonic(), go on while the machine sleeps."""
    if sys.platform == "win32":
        return time.monotonic()
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def steady_clock() -> Callable[[], float]:
    """A clock of Unix seconds that is set now, and never again."""
    offset = time.time() - elapsed()
    return lambda: offset + elapsed()
