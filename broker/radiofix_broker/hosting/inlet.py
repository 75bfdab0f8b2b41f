"""Reading one client of the embedded broker."""

import asyncio
import contextlib
import time

from amqtt.adapters import StreamReaderAdapter
from paho.mqtt import client as paho

from radiofix_broker.hosting.forwarding import MAX_UNREAD_BYTES, Outlet, Routes
from radiofix_broker.hosting.shedding import Shedder

READ_BYTES = 1 << 16  # then other clients have their turn
GATE_SECONDS = 0.05
SUBSCRIBE_SECONDS = 1.0  # amqtt never answers a request that is malformed


class Inlet(StreamReaderAdapter):
    """Forwards what the client publishes, and gives amqtt the other packets, the login first."""

    def __init__(
        self,
        login: bytes,
        reader: asyncio.StreamReader,
        outlet: Outlet,
        routes: Routes,
        shedder: Shedder,
    ) -> None:
        super().__init__(reader)
        self._outlet, self._routes, self._shedder = outlet, routes, shedder
        self._for_amqtt, self._unread = login, bytearray()
        self._subscribing = False
        self._behind_since: float | None = None

    async def read(self, n: int = -1) -> bytes:
        """Safe to cancel, as amqtt does at each keepalive."""
        while n and not self._for_amqtt:
            if self._subscribing:  # what it publishes next may be for itself
                self._subscribing = False
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._outlet.subscribed.wait(), SUBSCRIBE_SECONDS)
            if not self._take_packets():
                if self._outlet.closed:
                    raise ConnectionAbortedError("the broker is stopping")
                await asyncio.sleep(GATE_SECONDS)
            elif not self._for_amqtt:
                await self._fill()
        taken, self._for_amqtt = self._for_amqtt[:n], self._for_amqtt[n:]
        return taken

    async def _fill(self) -> None:
        await asyncio.sleep(0)  # for other clients, and for amqtt to handle a DISCONNECT
        if not (data := await self._reader.read(READ_BYTES)):
            raise asyncio.IncompleteReadError(b"", 1)
        self._unread += data
        if len(data) < READ_BYTES:
            self._behind_since = None
        else:
            self._behind_since = self._behind_since or time.monotonic()
            self._shedder.note_lag(time.monotonic() - self._behind_since)

    def _take_packets(self) -> bool:
        """Go on until a packet is for amqtt, or is not whole. False if the gate holds one up."""
        while not self._for_amqtt and (span := _first_packet(self._unread)):
            packet = bytes(self._unread[: span.stop])
            kind = packet[0] & 0xF0
            if kind == paho.PUBLISH:
                if not self._forward(packet[0], packet[span]):
                    return False
            elif kind == paho.PUBREL:
                self._outlet.write(bytes([paho.PUBCOMP, 2]) + packet[span][:2])
            elif kind != paho.PUBACK:
                self._for_amqtt = packet
                self._subscribing = kind in (paho.SUBSCRIBE, paho.UNSUBSCRIBE)
                self._outlet.subscribed.clear()
            del self._unread[: span.stop]
        return True

    def _forward(self, header: int, body: bytes) -> bool:
        qos, topic_end = header >> 1 & 3, 2 + int.from_bytes(body[:2])
        topic, start = body[2:topic_end].decode(), topic_end + (2 if qos else 0)
        if not topic or topic[0] == "$" or "+" in topic or "#" in topic or start > len(body):
            raise ConnectionAbortedError("a malformed PUBLISH")
        if self._routes.gate and self._routes.gate.holds(topic):
            return False
        if self._shedder.admits(topic, time.monotonic()):
            self._routes.forward(topic, body[start:], qos)
        if header & 1:
            self._routes.retain(topic, body[start:], qos)
        if qos:
            answer = paho.PUBACK if qos == 1 else paho.PUBREC
            self._outlet.write(bytes([answer, 2]) + body[topic_end:start])
        return True


def _first_packet(data: bytearray) -> slice | None:
    """Where the body of the first packet lies, if all of it has come."""
    length = 0
    for index, digit in enumerate(data[1:5]):
        length |= (digit & 0x7F) << 7 * index
        if length > MAX_UNREAD_BYTES or (index == 3 and digit & 0x80):
            raise ConnectionAbortedError("an oversized packet")
        if not digit & 0x80:
            start = index + 2
            return slice(start, start + length) if len(data) >= start + length else None
    return None
