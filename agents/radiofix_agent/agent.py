"""A device's or receiver's link to its site."""

import contextlib
import logging
import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Literal, Self

from radiofix_agent import VERSION
from radiofix_agent.delivery.outbox import Outbox
from radiofix_agent.delivery.workers import WorkerWatch
from radiofix_agent.radio import Scan
from radiofix_broker.background import repeating
from radiofix_broker.client.clock import elapsed
from radiofix_broker.client.statuses import HEARTBEAT_SECONDS, OFFLINE, online, status_message
from radiofix_broker.mqtt import Broker, Connection, Message, RefusedError
from radiofix_broker.mqtt.session import OnDone
from radiofix_schemas.frames import FixFrame, ScanFrame
from radiofix_schemas.messages import Location, Status
from radiofix_schemas.topics import every, topic

log = logging.getLogger(__name__)

PUMP_SECONDS = 0.2  # so that a backlog flows with no pause of half a second
LEAVING_SECONDS, LEAVING_STEP_SECONDS = 5.0, 0.5  # for a backlog that goes on shrinking
SHORTEST_GAP_SECONDS = 1 / 45  # a worker steps one device's scans in turn, at most 50 a second


class Agent:
    """Publishes frames, with a heartbeat and a last will. Use it in a `with` block.

    It waits for a broker that is away, and keeps an hour of frames until a worker has them. It
    raises RefusedError if the login or a frame is refused.
    """

    def __init__(
        self,
        broker: Broker,
        site: str,
        name: str,
        *,
        channel: Literal["scan", "heard", "fix"] = "scan",
        scanner: str | None = None,
    ) -> None:
        self._topic = topic(site, channel, name)
        self._status_topic = topic(
            site, "status/receiver" if channel == "heard" else "status/agent", name
        )
        self._scanner = scanner
        self._boot, self._sequence = secrets.token_hex(4), count()
        self._outbox = Outbox(self._publish, elapsed, answered=channel != "heard")
        self._workers = WorkerWatch(self._outbox) if channel == "heard" else None
        self._lock = threading.RLock()
        self._last_scan: float | None = None
        self._problem: str | None = None
        self._refusal: str | None = None
        self._open = contextlib.ExitStack()
        self._connection = Connection(
            broker,
            on_message=self._hear,
            on_connect=self._resume,
            on_disconnect=self._pause,
            on_refused=self._refused,
            will=status_message(self._status_topic, OFFLINE),
        )
        word = every(site, "status/worker") if self._workers else topic(site, "location", name)
        self._connection.subscribe(word, optional=True)

    def __enter__(self) -> Self:
        self._open.enter_context(self._connection.start(wait=True))
        self._open.enter_context(repeating(self._pump, PUMP_SECONDS))
        self._open.callback(self._leave)
        self._open.enter_context(repeating(self._beat, HEARTBEAT_SECONDS))
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self._open.close()
        if error_type is None:
            self._raise_if_refused()

    def publish(self, scans: Iterable[Scan]) -> None:
        """Send each scan as it comes, but no faster than a worker follows one device."""
        for t, rssi in scans:
            self.send(ScanFrame(t=t, rssi=rssi))
            time.sleep(SHORTEST_GAP_SECONDS)

    def send(self, frame: ScanFrame | FixFrame) -> None:
        """Send a frame that comes from a scan just made."""
        self._raise_if_refused()
        if isinstance(frame, ScanFrame) and frame.boot is None:  # so that a repeat is known as one
            frame = frame.model_copy(update={"boot": self._boot, "seq": next(self._sequence)})
        with self._lock:
            self._outbox.send(frame)
        changed = self._last_scan is None or self._problem is not None
        self._last_scan, self._problem = time.monotonic(), None
        if changed:
            self._beat()

    def report(self, problem: str) -> None:
        """Tell the site what keeps this device from scanning, until the next frame."""
        self._problem = problem
        self._beat()

    def _publish(self, payload: bytes, on_done: OnDone) -> bool:
        def done(failure: str | None) -> None:
            with self._news():
                on_done(failure)

        return self._connection.publish(Message(self._topic, payload, 1, needs_reader=True), done)

    def _hear(self, message: Message) -> None:
        with contextlib.suppress(ValueError), self._news():
            if self._workers:
                status = Status.model_validate_json(message.payload)
                self._workers.note(message.topic, status, elapsed())
            elif not message.retain:
                self._outbox.answer(Location.model_validate_json(message.payload).t)

    def _resume(self) -> None:
        self._beat()
        with self._news():
            self._outbox.connected()

    def _pause(self) -> None:
        with self._lock:
            self._outbox.lose_worker()
            if self._workers:
                self._workers.forget()

    def _pump(self) -> None:
        with self._news():
            if self._workers:
                self._workers.expire(elapsed())

    @contextlib.contextmanager
    def _news(self) -> Iterator[None]:
        """Change what the outbox knows, and let it act on that."""
        with self._lock:
            yield
            if self._connection.connected:
                self._outbox.pump()

    def _beat(self) -> None:
        age = None if self._last_scan is None else round(time.monotonic() - self._last_scan, 1)
        status = online(
            version=VERSION,
            scanner=self._scanner,
            scan_age=age,
            problem=self._problem,
            dropped=self._outbox.frames.dropped,
        )
        self._connection.publish(status_message(self._status_topic, status))

    def _leave(self) -> None:
        self._connection.flush()
        frames, until = self._outbox.frames, time.monotonic() + LEAVING_SECONDS
        self._outbox.hurry()
        while (owed := frames.owed) and self._connection.connected and time.monotonic() < until:
            time.sleep(LEAVING_STEP_SECONDS)
            if frames.owed + 1 >= owed:  # at most one went, to look for a worker
                break
        if frames.owed:
            log.warning("stopped with %d scans that no worker has received", frames.owed)
        self._connection.publish(status_message(self._status_topic, OFFLINE))

    def _refused(self, cause: str) -> None:
        self._refusal = cause

    def _raise_if_refused(self) -> None:
        if self._refusal:
            raise RefusedError(self._refusal)
