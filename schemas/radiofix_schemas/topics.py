"""The MQTT topics of a site: `radiofix/<site>/<channel>/<name>`."""

import re
from typing import Literal, NamedTuple

from radiofix_schemas.names import BadNameError, check_name

ROOT = "radiofix"
PHONES = "radiofix-phone"  # apart, since apps also send GPS positions, which only a bridge may read

Channel = Literal[
    "scan",
    "heard",
    "merged",
    "survey",
    "ack",
    "fix",
    "enrol",
    "location",
    "state",
    "event",
    "alert",
    "status/agent",
    "status/receiver",
    "status/bridge",
    "status/worker",
]
STATUS_CHANNELS: tuple[Channel, ...] = (
    "status/worker",
    "status/agent",
    "status/receiver",
    "status/bridge",
)


class Topic(NamedTuple):
    """The parts of a topic. `name` is the device, receiver or worker that it concerns."""

    site: str
    channel: str
    name: str


def topic(site: str, channel: Channel, name: str) -> str:
    """The topic for one device, receiver or worker."""
    return f"{ROOT}/{check_name(site, 'site')}/{channel}/{check_name(name)}"


def every(site: str, channel: Channel) -> str:
    """The filter that matches all names on a channel."""
    return f"{ROOT}/{check_name(site, 'site')}/{channel}/+"


def phone_prefix(site: str, name: str) -> str:
    """What the topics of a phone's app start with."""
    return f"{PHONES}/{check_name(site, 'site')}/{check_name(name)}/"


def parse(text: str) -> Topic:
    """Split a topic, and refuse one whose name radiofix could not answer to."""
    levels = text.split("/")
    if len(levels) < 4 or levels[0] != ROOT:
        raise BadNameError(f"{text[:100]!r} is not a radiofix topic")
    return Topic(levels[1], "/".join(levels[2:-1]), check_name(levels[-1]))


def discovery_node(site: str) -> str:
    """The level of Home Assistant's discovery topics that belongs to a site."""
    return f"radiofix_{discovery_id(site)}"


def discovery_id(text: str) -> str:
    """Text in the characters that discovery allows, such that different texts stay different."""
    return re.sub(r"[^a-zA-Z0-9-]", lambda match: f"_{match[0].encode().hex('_')}", text)
