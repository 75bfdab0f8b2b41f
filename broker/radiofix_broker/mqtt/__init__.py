"""The MQTT connection, on paho."""

from radiofix_broker.mqtt.address import Broker, BrokerError, RefusedError
from radiofix_broker.mqtt.connection import Connection, clear_retained, wait_for_broker
from radiofix_broker.mqtt.session import Message

__all__ = [
    "Broker",
    "BrokerError",
    "Connection",
    "Message",
    "RefusedError",
    "clear_retained",
    "wait_for_broker",
]
