"""Finding a tag's id among all that a site's receivers hear. Nothing is stored."""

import contextlib
import heapq
import threading
import time
from collections.abc import Collection
from typing import NamedTuple

from radiofix_broker.client.listening import is_live, listening
from radiofix_broker.mqtt import Broker
from radiofix_schemas import topics
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import HeardFrame, decode


class Discovered(NamedTuple):
    """A device, at the receiver that heard it most strongly."""

    rssi: float  # dBm
    id: str
    receiver: str


def discover(
    broker: Broker,
    site: str,
    count: int,
    seconds: float,
    stop: threading.Event,
    exclude: Collection[str] = (),
) -> list[Discovered]:
    """The `count` strongest devices, so that a tag held against a receiver comes first."""
    best: dict[str, Discovered] = {}
    with listening(broker, topics.every(site, "heard")) as messages:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not stop.is_set():
            if not (message := next(messages)) or message.retain:
                continue
            with contextlib.suppress(RadiofixError):
                receiver = topics.parse(message.topic).name
                frame = decode(HeardFrame, message.payload)
                for device, rssi in frame.rssi.items() if is_live(frame) else ():
                    if device not in exclude and (device not in best or rssi > best[device].rssi):
                        best[device] = Discovered(rssi, device, receiver)
            if len(best) > 2 * count:  # memory stays bounded in a crowd of any size
                best = {found.id: found for found in heapq.nlargest(count, best.values())}
    return heapq.nlargest(count, best.values())
