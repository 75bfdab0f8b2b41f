"""The heartbeat and the last will of an agent, receiver or bridge."""

import time

from radiofix_broker.mqtt.connection import Message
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
