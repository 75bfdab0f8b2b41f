"""The sink that drains a site's journal into its history, and keeps that within its limits."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Self

from radiofix_schemas.errors import RadiofixError
from radiofix_store import Store

log = logging.getLogger(__name__)

DRAIN_SECONDS = 5.0
TRIM_SECONDS = 60.0
# A round costs about the same for each device however much it has, so a large site has fewer.
MOST_OF_THE_TIME = 0.1
# Expiry follows a clock that has leapt forward at this many times the real rate, so that a wrong
# clock can be set right before it has cost much.
CATCH_UP_RATE = 10.0
TRUSTED_STOP_SECONDS = 86_400.0  # a longer time since the last expiry may be such a leap
_TICK_SECONDS = 0.25
_LEAVE_SECONDS = 3.0  # that stopping waits for a database that has stalled


class HistorySink(AbstractContextManager[object]):
    """Works on a thread of its own while in a `with` block. Every worker of a site runs one."""

    def __init__(
        self,
        store: Store,
        wall: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self.problem: str | None = None
        self.size = 0
        """Of the site's history, in bytes."""
        self._store, self._wall, self._monotonic = store, wall, monotonic
        self._drain_at = self._trim_at = -float("inf")
        self._trusted: tuple[float, float] | None = None  # a Unix time, and when it was
        self._leave = threading.Event()
        self._thread = threading.Thread(target=self._run, name="history", daemon=True)

    def follow_settings(self) -> None:
        """Apply the site's limits soon, since they may have changed."""
        self._drain_at = self._trim_at = -float("inf")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leave.set()
        self._thread.join(_LEAVE_SECONDS)

    def _run(self) -> None:
        while not self._leave.wait(_TICK_SECONDS):
            if self._monotonic() >= self._drain_at:
                self._round()
        self._trim_at = float("inf")
        self._round()

    def _round(self) -> None:
        began, history, problem = time.thread_time(), self._store.history, None
        self._drain_at = self._monotonic() + DRAIN_SECONDS
        try:
            try:
                history.drain()
            finally:  # a drain may have failed for want of the space that this frees
                if self._monotonic() >= self._trim_at and not history.is_converting():
                    self._trim_at = self._monotonic() + TRIM_SECONDS
                    self.size = history.trim(self._trusted_time())
        except RadiofixError as error:
            problem = str(error)
        except Exception as error:
            problem = f"history failed: {type(error).__name__}"
            if problem != self.problem:
                log.exception("site %s: cannot write history", self._store.site_name)
        if problem and not self.problem:
            log.warning("site %s: %s; it waits in the store", self._store.site_name, problem)
        elif self.problem and not problem:
            log.info("site %s: history is being written again", self._store.site_name)
        self.problem = problem
        self._drain_at += min((time.thread_time() - began) / MOST_OF_THE_TIME, TRIM_SECONDS)

    def _trusted_time(self) -> float:
        if self._trusted is None:
            last = self._store.history.archive().notes().expired_at
            self._trusted = last + TRUSTED_STOP_SECONDS if last else self._wall(), self._monotonic()
        (before, then), now = self._trusted, self._monotonic()
        self._trusted = min(self._wall(), before + CATCH_UP_RATE * (now - then)), now
        return self._trusted[0]
