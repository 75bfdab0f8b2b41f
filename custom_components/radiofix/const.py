"""The names and shapes of what the integration stores, and of what the site tells it."""

from typing import Any, Literal, NotRequired, TypedDict

DOMAIN = "radiofix"
SITE, DEVICES = "site", "devices"
MAX_NAME_LENGTH = 64


class Device(TypedDict):
    """One that is tracked. No key is stored: a phone's id is the hash of its key."""

    name: str
    id: str
    kind: Literal["person", "asset"]


class Thing(TypedDict):
    """What is shown as one device of Home Assistant's."""

    kind: Literal["site", "device", "area"]
    id: str  # with which the unique ids of its entities begin
    name: str
    room: NotRequired[str | None]  # that a device is in, or that an area is
    attributes: NotRequired[dict[str, Any]]  # of a device, with its `presence`
    occupies: NotRequired[list[str]]  # the keys of the areas that a person is in


class Finding(TypedDict):
    """One of the site's health checks."""

    code: str
    severity: Literal["fault", "warning", "note"]
    cause: str
    fix: str
