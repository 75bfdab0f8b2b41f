"""A site's clock, which no step of the wall clock moves, and the outages of its workers."""

import time
from collections.abc import Callable
from typing import NamedTuple

from radiofix_store.tables.service_time import BEAT_SECONDS, OUTAGE_SECONDS, Beat, ServiceTime

GRACE_SECONDS = 5.0  # after this worker's own outage, for devices to be heard
LONGEST_BLACKOUT_SECONDS = 900.0
_JITTER_SECONDS = 0.05  # a smaller difference between two clocks is only the time between readings


class Clocks(NamedTuple):
    """The machine's clocks."""

    wall: Callable[[], float] = time.time
    monotonic: Callable[[], float] = time.monotonic


class Scanning(NamedTuple):
    """The last scan from any device that scans, and their last blackout: all silent together."""

    last: float = 0.0
    blackout: float = 0.0  # when it ended; any time after `last` while it goes on

    def blackout_end(self, now: float) -> float:
        """One that goes on is believed only for so long, since they may all have left."""
        going_on = self.blackout > self.last and now > self.last
        return min(now, self.last + LONGEST_BLACKOUT_SECONDS) if going_on else self.blackout

    def merged(self, other: "Scanning") -> "Scanning":
        """A later scan ends a blackout."""
        last = max(self.last, other.last)
        return Scanning(last, max(self.blackout_end(last), other.blackout_end(last)))


class SiteClock:
    """The machine's monotonic clock, set by the beat that all workers keep in the store."""

    def __init__(self, shared: ServiceTime, clocks: Clocks) -> None:
        self._shared, self._clocks = shared, clocks
        beat, wall = shared.get(), clocks.wall()
        now = beat.time + max(0.0, wall - beat.wall) if beat else wall
        self._base, self._wall_offset = now - clocks.monotonic(), wall - now
        self.resumed = 0.0
        """When the last time ended in which no worker could serve the site."""
        self.scanning = Scanning(*beat[3:]) if beat else Scanning()
        self._failed_at, self._beat_at = now, -float("inf")
        # After a step back while it was stopped, nothing says for how long that was.
        self._interrupted, self._lost = True, beat is not None and wall < beat.wall - BEAT_SECONDS

    def now(self) -> float:
        """Seconds on the site's clock."""
        return self._clocks.monotonic() + self._base

    def at(self, monotonic: float) -> float:
        """A reading of the monotonic clock, on the site's clock."""
        return monotonic + self._base

    def wall(self) -> float:
        """Unix seconds."""
        return self._clocks.wall()

    def wall_offset(self) -> float:
        """Unix time minus the site's clock."""
        change = self.wall() - self.now() - self._wall_offset
        if abs(change) > _JITTER_SECONDS:
            self._wall_offset += change
        if change > OUTAGE_SECONDS:  # perhaps the machine slept, which the monotonic clock omits
            self.note_outage()
            self._lost = True
        return self._wall_offset

    def note_outage(self) -> None:
        """Say that this worker could not serve scans until now."""
        self._failed_at, self._interrupted = self.now(), True

    @property
    def in_grace_period(self) -> bool:
        """True just after an outage of this worker, while a device's silence means nothing."""
        return self.now() < self._failed_at + GRACE_SECONDS

    @property
    def was_unserved(self) -> bool:
        """Whether no other worker served the site during this one's last outage."""
        return self.resumed >= self._failed_at

    def beat(self) -> None:
        """Tell the others that the site is being served, if that is due, and learn from them."""
        self.wall_offset()
        if not self._interrupted and self.now() < self._beat_at:
            return
        known = self._shared.get()
        if known and (lead := known.time - self.now()) > _JITTER_SECONDS:
            self._base, self._wall_offset = self._base + lead, self._wall_offset - lead
        now, resumed = self.now(), max(self.resumed, known.resumed if known else 0.0)
        unserved = known is None or self._failed_at - known.time > OUTAGE_SECONDS
        if self._lost or (self._interrupted and unserved):
            resumed = max(resumed, self._failed_at)
        self.resumed = resumed
        self.scanning = self.scanning.merged(Scanning(*known[3:]) if known else Scanning())
        beat = Beat(now, self.wall(), resumed, *self.scanning)
        if self._shared.replace(known, beat) or not self._lost:
            self._interrupted = self._lost = False
            self._beat_at = now + BEAT_SECONDS
