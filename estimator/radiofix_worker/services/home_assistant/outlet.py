"""What the two ways of showing a site in Home Assistant have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from radiofix_broker.mqtt import Message
from radiofix_worker.services.home_assistant.site_state import SiteState


class Outlet(ABC):
    """Turns a site's changes into messages. It lasts for one connection, and does no I/O."""

    def __init__(self, site: str, state: SiteState) -> None:
        self._site, self._state = site, state

    @abstractmethod
    def hear(self, message: Message) -> None:
        """Take in a message of discovery, or Home Assistant's list of devices."""

    @abstractmethod
    def send(self, publish: Callable[[Message], bool], clock: float) -> None:
        """Send what has changed, at a time on a monotonic clock. What is refused is kept."""
