"""Saying that an agent, receiver or bridge is alive, and leaving word for when it is not."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from radiofix_broker.connection import Message
from radiofix_schemas.messages import Status

HEARTBEAT_SECONDS = 15.0
OFFLINE = Status(online=False)


def status_message(topic: str, status: Status) -> Message:
    """A retained status."""
    return Message(topic, status.model_dump_json(exclude_none=True).encode(), qos=1, retain=True)


def online(**details: object) -> Status:
    """A status that promises the next one within HEARTBEAT_SECONDS."""
    fields = {"online": True, "t": round(time.time(), 3), "interval": HEARTBEAT_SECONDS}
    return Status.model_validate(fields | details)


@contextmanager
def repeating(action: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call `action` at this interval, on a thread of its own, until the block ends."""
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(seconds):
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
