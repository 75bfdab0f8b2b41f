"""Publishing what the store has taken."""

from collections import deque
from collections.abc import Callable, Sequence

from radiofix_broker.connection import Connection, Message
from radiofix_schemas import topics
from radiofix_schemas.frames import ScanFrame, encode
from radiofix_store import Record
from radiofix_worker.metrics import Metrics
from radiofix_worker.update import Update

# Workers renew a state every few minutes. If they are gone for good, so is where people were.
STATE_EXPIRY_SECONDS = 86_400


class Publisher:
    """Publishes for one site, and notes which events the broker has accepted."""

    def __init__(
        self, connection: Connection, site: str, metrics: Metrics, clock: Callable[[], float]
    ) -> None:
        self.accepted: deque[tuple[str, bytes]] = deque()
        """Events that can leave the outbox."""
        self._connection, self._site, self._metrics, self._clock = connection, site, metrics, clock
        self._locations = topics.every(site, "location").removesuffix("+")

    def updates(self, updates: Sequence[Update]) -> None:
        """Publish the answers, events and states of committed updates, and count them."""
        publish, metrics, now = self._connection.publish, self._metrics, self._clock()
        answered = unsent = late = unmodelled = 0
        for update in updates:
            for step, location in update.answers:
                late += step.gap is None
                if publish(Message(self._locations + update.device, location, step.qos)):
                    answered += 1
                    metrics.latency.observe(now - step.received)
                else:
                    unsent += 1
            if update.record.links:
                unmodelled += len(update.steps) - len(update.answers)
                self._merged_scans(update)
            for event in update.events:
                self.event(update.device, event)
            if update.removed:
                self._retain(update.device, b"")
            elif update.announces:
                self.state(update.device, update.record)
        if unmodelled:
            cause = "waiting for a model of the receivers: `radiofix fit --kind heard`"
            metrics.drop(self._site, "no_model", cause, unmodelled)
        if unsent:
            metrics.drop(self._site, "broker", "the broker is not taking answers", unsent)
        metrics.answered.labels(self._site).inc(answered)
        metrics.late.labels(self._site).inc(late)
        metrics.unfixed.labels(self._site).inc(sum(update.unfixed for update in updates))
        metrics.events.labels(self._site).inc(sum(len(update.events) for update in updates))
        metrics.sequence_gaps.labels(self._site).inc(sum(update.skipped for update in updates))

    def event(self, device: str, event: bytes) -> None:
        """Publish an event. It stays in the outbox until the broker has accepted it."""

        def done(failure: str | None) -> None:
            if not failure:
                self.accepted.append((device, event))

        self._connection.publish(Message(topics.topic(self._site, "event", device), event, 1), done)

    def state(self, device: str, record: Record) -> None:
        """Publish a device's retained state."""
        if state := record.state(device, self._clock()):
            self._retain(device, state.model_dump_json().encode())

    def _retain(self, device: str, payload: bytes) -> None:
        topic = topics.topic(self._site, "state", device)
        self._connection.publish(
            Message(topic, payload, 1, retain=True, expiry=STATE_EXPIRY_SECONDS)
        )

    def _merged_scans(self, update: Update) -> None:
        for step in update.steps:
            if step.kind == "heard":
                frame = ScanFrame.model_construct(t=step.t, rssi=step.content)
                topic = topics.topic(self._site, "merged", update.device)
                self._connection.publish(Message(topic, encode(frame)))
