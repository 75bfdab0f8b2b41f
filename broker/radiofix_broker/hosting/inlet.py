"""Reading one client of the embedded broker."""

import asyncio
import time
from typing import cast

from radiofix_broker.hosting.forwarding import MAX_UNREAD_BYTES, Outlet, Routes
from radiofix_broker.hosting.shedding import Shedder
from radiofix_broker.mqtt import wire

HELD_BYTES = 1 << 16  # while a client is held up, no more than about this is read from it
FULL_READ_BYTES = 1 << 16  # a read of this much may have left more behind
GATE_SECONDS = 0.05
SUBSCRIBE_SECONDS = 5.0  # amqtt never answers a request that is malformed


class Inlet(asyncio.StreamReader):
    """Forwards what the client publishes as it arrives. amqtt reads the other packets from it."""

    outlet: Outlet

    def __init__(self, routes: Routes, shedder: Shedder) -> None:
        super().__init__()
        self._routes, self._shedder = routes, shedder
        self._unread = bytearray()
        self._started = self._held = self._ended = False
        self._timer: asyncio.TimerHandle | None = None
        self._behind_since: float | None = None

    @property
    def abandoned(self) -> bool:
        """Whether the client has left, with nothing more to be read."""
        return self._ended and not self._unread

    def set_transport(self, transport: asyncio.BaseTransport) -> None:
        self._link = cast("asyncio.Transport", transport)
        self.outlet = Outlet(self._link, on_answer=lambda: self._hold(0))

    def feed_data(self, data: bytes) -> None:  # type: ignore[override]
        self._unread += data
        if len(data) < FULL_READ_BYTES:
            self._behind_since = None
        else:
            self._behind_since = self._behind_since or time.monotonic()
            self._shedder.note_lag(time.monotonic() - self._behind_since)
        self._advance()

    def feed_eof(self) -> None:
        self._ended = True
        self._advance()

    def _hold(self, seconds: float | None) -> None:
        """Take no packet for this long, or else until amqtt answers."""
        self._held = True
        if self._timer:
            self._timer.cancel()
        if seconds is not None:
            self._timer = asyncio.get_running_loop().call_later(seconds, self._resume)

    def _resume(self) -> None:
        self._held = False
        self._link.resume_reading()
        self._advance()

    def _advance(self) -> None:
        try:
            self._take_packets()
        except ValueError:
            self._link.abort()
        if self._link.is_closing() or (self._ended and not self._held):
            self._unread.clear()
            super().feed_eof()
        elif self._held and len(self._unread) > HELD_BYTES:
            self._link.pause_reading()

    def _take_packets(self) -> None:
        while not self._held and (span := wire.first_packet(self._unread, MAX_UNREAD_BYTES)):
            packet = bytes(self._unread[: span.stop])
            kind = packet[0] & 0xF0
            if not self._started:
                self._started = True
                super().feed_data(packet)
                self._hold(None)
            elif kind == wire.PUBLISH:
                if not self._forward(packet[0], packet[span]):
                    self._hold(GATE_SECONDS)
                    return
            elif kind == wire.PUBREL:
                self.outlet.write(bytes([wire.PUBCOMP, 2]) + packet[span][:2])
            elif kind == wire.PINGREQ:
                self.outlet.write(bytes([wire.PINGRESP, 0]))
            elif kind != wire.PUBACK:
                super().feed_data(packet)
                self._hold(SUBSCRIBE_SECONDS)  # what it publishes next may be for itself
            del self._unread[: span.stop]

    def _forward(self, header: int, body: bytes) -> bool:
        """False if the gate holds it up."""
        qos, topic_end = header >> 1 & 3, 2 + int.from_bytes(body[:2])
        topic, start = body[2:topic_end].decode(), topic_end + (2 if qos else 0)
        if not topic or topic[0] == "$" or "+" in topic or "#" in topic or start > len(body):
            raise ValueError("a malformed PUBLISH")
        if self._routes.gate and self._routes.gate.holds(topic):
            return False
        if self._shedder.admits(topic, time.monotonic()):
            self._routes.forward(topic, body[start:], qos)
        if header & 1:
            self._routes.retain(topic, body[start:], qos)
        if qos:
            answer = wire.PUBACK if qos == 1 else wire.PUBREC
            self.outlet.write(bytes([answer, 2]) + body[topic_end:start])
        return True
