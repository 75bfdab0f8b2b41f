"""A timer queue."""

import heapq
import math
from typing import Generic, TypeVar

Key = TypeVar("Key", str, tuple[str, str])


class Timers(Generic[Key]):
    """A key has one timer, the earliest that was set. Whoever is woken too soon sets another."""

    def __init__(self) -> None:
        self._due: dict[Key, float] = {}
        self._heap: list[tuple[float, Key]] = []

    def set(self, key: Key, due: float) -> None:
        """Have a key come up at a time, unless it does before."""
        if due < self._due.get(key, math.inf):
            self._due[key] = due
            heapq.heappush(self._heap, (due, key))

    def take(self, now: float) -> list[Key]:
        """The keys whose time has come."""
        keys: list[Key] = []
        while self._heap and self._heap[0][0] <= now:
            due, key = heapq.heappop(self._heap)
            if self._due.get(key) == due:
                del self._due[key]
                keys.append(key)
        return keys
