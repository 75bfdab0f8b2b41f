"""Whether the store is working, and leaving it alone for a moment when it is not."""

import logging
import time

from radiofix_store import StoreError
from radiofix_worker.metrics import Metrics

log = logging.getLogger(__name__)

REST_SECONDS = 0.5  # between tries, so that a stalled store does not keep the loop from the broker
PROOF_SECONDS = 1.5  # without a failure; a store that is full still answers reads


class StoreWatch:
    """Told of failures and successes by every thread."""

    def __init__(self, metrics: Metrics) -> None:
        self.problem: str | None = "not yet connected to the store"
        self._metrics = metrics
        self._failed_at = -float("inf")

    @property
    def resting(self) -> bool:
        """Whether it failed too recently to be tried again."""
        return time.monotonic() < self._failed_at + REST_SECONDS

    def failed(self, error: StoreError) -> None:
        """Note a failure, and log it at a limited rate."""
        if self._metrics.may_log("", "store"):
            log.warning("%s; trying again", error)
        self.problem, self._failed_at = str(error), time.monotonic()

    def worked(self) -> None:
        """Note a success."""
        if time.monotonic() > self._failed_at + PROOF_SECONDS:
            self.problem = None
