"""What workers' heartbeats tell a receiver or bridge, whose frames get no answer of their own."""

from typing import NamedTuple

from radiofix_agent.delivery.outbox import Outbox
from radiofix_schemas.liveness import NO_MODEL
from radiofix_schemas.messages import Status

LATE_SECONDS = 3.0  # a heartbeat that is later than this has missed its turn
EARLY_SECONDS = 0.1  # an earlier one means that the worker has reconnected
# A broker ends a vanished worker's session within 6 s, and hands it frames until then.
VANISH_SECONDS = 8.0


class _Beat(NamedTuple):
    healthy: bool
    next_t: float  # by the worker's clock
    deadline: float  # by ours


class WorkerWatch:
    """Frames were received if every worker's heartbeats went on unbroken, before and after."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._beats: dict[str, _Beat] = {}

    def note(self, worker: str, status: Status, now: float) -> None:
        """Take in a worker's status."""
        was_listening, last = self._listening(), self._beats.pop(worker, None)
        on_time = False
        if status.online and status.t and status.interval:
            deadline = now + status.interval + LATE_SECONDS
            healthy = status.problem in (None, NO_MODEL)  # a site being set up is in no outage
            self._beats[worker] = _Beat(healthy, status.t + status.interval, deadline)
            on_time = last is not None and -EARLY_SECONDS < status.t - last.next_t < LATE_SECONDS
        unbroken = was_listening and self._listening() and (on_time or last is None)
        self._outbox.workers(listening=self._listening(), unbroken=unbroken)
        if unbroken and on_time:
            self._outbox.vouch(now - VANISH_SECONDS)

    def expire(self, now: float) -> None:
        """Count workers that have missed a heartbeat as gone."""
        for worker in [name for name, beat in self._beats.items() if now > beat.deadline]:
            self.note(worker, Status(online=False), now)

    def forget(self) -> None:
        """Start again. The next link brings each worker's retained status."""
        self._beats = {}

    def _listening(self) -> bool:
        """All must be healthy, since the broker gives a faulty one its share of the frames."""
        return bool(self._beats) and all(beat.healthy for beat in self._beats.values())
