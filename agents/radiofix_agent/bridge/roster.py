"""The statuses of the receivers or phones that a bridge speaks for. No I/O, and no lock."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from radiofix_agent.bridge.report import Sign
from radiofix_broker.client.statuses import OFFLINE, online, status_message
from radiofix_broker.mqtt import Message
from radiofix_schemas.messages import MapPosition
from radiofix_schemas.topics import Channel, topic

MAX_SENDERS = 5_000


@dataclass(slots=True)
class Sender:
    """A receiver or a phone. Times are on a monotonic clock."""

    scanner: str
    sign: Sign | None = None  # the latest; None if it reports only when a tag is near
    position: MapPosition | None = None
    online: bool | None = None  # as its status has it
    expires: float = 0.0
    right_until: float = 0.0  # until when its clock is trusted


class Roster:
    """Publishes senders' statuses. One with no last will is offline after `silence` seconds."""

    def __init__(
        self, site: str, channel: Channel, silence: float, publish: Callable[[Message], bool]
    ) -> None:
        self._site, self._channel, self._silence, self._publish = site, channel, silence, publish
        self.senders: dict[str, Sender] = {}

    def note(self, name: str, scanner: str, now: float, sign: Sign | None = None) -> Sender | None:
        """Note that a sender is alive, and publish any change. None if there are too many."""
        if not (sender := self.senders.get(name)):
            if len(self.senders) >= MAX_SENDERS:
                return None
            sender = self.senders[name] = Sender(scanner)
        before = sender.online, sender.sign and sender.sign.problem
        sender.sign, sender.online = sign or sender.sign, sign.online if sign else True
        due = math.inf if sign and sign.has_will else now + self._silence
        sender.expires = max(sender.expires, due)
        if before != (sender.online, sender.sign and sender.sign.problem):
            self._publish_status(name, sender)
        return sender

    def place(self, name: str, position: MapPosition) -> None:
        """Note where a known sender stands, and publish any change."""
        if (sender := self.senders.get(name)) and sender.position != position:
            sender.position = position
            self._publish_status(name, sender)

    def repeat(self, now: float) -> None:
        """Repeat the heartbeats. Workers count a receiver as down once this stops."""
        for name, sender in list(self.senders.items()):
            if now < sender.expires:
                self._publish_status(name, sender)
            elif sender.online:
                sender.online = False
                # Its silence may only mean that no tag is near, which workers can judge.
                self._publish_status(name, sender, withdraw=sender.sign is None)
            elif len(self.senders) >= MAX_SENDERS:
                del self.senders[name]

    def lose_all(self) -> None:
        """Say that all are out of reach, and forget them until they are heard from."""
        while self.senders:
            name, sender = self.senders.popitem()
            if sender.online:
                sender.online = False
                self._publish_status(name, sender)

    def _publish_status(self, name: str, sender: Sender, *, withdraw: bool = False) -> None:
        sign, where = sender.sign or Sign(name), topic(self._site, self._channel, name)
        status = online(
            scanner=sender.scanner, room=sign.room, position=sender.position, problem=sign.problem
        )
        message = status_message(where, status if sender.online else OFFLINE)
        self._publish(message._replace(payload=b"") if withdraw else message)
