"""Drains a site's log into its history, and keeps that within its limits."""

import time
from collections.abc import Iterator

from radiofix_store.backends.base import HISTORY
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.services.base import Service

DRAIN_SECONDS, UPKEEP_SECONDS, SUM_SECONDS = 4.0, 60.0, 900.0
SLICE_SECONDS = 0.25  # of upkeep in one round, plus the step that is under way
# A commit to SQLite writes some 100 kB however little it holds, so fewer entries wait this long.
FEW_ENTRIES, FEW_SECONDS = 1_000, 300.0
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
        self._drain_at = self._drain_few_at = self._upkeep_at = self._sum_at = -float("inf")
        self._upkeep: Iterator[None] | None = None  # that is under way
        self._settings = pipeline.snapshots.current.settings
        self._trusted: tuple[float, float] | None = None  # a Unix time, and when it was

    def run(self) -> bool:
        now = self.site.clock.now()
        if (settings := self.pipeline.snapshots.current.settings) != self._settings:
            self._settings, self._upkeep = settings, None
            self._drain_at = self._drain_few_at = self._upkeep_at = self._sum_at = now
        try:
            if now >= self._drain_at:
                self._drain(now)
        finally:  # a drain may have failed for want of the space that upkeep frees
            self._keep_up(now)
        return self._upkeep is not None

    def stop(self) -> None:
        self.site.metrics.history_bytes.remove_by_labels({"site": self.site.name})
        self._history.drain()

    def _drain(self, now: float) -> None:
        patient = now < self._drain_few_at and self._history.archive().name.startswith("sqlite:")
        if not patient or self.site.store.log.lag(HISTORY) >= FEW_ENTRIES:
            self._history.drain()
            self._drain_few_at = now + FEW_SECONDS
        self._drain_at = now + DRAIN_SECONDS

    def _keep_up(self, now: float) -> None:
        steps, self._upkeep = self._upkeep, None  # one that fails starts afresh when it is next due
        if steps is None:
            if now < self._upkeep_at:
                return
            self._upkeep_at, sums = now + UPKEEP_SECONDS, now >= self._sum_at
            steps = self._history.upkeep(self.site.clock.wall(), self._trusted_time(), sums=sums)
            self._sum_at = now + SUM_SECONDS if sums else self._sum_at
        until = time.monotonic() + SLICE_SECONDS
        for _ in steps:
            if time.monotonic() > until:
                self._upkeep = steps
                return
        self.site.metrics.history_bytes.labels(self.site.name).set(self._history.archive().size())

    def _trusted_time(self) -> float:
        wall, now = self.site.clock.wall(), self.site.clock.now()
        if self._trusted is None:
            last = self._history.archive().notes().expired_at
            self._trusted = last + TRUSTED_STOP_SECONDS if last else wall, now
        before, then = self._trusted
        self._trusted = min(wall, before + CATCH_UP_RATE * (now - then)), now
        return self._trusted[0]
