"""The site's clock, as its workers share it.

Deadlines and intervals are measured on it. It starts at Unix time and runs at the rate of a
monotonic clock, so it parts from the wall clock whenever that is stepped.
"""

from typing import NamedTuple

import msgpack

from radiofix_store.backends.base import KeyValueStore

CELL = ("workers", "clock")
BEAT_SECONDS = 1.0
OUTAGE_SECONDS = 3 * BEAT_SECONDS  # without a beat from any worker


class Beat(NamedTuple):
    """Written each second by every worker that can serve scans."""

    time: float  # on the site's clock
    wall: float  # the same moment in Unix seconds
    resumed: float  # on the site's clock, when the last outage ended
    scanned: float = 0.0  # when any device's own scan was last received
    blackout: float = 0.0  # when their last blackout ended; later than `scanned` if it goes on


class ServiceTime:
    """The latest beat."""

    def __init__(self, kv: KeyValueStore) -> None:
        self._kv = kv

    def get(self) -> Beat | None:
        """None if no worker has served the site since the store was made."""
        stored = self._kv.get(*CELL)
        return Beat(*msgpack.unpackb(stored)) if stored else None

    def replace(self, old: Beat | None, new: Beat) -> bool:
        """Write a beat, unless another worker has since `old` was read."""
        expected = old and msgpack.packb(old)
        return self._kv.write({CELL: msgpack.packb(new)}, expect=(CELL, expected), durable=False)

    def resumed(self, wall: float) -> float:
        """When the last outage ended; infinite if no worker is serving now."""
        beat = self.get()
        serving = beat is not None and wall - beat.wall <= 2 * OUTAGE_SECONDS
        return beat.resumed if beat and serving else float("inf")
