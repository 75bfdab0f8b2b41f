"""The names of what the integration stores."""

from typing import Literal, TypedDict

DOMAIN = "radiofix"
SITE, DEVICES = "site", "devices"


class Device(TypedDict):
    """One that is tracked. No key is stored: a phone's id is the hash of its key."""

    name: str
    id: str
    kind: Literal["person", "asset"]
