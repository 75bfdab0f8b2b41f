"""As much of MQTT 3.1.1's packets and filters as it takes to pass messages on."""

from functools import lru_cache

from paho.mqtt.matcher import MQTTMatcher
from paho.mqtt.properties import VariableByteIntegers

# The first byte of each kind of packet, without its flags.
CONNACK, PUBLISH, PUBACK, PUBREC, PUBREL, PUBCOMP = 0x20, 0x30, 0x40, 0x50, 0x60, 0x70
SUBACK, UNSUBACK, PINGREQ, PINGRESP = 0x90, 0xB0, 0xC0, 0xD0

FilterTree = MQTTMatcher
"""Values by topic filter. `iter_match` gives those whose filter matches a topic."""


def publish_packet(topic: str, payload: bytes, qos: int, packet_id: int, *, retain: bool) -> bytes:
    """A whole PUBLISH."""
    name, number = topic.encode(), packet_id.to_bytes(2) if qos else b""
    length = _digits(2 + len(name) + len(number) + len(payload))
    kind = PUBLISH | qos << 1 | retain
    return b"".join((kind.to_bytes(), length, len(name).to_bytes(2), name, number, payload))


def first_packet(data: bytearray, limit: int) -> slice | None:
    """Where the body of the first packet lies, if all of it has come."""
    try:
        length, start = variable_integer(data, 1)
    except IndexError:
        return None
    if length > limit:
        raise ValueError("an oversized packet")
    return slice(start, start + length) if len(data) >= start + length else None


def variable_integer(data: bytes | bytearray, at: int) -> tuple[int, int]:
    """The Variable Byte Integer at an index, and the index after it."""
    value = 0
    for shift in (0, 7, 14, 21):
        digit = data[at]
        value, at = value | (digit & 0x7F) << shift, at + 1
        if digit < 0x80:
            return value, at
    raise ValueError("an oversized packet")


@lru_cache(1_024)
def _digits(length: int) -> bytes:
    return bytes(VariableByteIntegers.encode(length))  # type: ignore[no-untyped-call]
