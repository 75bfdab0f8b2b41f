"""A circuit breaker for the store: after a failure, it is not tried again for a moment."""

import logging
import time

from radiofix_store import StoreError
from radiofix_worker.observability.metrics import Metrics

log = logging.getLogger(__name__)

OPEN_SECONDS = 0.5  # between tries, so that a stalled store does not keep the loop from the broker
RECOVERY_SECONDS = 1.5  # without a failure; one success proves little, as a full store still reads


class CircuitBreaker:
    """Told of failures and successes by every thread."""

    def __init__(self, metrics: Metrics) -> None:
        self.problem: str | None = "not yet connected to the store"
        self._metrics = metrics
        self._failed_at = -float("inf")

    @property
    def is_open(self) -> bool:
        """Whether it failed too recently to be tried again."""
        return time.monotonic() < self._failed_at + OPEN_SECONDS

    def failed(self, error: StoreError) -> None:
        """Note a failure, and log it at a limited rate."""
        if self._metrics.may_log("", "store"):
            log.warning("%s; trying again", error)
        self.problem, self._failed_at = str(error), time.monotonic()

    def succeeded(self) -> None:
        """Note a success."""
        if time.monotonic() > self._failed_at + RECOVERY_SECONDS:
            self.problem = None
