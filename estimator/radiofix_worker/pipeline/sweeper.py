"""Deadlines: closing windows, timing devices out, and sending what was left unsent."""

from collections import deque

from radiofix_worker.pipeline.pipeline import Pipeline

SWEEP_SECONDS = 1.0
SWEEP_SIZE = 256


class Sweeper:
    """Runs between batches, on the worker's main loop."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._site = pipeline, pipeline.site
        self._table = pipeline.site.store.tracks.table
        self._claim_at = 0.0

    def sweep(self, *, review: bool = True) -> None:
        """Do what is due, and perhaps publish some outdated states again."""
        now = self._site.clock.now()
        due = self._pipeline.due_windows(now, SWEEP_SIZE)
        if now >= self._claim_at:
            self._claim_at = now + SWEEP_SECONDS
            self.clear_outbox()
            # In the grace period no device may time out, and subscribers may still be away.
            if not self._site.clock.in_grace_period:
                due += self._claim(now)
        if due:
            self._pipeline.run({device: [] for device in due})
        if review and self._pipeline.review.due and self._site.connection.backlog < SWEEP_SIZE:
            self._review(self._pipeline.review.due)

    def clear_outbox(self) -> None:
        """Take the events that the broker has accepted out of the outbox."""
        if accepted := self._pipeline.publisher.accepted:
            self._table.sent([accepted.popleft() for _ in range(len(accepted))])

    def _claim(self, now: float) -> list[str]:
        claimed = self._table.claim(now, SWEEP_SIZE)
        if claimed.more:
            self._claim_at = now
        for device, event in claimed.messages:
            self._pipeline.publisher.event(device, event)
        return claimed.devices

    def _review(self, devices: deque[str]) -> None:
        some = [devices.popleft() for _ in range(min(SWEEP_SIZE, len(devices)))]
        for update in self._pipeline.run({device: [] for device in some}):
            if not (update.publishes_state or update.removed):
                self._pipeline.publisher.state(update.device, update.state)
