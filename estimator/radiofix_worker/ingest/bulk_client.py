"""paho, reading and writing many packets at a time.

paho makes four system calls to read a packet and one to write it, and builds a table of
properties for each, which together cost a worker more than locating the scan does. This overrides
private methods, so pyproject.toml holds paho to the minor version that they were read in.
"""

import io
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.properties import VariableByteIntegers

from radiofix_broker.mqtt.client import Client

_READ_BYTES = 1 << 16  # more than a TLS record, so none is left half read, unseen by poll()


class BulkClient(Client):
    """Sends and delivers the same as `Client`, which a test holds it to."""

    _unread, _unread_size, _drained = io.BytesIO(), 0, False

    def read_some(self) -> bool:
        self._drained = False
        self.loop_read()
        while self._sock and self._unread.tell() < self._unread_size:
            self.loop_read()
        return self._sock is not None and not self._drained

    def loop_write(self) -> MQTTErrorCode:
        queue, run = self._out_packet, []
        while queue and queue[0]["command"] & 0xF0 in (paho.PUBLISH, paho.PUBACK):
            packet = queue.popleft()
            run.append(packet["packet"][packet["pos"] :])
        if data := b"".join(run):
            # As a PUBACK, which paho reports to nobody once it is written.
            joined: Any = {
                "command": paho.PUBACK,
                "packet": data,
                "pos": 0,
                "to_process": len(data),
            }
            queue.appendleft(joined | {"qos": 1})
        return super().loop_write()

    def _sock_recv(self, bufsize: int) -> bytes:
        if data := self._unread.read(bufsize):
            return data
        self._drained = True  # and it stays so if there is nothing to read
        data = super()._sock_recv(_READ_BYTES)
        self._unread, self._unread_size, self._drained = io.BytesIO(data), len(data), False
        return self._unread.read(bufsize)

    def _handle_publish(self) -> MQTTErrorCode:
        header, packet = self._in_packet["command"], bytes(self._in_packet["packet"])
        qos, topic_end = header >> 1 & 3, 2 + int.from_bytes(packet[:2])
        start = topic_end + (2 if qos else 0)
        if self.mqtt5:
            length, digits = VariableByteIntegers.decode(packet[start : start + 4])  # type: ignore[no-untyped-call]
            start += digits + length
        topic = packet[2:topic_end].decode(errors="replace")
        self.deliver(topic, packet[start:], min(qos, 1), bool(header & 1))
        mid = int.from_bytes(packet[topic_end : topic_end + 2])
        if qos == 2:  # a broker may deliver above the QoS that was asked for
            return self._send_pubrec(mid)
        return self._send_puback(mid) if qos else MQTTErrorCode.MQTT_ERR_SUCCESS
