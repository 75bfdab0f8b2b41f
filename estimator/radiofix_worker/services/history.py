"""Drains a site's log into its history, and keeps that within its limits."""

from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.services.base import Service

DRAIN_SECONDS = 5.0
TRIM_SECONDS = 60.0
# Expiry follows a clock that has leapt forward at this many times the real rate, so that a wrong
# clock can be set right before it has cost much.
CATCH_UP_RATE = 10.0
TRUSTED_STOP_SECONDS = 86_400.0  # a longer time since the last expiry may be such a leap


class HistoryWriter(Service):
    """The one writer of a site's history."""

    name, seconds, stuck_seconds = "history", 0.5, 900.0

    def __init__(self, pipeline: Pipeline, part: str = "") -> None:
        super().__init__(pipeline, part)
        self._history = self.site.store.history
        self._drain_at = self._trim_at = -float("inf")
        self._settings = pipeline.snapshots.current.settings
        self._trusted: tuple[float, float] | None = None  # a Unix time, and when it was

    def run(self) -> None:
        site, now = self.site, self.site.clock.now()
        if (settings := self.pipeline.snapshots.current.settings) != self._settings:
            self._settings, self._drain_at, self._trim_at = settings, now, now
        if now < self._drain_at:
            return
        try:
            self._history.drain()
            self._drain_at = now + DRAIN_SECONDS
        finally:  # a drain may have failed for want of the space that this frees
            if now >= self._trim_at and not self._history.is_converting():
                self._trim_at = now + TRIM_SECONDS
                size = self._history.trim(self._trusted_time())
                site.metrics.history_bytes.labels(site.name).set(size)

    def stop(self) -> None:
        self._history.drain()

    def _trusted_time(self) -> float:
        wall, now = self.site.clock.wall(), self.site.clock.now()
        if self._trusted is None:
            last = self._history.archive().notes().expired_at
            self._trusted = last + TRUSTED_STOP_SECONDS if last else wall, now
        before, then = self._trusted
        self._trusted = min(wall, before + CATCH_UP_RATE * (now - then)), now
        return self._trusted[0]
