"""As much of MQTT 3.1.1's packets and filters as it takes to pass messages on."""

from paho.mqtt.matcher import MQTTMatcher
from paho.mqtt.properties import VariableByteIntegers

# The first byte of each kind of packet, without its flags.
CONNACK, PUBLISH, PUBACK, PUBREC, PUBREL, PUBCOMP = 0x20, 0x30, 0x40, 0x50, 0x60, 0x70
SUBACK, UNSUBACK, PINGREQ, PINGRESP = 0x90, 0xB0, 0xC0, 0xD0

FilterTree = MQTTMatcher
"""Values by topic filter. `iter_match` gives those whose filter matches a topic."""


def publish_packet(topic: str, payload: bytes, qos: int, packet_id: int, *, retain: bool) -> bytes:
    """A whole PUBLISH."""
    name = topic.encode()
    head = len(name).to_bytes(2) + name + (packet_id.to_bytes(2) if qos else b"")
    length = VariableByteIntegers.encode(len(head) + len(payload))  # type: ignore[no-untyped-call]
    return b"%c%b%b%b" % (PUBLISH | qos << 1 | retain, length, head, payload)


def first_packet(data: bytearray, limit: int) -> slice | None:
    """Where the body of the first packet lies, if all of it has come."""
    length = 0
    for index, digit in enumerate(data[1:5]):
        length |= (digit & 0x7F) << 7 * index
        if length > limit or (index == 3 and digit & 0x80):
            raise ValueError("an oversized packet")
        if not digit & 0x80:
            start = index + 2
            return slice(start, start + length) if len(data) >= start + length else None
    return None
