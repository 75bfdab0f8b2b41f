"""Listening to some topics for a short while, from the caller's own thread."""

import contextlib
import queue
from collections.abc import Collection, Iterator

from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_schemas.frames import ScanFrame

TICK_SECONDS = 0.1
MAX_WAITING = 10_000
LIVE_SECONDS = 2.0  # a scan that waited longer to be sent was made some steps away


def is_live(frame: ScanFrame) -> bool:
    """Whether a frame is of the present, and not of an agent's backlog."""
    return (frame.age or 0.0) <= LIVE_SECONDS


@contextlib.contextmanager
def listening(
    broker: Broker, *topic_filters: str, optional: Collection[str] = ()
) -> Iterator[Iterator[Message | None]]:
    """An endless stream of the messages, with None after each TICK_SECONDS of silence.

    The broker may refuse those of the filters that are `optional`.
    """
    arrived: queue.Queue[Message] = queue.Queue(MAX_WAITING)

    def keep(message: Message) -> None:
        with contextlib.suppress(queue.Full):
            arrived.put_nowait(message)

    def messages() -> Iterator[Message | None]:
        while True:
            try:
                yield arrived.get(timeout=TICK_SECONDS)
            except queue.Empty:
                yield None

    connection = Connection(broker, on_message=keep)
    for topic_filter in topic_filters:
        connection.subscribe(topic_filter, optional=topic_filter in optional)
    with connection:
        yield messages()
