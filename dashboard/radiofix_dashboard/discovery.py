"""Finding a tag to enrol among all that receivers hear. Nothing of it is stored."""

import heapq
import time
from contextlib import closing

from pydantic import BaseModel, Field

from radiofix_broker import Broker
from radiofix_dashboard.listening import listen
from radiofix_schemas import topics
from radiofix_schemas.frames import HeardFrame
from radiofix_store import Store

MAX_LISTED = 30
MAX_REMEMBERED = 50_000


class Stranger(BaseModel):
    """An address that is not enrolled."""

    id: str
    receiver: str = Field(description="The one that heard it loudest")
    level: float = Field(description="dBm")


def discover(broker: Broker, store: Store, seconds: float) -> list[Stranger]:
    """The loudest strangers, so that a tag held against a receiver comes first."""
    enrolled = store.enrolment.names()
    loudest: dict[str, tuple[float, str]] = {}
    until = time.monotonic() + seconds
    with closing(listen(broker, topics.every(store.site_name, "heard"), HeardFrame)) as frames:
        for heard in frames:
            if time.monotonic() > until or len(loudest) > MAX_REMEMBERED:
                break
            if heard:
                receiver, frame = heard
                for address in frame.rssi.keys() - enrolled.keys():
                    report = frame.rssi[address], receiver
                    loudest[address] = max(report, loudest.get(address, report))
    listed = heapq.nlargest(MAX_LISTED, loudest.items(), key=lambda item: item[1])
    return [Stranger(id=name, receiver=by, level=level) for name, (level, by) in listed]
