"""The interface that every sink fills."""

from abc import abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager

from radiofix_broker.mqtt import Broker


class Sink(AbstractContextManager[object]):
    """Passes one site's updates on to another system, while in a `with` block.

    It follows the site on threads of its own, so it never delays a batch. Every worker of the
    site may run one.
    """

    @abstractmethod
    def __init__(self, broker: Broker, site: str) -> None: ...

    @abstractmethod
    def set_zones(self, zones: Iterable[tuple[str | None, str]]) -> None:
        """Take the floor and name of every room and zone, at first and whenever they change."""

    @staticmethod
    @abstractmethod
    def retained_topics(site: str, device: str) -> list[str]:
        """Where it leaves retained messages about a device, for `forget` to clear."""
