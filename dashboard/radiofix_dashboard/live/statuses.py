"""The liveness that agents, receivers, bridges and workers report."""

import contextlib
import threading
import time
from typing import Literal

from pydantic import Field

from radiofix_broker.connection import Message
from radiofix_schemas import topics
from radiofix_schemas.messages import Status

CHANNELS: tuple[topics.Channel, ...] = (
    "status/worker",
    "status/agent",
    "status/receiver",
    "status/bridge",
)
MISSED_REPORTS = 3  # a dead bridge leaves no last will for its receivers
MAX_PARTS = 200_000

Condition = Literal["working", "faulty", "silent", "offline"]


class Part(Status):
    """One agent, receiver, bridge or worker."""

    kind: str
    name: str
    condition: Condition
    reported: float | None = Field(description="When its status came, in Unix seconds")


class Statuses:
    """Written by the connection's thread, and read by any."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: dict[str, dict[str, tuple[Status, float | None]]] = {c: {} for c in CHANNELS}

    def note(self, message: Message) -> None:
        """Take in one status message. An empty one removes the part."""
        with self._lock, contextlib.suppress(ValueError, KeyError):
            _, channel, name = topics.parse(message.topic)
            latest = self._latest[channel]
            latest.pop(name, None)
            if message.payload and len(latest) < MAX_PARTS:
                status = Status.model_validate_json(message.payload)
                latest[name] = (status, status.t if message.retain else time.time())

    def parts(self, channel: topics.Channel, now: float) -> list[Part]:
        """All parts of one kind, by name."""
        with self._lock:
            latest = sorted(self._latest[channel].items())
        return [
            Part(
                kind=channel.removeprefix("status/"),
                name=name,
                condition=_condition(status, reported, now),
                reported=reported,
                **dict(status),
            )
            for name, (status, reported) in latest
        ]


def _condition(status: Status, reported: float | None, now: float) -> Condition:
    if not status.online:
        return "offline"
    if status.interval and reported and now - reported > MISSED_REPORTS * status.interval:
        return "silent"
    return "faulty" if status.problem else "working"
