"""Publishes locations, events and states, once the store has committed them."""

import logging
from collections import deque
from collections.abc import Sequence

from radiofix_broker.mqtt import Message
from radiofix_schemas import topics
from radiofix_schemas.frames import ScanFrame, encode
from radiofix_store import DeviceState
from radiofix_store.names.labels import name_json
from radiofix_worker.context import SiteContext
from radiofix_worker.device.update import DeviceUpdate
from radiofix_worker.ingest.fair_queue import OVERLOAD
from radiofix_worker.pipeline.snapshot import SnapshotLoader

log = logging.getLogger(__name__)

# Workers renew a state every few minutes. Once they stop, the broker forgets where people were.
STATE_EXPIRY_SECONDS = 86_400


class Publisher:
    """Publishes for one site, by name, and notes which events the broker has accepted."""

    def __init__(self, site: SiteContext, snapshots: SnapshotLoader) -> None:
        self.accepted: deque[tuple[str, bytes]] = deque()
        """Events that can leave the outbox."""
        self._site, self._connection = site.name, site.connection
        self._metrics, self._clock, self._snapshots = site.metrics, site.clock, snapshots
        self._locations = topics.every(site.name, "location").removesuffix("+")

    def updates(self, updates: Sequence[DeviceUpdate]) -> None:
        """Publish the answers, events and states of committed updates, and count them."""
        publish, metrics, now = self._connection.publish, self._metrics, self._clock.now()
        answered = unsent = late = moves = unmodelled = 0
        register = self._snapshots.current.register
        for update in updates:
            device = register.devices.name(update.device)
            for step, location in update.answers:
                late += step.gap is None
                moves += step.move_only
                if publish(
                    Message(self._locations + device, name_json(location, register), step.qos)
                ):
                    answered += 1
                    metrics.latency.observe(now - step.received)
                else:
                    unsent += 1
            if update.state.window.closed_at:
                unmodelled += len(update.steps) - len(update.answers)
                self._merged_scans(device, update)
            for event in update.events:
                self.event(update.device, event)
            if update.removed:
                self._retain(device, b"")
            elif update.publishes_state:
                self.state(update.device, update.state)
        if unmodelled:
            cause = (
                "waiting for a model of the receivers: place them, or `radiofix fit --kind heard`"
            )
            metrics.drop(self._site, "no_model", cause, unmodelled, noted=False)  # no device scans
        if unsent:
            metrics.drop(self._site, "broker", "the broker is not taking answers", unsent)
        metrics.answered.labels(self._site).inc(answered)
        metrics.late.labels(self._site).inc(late)
        metrics.move_only.labels(self._site).inc(moves)
        self._count(updates)

    def event(self, device: str, event: bytes) -> None:
        """Publish an event. It stays in the outbox until the broker has accepted it."""

        def done(failure: str | None) -> None:
            if not failure:
                self.accepted.append((device, event))

        register = self._snapshots.current.register
        topic = topics.topic(self._site, "event", register.devices.name(device))
        named = name_json(event, register)
        self._connection.publish(Message(topic, named, 1), done)

    def state(self, device: str, stored: DeviceState) -> None:
        """Publish a device's retained state."""
        if state := stored.state(device, self._clock.wall()):
            register, payload = self._snapshots.current.register, state.model_dump_json().encode()
            named = name_json(payload, register)
            self._retain(register.devices.name(device), named)

    def _count(self, updates: Sequence[DeviceUpdate]) -> None:
        metrics = self._metrics
        metrics.unfixed.labels(self._site).inc(sum(update.unfixed for update in updates))
        metrics.events.labels(self._site).inc(sum(len(update.events) for update in updates))
        metrics.sequence_gaps.labels(self._site).inc(sum(u.intake.skipped for u in updates))
        if absurd := sum(update.intake.absurd for update in updates):
            metrics.absurd_moves.labels(self._site).inc(absurd)
        if shed := sum(update.intake.shed for update in updates):
            metrics.drop(self._site, "overload", OVERLOAD, shed)
        if lost := sum(update.intake.unparked for update in updates):
            metrics.backlog_lost.labels(self._site).inc(lost)
            if metrics.may_log(self._site, "backlog"):
                log.warning("site %s: backlogs come faster than they can be worked off", self._site)

    def _retain(self, device: str, payload: bytes) -> None:
        topic = topics.topic(self._site, "state", device)
        self._connection.publish(
            Message(topic, payload, 1, retain=True, expiry=STATE_EXPIRY_SECONDS)
        )

    def _merged_scans(self, device: str, update: DeviceUpdate) -> None:
        for step in update.steps:
            if step.kind == "heard" and not step.move_only:
                frame = ScanFrame.model_construct(t=step.t, rssi=step.content, range=step.range)
                topic = topics.topic(self._site, "merged", device)
                self._connection.publish(Message(topic, encode(frame)))
