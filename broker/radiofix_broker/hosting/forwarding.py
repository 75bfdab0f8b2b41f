"""The embedded broker's path from publisher to subscribers.

amqtt spends several tasks and unbounded queues on each message, and compares it with every
filter. So it handles only logins, subscribing and last wills, and never sees a PUBLISH.
"""

import asyncio
from collections.abc import Callable

from amqtt.adapters import WriterAdapter

from radiofix_broker.hosting.gate import Gate
from radiofix_broker.mqtt import wire

MAX_UNREAD_BYTES = 16 * 1024 * 1024  # a client this far behind has stalled, and is cut off


class Outlet(WriterAdapter):
    """Writes to a client once in each turn of the loop, and never waits for it.

    `on_answer` is called when a login, or a request to subscribe or unsubscribe, is answered.
    """

    def __init__(self, link: asyncio.Transport, on_answer: Callable[[], None]) -> None:
        self._link, self._on_answer = link, on_answer
        self._unwritten = bytearray()
        self._packet_id = 0

    def get_peer_info(self) -> tuple[str, int] | None:
        peer: tuple[str, int] | None = self._link.get_extra_info("peername")
        return peer

    def get_ssl_info(self) -> None:
        return None

    def write(self, data: bytes) -> None:
        if data[0] in (wire.CONNACK, wire.SUBACK, wire.UNSUBACK):
            self._on_answer()
        if not self._unwritten:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unwritten += data

    def publish(self, topic: str, payload: bytes, qos: int, *, retain: bool = False) -> None:
        """Send a message. Nothing is kept to send again over a later link."""
        self._packet_id = self._packet_id % 65_535 + 1
        self.write(wire.publish_packet(topic, payload, qos, self._packet_id, retain=retain))

    async def drain(self) -> None:
        pass

    async def close(self) -> None:
        self._flush()
        self._link.close()

    def _flush(self) -> None:
        data, self._unwritten = self._unwritten, bytearray()
        if data and not self._link.is_closing():
            self._link.write(data)
            if self._link.get_write_buffer_size() > MAX_UNREAD_BYTES:
                self._link.abort()


class Routes:
    """Who subscribes to what, and the retained messages."""

    def __init__(self, gate: Gate | None) -> None:
        self.gate = gate
        self._subscribers = wire.FilterTree()  # type: ignore[no-untyped-call]
        self._by_filter: dict[str, dict[Outlet, int]] = {}
        self._filters: dict[Outlet, set[str]] = {}
        self._retained: dict[str, tuple[bytes, int]] = {}

    def subscribe(self, outlet: Outlet, username: str | None, topic_filter: str, qos: int) -> None:
        """Add or change a subscription."""
        self._subscribers[topic_filter] = holders = self._by_filter.setdefault(topic_filter, {})
        holders[outlet] = qos
        if self.gate:
            self.gate.subscribed(outlet, username, topic_filter)
        self._filters.setdefault(outlet, set()).add(topic_filter)

    def unsubscribe(self, outlet: Outlet, topic_filter: str) -> None:
        """End a subscription, if there is one."""
        if topic_filter in self._filters.get(outlet, ()):
            self._filters[outlet].remove(topic_filter)
            if self.gate:
                self.gate.unsubscribed(outlet, topic_filter)
            del self._by_filter[topic_filter][outlet]
            if not self._by_filter[topic_filter]:
                del self._by_filter[topic_filter], self._subscribers[topic_filter]

    def leave(self, outlet: Outlet) -> None:
        """End all of a client's subscriptions."""
        for topic_filter in list(self._filters.get(outlet, ())):
            self.unsubscribe(outlet, topic_filter)
        self._filters.pop(outlet, None)

    def forward(self, topic: str, payload: bytes, qos: int) -> None:
        """Send a message to each subscriber, once."""
        wanted: dict[Outlet, int] = {}
        for holders in self._subscribers.iter_match(topic):  # type: ignore[no-untyped-call]
            for outlet, most in holders.items():
                wanted[outlet] = max(most, wanted.get(outlet, 0))
        for outlet, most in wanted.items():
            outlet.publish(topic, payload, min(qos, most))

    def retain(self, topic: str, payload: bytes, qos: int) -> None:
        """Keep a topic's message for later subscribers. An empty one clears it."""
        if payload:
            self._retained[topic] = payload, qos
        else:
            self._retained.pop(topic, None)

    def send_retained(self, outlet: Outlet, topic_filter: str, most: int) -> None:
        """Send a new subscriber what is kept for it."""
        names = self._retained.keys() & {topic_filter}
        if "+" in topic_filter or "#" in topic_filter:
            matcher = wire.FilterTree()  # type: ignore[no-untyped-call]
            matcher[topic_filter] = True
            stem = topic_filter.replace("#", "+").partition("+")[0].removesuffix("/")
            near = (topic for topic in self._retained if topic.startswith(stem))
            names = {topic for topic in near if any(matcher.iter_match(topic))}  # type: ignore[no-untyped-call]
        for topic in sorted(names):
            payload, qos = self._retained[topic]
            outlet.publish(topic, payload, min(qos, most), retain=True)
