"""The statuses of agents, receivers, bridges and workers: sending them, and keeping the latest."""

import threading
import time
from collections import defaultdict

from radiofix_broker.client.clock import ClockSteps
from radiofix_broker.mqtt import Message
from radiofix_schemas import topics
from radiofix_schemas.liveness import Heartbeat
from radiofix_schemas.messages import Status
from radiofix_schemas.names import transmitter_id

HEARTBEAT_SECONDS = 15.0
OFFLINE = Status(online=False)  # the last will, which is also sent on a clean exit


def online(**details: object) -> Status:
    """A heartbeat, which by default promises the next within HEARTBEAT_SECONDS."""
    fields = {"online": True, "t": round(time.time(), 3), "interval": HEARTBEAT_SECONDS}
    return Status.model_validate(fields | details)


def status_message(topic: str, status: Status, expiry: int | None = None) -> Message:
    """A retained status."""
    payload = status.model_dump_json(exclude_none=True).encode()
    return Message(topic, payload, qos=1, retain=True, expiry=expiry)


class Statuses:
    """The latest status of up to `limit` senders on each channel. Any thread may use it.

    Stored times shift with a step of the wall clock, unless the caller's clock is `steady`.
    """

    def __init__(self, limit: int = 200_000, *, steady: bool = False) -> None:
        self._limit, self._lock = limit, threading.Lock()
        self._steps = None if steady else ClockSteps()
        self._latest: dict[str, dict[str, Heartbeat]] = defaultdict(dict)

    def note(self, message: Message, now: float) -> bool:
        """Take in a status; an empty one removes its sender. False if it is invalid."""
        try:
            _, channel, name = topics.parse(message.topic)
            key = transmitter_id(name) if channel == "status/receiver" else name
            status = Status.model_validate_json(message.payload) if message.payload else None
        except ValueError:
            return False
        with self._lock:
            self._follow_clock()
            latest = self._latest[channel]
            if status is None:
                latest.pop(key, None)
            elif key in latest or len(latest) < self._limit:
                sent = (status.t and min(status.t, now)) if message.retain else now
                latest[key] = Heartbeat(name, status, sent)
        return True

    def remove(self, channel: topics.Channel, key: str) -> None:
        """Forget a sender, until it reports again."""
        with self._lock:
            self._latest[channel].pop(key, None)

    def of(self, channel: topics.Channel) -> dict[str, Heartbeat]:
        """The heartbeats on a channel, by name. A receiver's name is spelt as in a model."""
        with self._lock:
            self._follow_clock()
            return self._latest[channel].copy()

    def _follow_clock(self) -> None:
        """A heartbeat keeps its age when the wall clock is stepped."""
        if self._steps and (step := self._steps.take()):
            for latest in self._latest.values():
                latest |= {k: h._replace(time=h.time + step) for k, h in latest.items() if h.time}
