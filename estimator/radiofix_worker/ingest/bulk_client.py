"""paho, reading and writing many packets at a time.

paho makes four system calls to read a packet and one to write it, and builds locks and a table of
properties for each, which together cost a worker more than locating the scan does. So PUBLISH and
PUBACK are handled here, and all else by paho. This uses private methods, so pyproject.toml holds
paho to the minor version that they were read in.
"""

from functools import cache, cached_property
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.exception import MalformedPacket
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from radiofix_broker.mqtt.client import Client
from radiofix_broker.mqtt.wire import (
    PUBACK,
    PUBLISH,
    first_packet,
    publish_packet,
    variable_integer,
)

_READ_BYTES = 1 << 16  # more than a TLS record, so none is left half read, unseen by poll()
_LONGEST_PACKET = (1 << 28) - 1  # that MQTT can express


class BulkClient(Client):
    """Sends and delivers the same as `Client`, which a test holds it to."""

    _drained = False

    def send(
        self, topic: str, payload: bytes, qos: int, *, retain: bool, properties: Properties | None
    ) -> int:
        self._raise_for_invalid_topic(topic.encode())
        packet_id = self._mid_generate() if qos else 0
        rest = _packed(properties) + payload if self.mqtt5 else payload
        self._queue(publish_packet(topic, rest, qos, packet_id, retain=retain))
        return packet_id

    def read_some(self) -> bool:
        self._drained = False
        self.loop_read()
        return self._sock is not None and not self._drained

    @cached_property
    def _unread(self) -> bytearray:
        return bytearray()

    def _queue(self, packet: bytes) -> None:
        """A run of packets waits as one PUBACK, which paho reports to nobody once it is written."""
        if self._out_packet and (run := self._out_packet[-1])["command"] == PUBACK:
            run["packet"] += packet
            run["to_process"] += len(packet)
        else:
            self._packet_queue(PUBACK, bytearray(packet), 0, 1)

    def _packet_read(self) -> MQTTErrorCode:
        try:
            data = self._sock_recv(_READ_BYTES)
        except BlockingIOError:
            self._drained = True
            return MQTTErrorCode.MQTT_ERR_AGAIN
        except OSError:
            return MQTTErrorCode.MQTT_ERR_CONN_LOST
        if not data:
            return MQTTErrorCode.MQTT_ERR_CONN_LOST
        self._last_bytes_received = paho.time_func()
        self._drained = len(data) < _READ_BYTES and not self._ssl  # TLS gives one record at a time
        self._unread.extend(data)
        try:
            return self._handle_whole_packets(self._unread)
        except (MalformedPacket, ValueError, LookupError):
            return MQTTErrorCode.MQTT_ERR_PROTOCOL

    def _handle_whole_packets(self, unread: bytearray) -> MQTTErrorCode:
        while self._sock and (where := first_packet(unread, _LONGEST_PACKET)):
            header, body = unread[0], unread[where]
            del unread[: where.stop]
            if header & 0xF0 == PUBLISH:
                self._take_publish(header, body)
            elif header == PUBACK:
                answer = _reason(body[2] if len(body) > 2 else 0)
                published: Any = self._on_publish
                published(self, None, int.from_bytes(body[:2]), answer, None)
            else:
                self._in_packet.update(
                    {"command": header, "packet": body, "remaining_length": len(body)}
                )
                if failure := self._packet_handle():
                    return failure
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _take_publish(self, header: int, body: bytearray) -> None:
        qos, topic_end = header >> 1 & 3, 2 + 256 * body[0] + body[1]
        start = topic_end + (2 if qos else 0)
        packet_id = body[topic_end:start]
        if self.mqtt5:
            length, start = variable_integer(body, start)  # of its properties
            start += length
        topic = body[2:topic_end].decode(errors="replace")
        self.deliver(topic, bytes(body[start:]), 1 if qos else 0, bool(header & 1))
        if qos == 2:  # a broker may deliver above the QoS that was asked for
            self._send_pubrec(int.from_bytes(packet_id))
        elif qos:
            self._queue(b"%c\x02%b" % (PUBACK, bytes(packet_id)))


@cache
def _packed(properties: Properties | None) -> bytes:
    """A session makes each set of properties once, and never changes it."""
    return bytes(properties.pack()) if properties else b"\0"  # type: ignore[no-untyped-call]


@cache
def _reason(code: int) -> ReasonCode:
    return ReasonCode(PacketTypes.PUBACK, identifier=code)
