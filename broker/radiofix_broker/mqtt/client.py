"""paho's client, through its public interface alone, driven by a Session's own loop."""

import ssl
from collections.abc import Callable

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.properties import Properties

from radiofix_broker.mqtt.sockets import readable


class Client(paho.Client):
    """Hands messages to `deliver` as topic, payload, QoS and retain. Only `loop_write` writes."""

    def __init__(
        self, client_id: str, *, mqtt5: bool, deliver: Callable[[str, bytes, int, bool], None]
    ) -> None:
        protocol = paho.MQTTv5 if mqtt5 else paho.MQTTv311
        super().__init__(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        self.mqtt5, self.deliver = mqtt5, deliver
        self.on_socket_register_write = lambda *_: None  # paho then queues instead of writing
        self.on_message = lambda _client, _data, message: deliver(
            message.topic, bytes(message.payload), min(message.qos, 1), bool(message.retain)
        )

    def send(
        self, topic: str, payload: bytes, qos: int, *, retain: bool, properties: Properties | None
    ) -> int:
        """Queue a message. At QoS 1, `on_publish` later gets the packet id that this returns."""
        return self.publish(topic, payload, qos, retain, properties).mid

    def read_some(self) -> bool:
        """Handle some of what has arrived. Say whether more may be waiting."""
        self.loop_read()
        # The system does not see bytes that TLS has already decrypted.
        while isinstance(link := self.socket(), ssl.SSLSocket) and link.pending():
            self.loop_read()
        return link is not None and bool(readable([link], 0))
