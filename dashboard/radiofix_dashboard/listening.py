"""Listening to raw scans, which the dashboard does only for as long as an editor asks."""

import contextlib
import queue
from collections.abc import Generator

from radiofix_broker import Broker
from radiofix_broker.connection import Connection, Message
from radiofix_schemas import topics
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import AnyFrame, decode

TICK_SECONDS = 0.2
MAX_WAITING = 10_000


def listen(
    broker: Broker, topic_filter: str, kind: type[AnyFrame]
) -> Generator[tuple[str, AnyFrame] | None, None, None]:
    """Each frame with its sender, and None at every quiet tick. Close it to unsubscribe."""
    arrived: queue.Queue[Message] = queue.Queue(MAX_WAITING)

    def keep(message: Message) -> None:
        if not message.retain:
            with contextlib.suppress(queue.Full):
                arrived.put_nowait(message)

    connection = Connection(broker, on_message=keep)
    connection.subscribe(topic_filter)
    with connection:
        while True:
            try:
                message = arrived.get(timeout=TICK_SECONDS)
                yield topics.parse(message.topic).name, decode(kind, message.payload)
            except (queue.Empty, RadiofixError):
                yield None
