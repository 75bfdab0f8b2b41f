"""The MQTT side of radiofix. Programs that want positions need only the names here."""

from radiofix_broker.client.subscriber import Subscriber
from radiofix_broker.client.updates import Forgotten, Update
from radiofix_broker.mqtt import Broker, BrokerError
from radiofix_schemas.messages import Event, Location, State

__all__ = [
    "Broker",
    "BrokerError",
    "Event",
    "Forgotten",
    "Location",
    "State",
    "Subscriber",
    "Update",
]
