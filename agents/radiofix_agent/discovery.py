"""Listening to what a site's receivers hear, to find a device's id. Nothing is stored."""

import contextlib
import heapq
import threading
from typing import NamedTuple

from radiofix_broker.address import Broker
from radiofix_broker.connection import Connection, Message
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import HeardFrame, decode
from radiofix_schemas.topics import every, parse


class Nearby(NamedTuple):
    """A device at its strongest."""

    level: float  # dBm
    device: str
    receiver: str


def strongest_devices(
    broker: Broker, site: str, *, count: int, seconds: float, stop: threading.Event
) -> list[Nearby]:
    """The `count` devices heard most strongly in these seconds, in a crowd of any size."""
    best: dict[str, Nearby] = {}

    def hear(message: Message) -> None:
        nonlocal best
        with contextlib.suppress(RadiofixError):
            receiver = parse(message.topic).name
            for device, level in decode(HeardFrame, message.payload).rssi.items():
                if device not in best or level > best[device].level:
                    best[device] = Nearby(level, device, receiver)
        if len(best) > 2 * count:
            best = {nearby.device: nearby for nearby in heapq.nlargest(count, best.values())}

    connection = Connection(broker, on_message=hear)
    connection.subscribe(every(site, "heard"))
    with connection:
        stop.wait(seconds)
    return heapq.nlargest(count, best.values())
