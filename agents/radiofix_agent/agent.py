"""A device's or receiver's link to its site."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import count
from typing import Literal, Self

from radiofix_agent import VERSION
from radiofix_agent.radio import Scan
from radiofix_broker.background import repeating
from radiofix_broker.client.statuses import HEARTBEAT_SECONDS, OFFLINE, online, status_message
from radiofix_broker.mqtt import Broker, Connection, Message, RefusedError
from radiofix_schemas.frames import Frame, ScanFrame, encode
from radiofix_schemas.topics import topic

MAX_QUEUED = 30  # a minute of scans; older ones say little of where the device is now
MAX_IN_FLIGHT = 10  # so that on a stalled link frames wait in the queue, which drops the oldest
SHORTEST_GAP_SECONDS = 1 / 45  # a worker steps one device's scans in turn, at most 50 a second


class Agent:
    """Publishes frames, with a heartbeat and a last will. Use it in a `with` block.

    It waits for a broker that is away, and raises RefusedError if the login or a frame is refused.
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
        self._queue: deque[bytes] = deque(maxlen=MAX_QUEUED)
        self._in_flight = self._dropped = 0
        self._lock = threading.RLock()
        self._last_scan: float | None = None
        self._problem: str | None = None
        self._refusal: str | None = None
        self._open = ExitStack()
        self._connection = Connection(
            broker,
            on_connect=self._resume,
            on_refused=self._refused,
            will=status_message(self._status_topic, OFFLINE),
        )

    def __enter__(self) -> Self:
        self._open.enter_context(self._connection.start(wait=True))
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
            self.send(ScanFrame(t=t, rssi=rssi, boot=self._boot, seq=next(self._sequence)))
            time.sleep(SHORTEST_GAP_SECONDS)

    def send(self, frame: Frame) -> None:
        """Queue a frame that comes from a scan just made."""
        self._raise_if_refused()
        with self._lock:
            self._dropped += len(self._queue) == MAX_QUEUED
            self._queue.append(encode(frame))
            self._drain()
        changed = self._last_scan is None or self._problem is not None
        self._last_scan, self._problem = time.monotonic(), None
        if changed:
            self._beat()

    def report(self, problem: str) -> None:
        """Tell the site what keeps this device from scanning, until the next frame."""
        self._problem = problem
        self._beat()

    def _drain(self) -> None:
        while self._queue and self._in_flight < MAX_IN_FLIGHT:
            if not self._connection.publish(Message(self._topic, self._queue[0], 1), self._done):
                return
            self._queue.popleft()
            self._in_flight += 1

    def _done(self, failure: str | None) -> None:
        with self._lock:
            self._in_flight -= 1
            self._dropped += failure is not None
            self._drain()

    def _resume(self) -> None:
        self._beat()
        with self._lock:
            self._drain()

    def _beat(self) -> None:
        age = None if self._last_scan is None else round(time.monotonic() - self._last_scan, 1)
        status = online(
            version=VERSION,
            scanner=self._scanner,
            scan_age=age,
            problem=self._problem,
            dropped=self._dropped,
        )
        self._connection.publish(status_message(self._status_topic, status))

    def _leave(self) -> None:
        self._connection.flush()
        self._connection.publish(status_message(self._status_topic, OFFLINE))

    def _refused(self, cause: str) -> None:
        self._refusal = cause

    def _raise_if_refused(self) -> None:
        if self._refusal:
            raise RefusedError(self._refusal)
