"""Rate limits, by a fixed window of one second."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable

from fastapi import HTTPException


class Rates:
    """Counts each sender's requests in the current second."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._second, self._counts = 0, Counter[Hashable]()

    def allows(self, sender: Hashable, per_second: int) -> bool:
        """Count a request, and say whether it is within the limit."""
        with self._lock:
            if (second := int(self._clock())) != self._second:
                self._second, self._counts = second, Counter()
            self._counts[sender] += 1
            return self._counts[sender] <= per_second

    def check(self, sender: Hashable, per_second: int, advice: str = "") -> None:
        """Count a request, and refuse it if it is over the limit."""
        if not self.allows(sender, per_second):
            cause = f"this token has made over {per_second:,} requests in a second{advice}"
            raise HTTPException(429, cause, headers={"Retry-After": "1"})
