"""The interface that every sink fills."""

from abc import abstractmethod
from collections.abc import Set as AbstractSet
from contextlib import AbstractContextManager
from typing import NamedTuple

from radiofix_broker.mqtt import Broker


class SiteView(NamedTuple):
    """What a sink cannot learn from the broker. Rooms and zones are given by floor and name."""

    rooms: AbstractSet[tuple[str | None, str]]
    zones: AbstractSet[tuple[str | None, str]] = frozenset()
    assets: AbstractSet[str] = frozenset()  # devices that are not people
    deaf: bool = False  # it locates only tags, and all of its receivers are down


class Sink(AbstractContextManager[object]):
    """Passes one site's updates on to another system, while in a `with` block.

    It follows the site on threads of its own, so it never delays a batch. Every worker of the
    site may run one.
    """

    @abstractmethod
    def __init__(self, broker: Broker, site: str) -> None: ...

    @abstractmethod
    def follow(self, site: SiteView) -> None:
        """Take the site as it is, at first and then every half second."""

    @staticmethod
    @abstractmethod
    def retained_topics(site: str, device: str) -> list[str]:
        """Where it leaves retained messages about a device, for `forget` to clear."""
