"""A connection to the site that keeps each frame until a worker has it."""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

from radiofix_agent.delivery.outbox import Outbox, Pace
from radiofix_agent.delivery.saved import SavedBacklog
from radiofix_agent.delivery.workers import WorkerWatch
from radiofix_broker.background import repeating
from radiofix_broker.client.clock import elapsed
from radiofix_broker.client.statuses import OFFLINE, status_message
from radiofix_broker.mqtt import Broker, Connection, Message, RefusedError
from radiofix_broker.mqtt.session import OnDone
from radiofix_schemas import topics
from radiofix_schemas.messages import Location, Status

log = logging.getLogger(__name__)

PUMP_SECONDS = 0.2  # so that a backlog flows with no pause of half a second
SAVE_SECONDS = 3.0  # the most of a backlog that a crash loses; each save costs a flash card a sync
LEAVING_SECONDS, LEAVING_STEP_SECONDS = 5.0, 0.5  # for a backlog that goes on shrinking


class Link:
    """Joins an outbox to a connection and to the disk. Use it in a `with` block.

    Delivery is confirmed by the answers to `device`, or without one by workers' heartbeats.
    With a `spool` folder, the backlog survives a restart.
    """

    def __init__(
        self,
        broker: Broker,
        site: str,
        status_topic: str,
        pace: Pace,
        *,
        device: str | None = None,
        spool: Path | None = None,
        on_connect: Callable[[], None],
        on_message: Callable[[Message], None] = lambda _: None,
    ) -> None:
        self.outbox = Outbox(self._publish, elapsed, pace, answered=device is not None)
        self.refusals: deque[str] = deque(maxlen=1)
        """Why the broker last refused a message or a subscription."""
        self._workers = None if device else WorkerWatch(self.outbox)
        self._saved = SavedBacklog(spool) if spool else None
        self._on_connect, self._on_message = on_connect, on_message
        self._offline = status_message(status_topic, OFFLINE)
        self._lock, self._open = threading.RLock(), contextlib.ExitStack()
        self.connection = Connection(
            broker,
            on_message=self._hear,
            on_connect=self._resume,
            on_disconnect=self._pause,
            on_refused=self.refusals.append,
            will=self._offline,
        )
        confirmations = (
            topics.topic(site, "location", device)
            if device
            else topics.every(site, "status/worker")
        )
        self._confirming = confirmations.removesuffix("+")
        self.connection.subscribe(confirmations, optional=True)

    def __enter__(self) -> Self:
        self._save()
        self._open.enter_context(self.connection.start(wait=True))
        self._open.enter_context(repeating(self._pump, PUMP_SECONDS))
        self._open.callback(self._leave)
        if self._saved:
            self._open.enter_context(repeating(self._save, SAVE_SECONDS))
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @property
    def dropped(self) -> int:
        """How many frames were given up."""
        return self.outbox.frames.dropped + (self._saved.dropped if self._saved else 0)

    def send(self, topic: str, payload: bytes, t: float = 0.0) -> None:
        """Send a frame that was just made. A device's answer names it by its `t`."""
        with self._lock:
            self.outbox.send(topic, payload, t)

    def raise_if_refused(self) -> None:
        """Raise RefusedError if the broker has refused anything."""
        if self.refusals:
            raise RefusedError(self.refusals[0])

    def _publish(self, topic: str, payload: bytes, on_done: OnDone | None) -> bool:
        if on_done is None:
            return self.connection.publish(Message(topic, payload))

        def done(failure: str | None) -> None:
            with self._updating():
                on_done(failure)

        return self.connection.publish(Message(topic, payload, 1, needs_reader=True), done)

    def _hear(self, message: Message) -> None:
        if not message.topic.startswith(self._confirming):
            self._on_message(message)
            return
        with contextlib.suppress(ValueError), self._updating():
            if self._workers:
                status = Status.model_validate_json(message.payload)
                self._workers.note(message.topic, status, elapsed())
            elif not message.retain:
                self.outbox.answer(Location.model_validate_json(message.payload).t)

    def _resume(self) -> None:
        self._on_connect()
        with self._updating():
            self.outbox.connected()

    def _pause(self) -> None:
        with self._lock:
            self.outbox.lose_worker()
            if self._workers:
                self._workers.forget()

    def _pump(self) -> None:
        with self._updating():
            if self._workers:
                self._workers.expire(elapsed())

    @contextlib.contextmanager
    def _updating(self) -> Iterator[None]:
        """Lock the outbox for a change, and then let it send whatever has become due."""
        with self._lock:
            yield
            if self.connection.connected:
                self.outbox.pump()

    def _save(self, *, stalled: bool = False) -> None:
        """Bring the disk up to date, outside the lock, since a sync can take seconds."""
        if not self._saved:
            return
        restored = self._saved.restore()
        with self._lock:
            self.outbox.restore(restored)
            in_outage, undelivered = stalled or self.outbox.frames.owed, self.outbox.undelivered()
        self._saved.keep_only(undelivered)
        if in_outage:
            self._saved.add(undelivered)

    def _leave(self) -> None:
        self._save()  # first, as a service manager may not wait for the rest
        flushed = self.connection.flush()
        frames, until = self.outbox.frames, time.monotonic() + LEAVING_SECONDS
        self.outbox.hurry()
        while (owed := frames.owed) and self.connection.connected and time.monotonic() < until:
            time.sleep(LEAVING_STEP_SECONDS)
            if frames.owed + 1 >= owed:  # at most one went, to look for a worker
                break
        self._save(stalled=not flushed)
        if frames.owed:
            log.warning("stopped with %d scans that no worker has received", frames.owed)
        self.connection.publish(self._offline)
