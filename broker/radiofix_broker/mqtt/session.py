"""One MQTT session, from login until the link drops."""

import functools
import socket
import ssl
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from radiofix_broker.mqtt.address import Broker, BrokerError, RefusedError
from radiofix_broker.mqtt.client import Client
from radiofix_broker.mqtt.sockets import readable
from radiofix_broker.mqtt.subscriptions import Subscriptions
from radiofix_schemas.network import UNKNOWN_AUTHORITY, why_unreachable, why_untrusted

LOGIN_SECONDS = 5.0
MAX_PACKET_BYTES = 1 << 20  # an MQTT 5 broker withholds anything larger
# Mosquitto sends a subscriber only 20 unacknowledged messages unless it asks for more, and
# silently drops what exceeds the 1,000 that it queues behind them.
RECEIVE_MAXIMUM = 20_000
MAX_IN_FLIGHT = 500
MAX_READ_SECONDS = 0.1  # a flood must leave time to answer
LOST = "the connection was lost"
UNHEARD = "nobody subscribes to it"


class Message(NamedTuple):
    """An MQTT message. An MQTT 5 broker discards it, even if retained, after `expiry` seconds.

    One that `needs_reader` fails as UNHEARD if the broker says so, as MQTT 5 lets it.
    """

    topic: str
    payload: bytes
    qos: int = 0
    retain: bool = False
    expiry: int | None = None
    needs_reader: bool = False


OnDone = Callable[[str | None], None]
"""Called with None once the broker has accepted a QoS 1 message, or else with the cause."""


class OldProtocolError(BrokerError):
    """The broker does not speak this version of MQTT."""


class Session:
    """A logged-in paho client, used from one thread. It never reconnects and keeps nothing."""

    def __init__(
        self,
        broker: Broker,
        *,
        client: type[Client],
        client_id: str,
        mqtt5: bool,
        keepalive: int,
        will: Message | None,
        on_message: Callable[[Message], None],
        on_refused: Callable[[str], None],
    ) -> None:
        self._mqtt5 = mqtt5
        self._broker = broker
        self._on_refused = on_refused
        self._connack: ReasonCode | None = None
        # MQTT 3.1.1 cannot state a limit. This is the usual one, which the embedded broker lacks.
        self._max_in_flight = MAX_IN_FLIGHT if broker.host == "127.0.0.1" else 20
        self._in_flight: dict[int | None, tuple[Message, OnDone | None]] = {}
        self._congested = False

        def deliver(topic: str, payload: bytes, qos: int, retain: bool) -> None:  # noqa: FBT001
            if payload or not self.subscriptions.is_echo(topic):
                on_message(Message(topic, payload, qos, retain))

        self._client = client(client_id, mqtt5=mqtt5, deliver=deliver)
        self.subscriptions: Subscriptions = Subscriptions(self._client, on_refused)
        self._prepare(will)
        self._log_in(keepalive)

    @property
    def alive(self) -> bool:
        """Whether the link is still up."""
        return self._client.socket() is not None

    @property
    def idle(self) -> bool:
        """Whether everything published has been sent and, at QoS 1, answered."""
        return not (self._in_flight or self._client.want_write())

    def has_room(self, qos: int) -> bool:
        """Whether a message would go out now, and not wait in paho's unbounded queue."""
        if qos and len(self._in_flight) >= self._max_in_flight:
            return False
        return not self._congested and self._client.socket() is not None

    def publish(self, message: Message, on_done: OnDone | None) -> None:
        """Send a message."""
        topic, payload, qos, retain, seconds, _ = message
        expiry = None if seconds is None else self._expiry(message, PacketTypes.PUBLISH)
        packet_id = self._client.send(topic, payload, qos, retain=retain, properties=expiry)
        if qos:
            self._in_flight[packet_id] = (message, on_done)

    def exchange(self, timeout: float, *waker: socket.socket) -> list[object]:
        """Write, wait for the broker or the waker, and read what has come. Say which woke it."""
        if not self._congested:
            self._write()
        if (link := self._client.socket()) is None:
            return []
        ready = readable([link, *waker], timeout, or_writable=link if self._congested else None)
        until = time.monotonic() + MAX_READ_SECONDS
        while link in ready and self._client.read_some() and time.monotonic() < until:
            pass
        self._client.loop_misc()
        self.subscriptions.review()
        self._write()
        return ready

    def close(self) -> None:
        """Leave, without the last will if the link is still up, and fail what is unanswered."""
        self._client.disconnect()
        self._write()
        if link := self._client.socket():
            link.close()
        while self._in_flight:
            _, on_done = self._in_flight.pop(next(iter(self._in_flight)))
            if on_done:
                on_done(LOST)

    def _write(self) -> None:
        if self._client.want_write():
            self._client.loop_write()
        self._congested = self._client.want_write()

    def _prepare(self, will: Message | None) -> None:
        client, broker = self._client, self._broker
        client.connect_timeout = LOGIN_SECONDS
        client.max_inflight_messages = 0  # has_room() keeps the broker's limit; paho ignores it
        client.on_connect = self._connected
        client.on_publish = self._published
        client.on_subscribe = client.on_unsubscribe = self._granted
        if broker.username:
            client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls_context())
        if will:
            client.will_set(*will[:4], self._expiry(will, PacketTypes.WILLMESSAGE))

    def _log_in(self, keepalive: int) -> None:
        broker = self._broker
        properties = _properties(
            PacketTypes.CONNECT, ReceiveMaximum=RECEIVE_MAXIMUM, MaximumPacketSize=MAX_PACKET_BYTES
        )
        try:
            self._client.connect(
                broker.host, broker.port, keepalive, properties=properties if self._mqtt5 else None
            )
        except ssl.SSLCertVerificationError as error:
            cause = why_untrusted(error)
            cause += ", so give the site's CA with --ca-file" * (cause == UNKNOWN_AUTHORITY)
            raise RefusedError(f"the certificate of {broker} is not trusted: {cause}") from error
        except (OSError, UnicodeError) as error:
            cause = why_unreachable(error, tls=broker.tls)
            raise BrokerError(f"cannot reach the broker at {broker}: {cause}") from error
        link: Any = self._client.socket()
        if link:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        until = time.monotonic() + LOGIN_SECONDS
        while self._connack is None and self.alive and time.monotonic() < until:
            self.exchange(0.1)
        if self._connack is None or self._connack.is_failure:
            self.close()
            raise self._refusal()

    def _refusal(self) -> BrokerError:
        broker, answer = self._broker, self._connack
        if answer is None:
            hint = "" if broker.tls else "; if it uses TLS, its URL starts with mqtts://"
            return BrokerError(f"the broker at {broker} did not answer the login{hint}")
        if answer == "Unsupported protocol version":
            return OldProtocolError(f"the broker at {broker} does not speak this version of MQTT")
        if answer in ("Not authorized", "Bad user name or password", "Banned"):
            who = f"the login {broker.username!r}" if broker.username else "anonymous access"
            return RefusedError(
                f"the broker at {broker} refused {who} ({answer}):"
                " check --username and --password-file"
            )
        return BrokerError(f"the broker at {broker} turned the connection down: {answer}")

    def _expiry(self, message: Message, packet: int) -> Properties | None:
        if message.expiry is None or not self._mqtt5:
            return None
        return _properties(packet, MessageExpiryInterval=message.expiry)

    def _connected(
        self,
        _c: object,
        _u: object,
        _flags: object,
        answer: ReasonCode,
        properties: Properties | None,
    ) -> None:
        self._connack = answer
        if self._mqtt5:
            self._max_in_flight = min(MAX_IN_FLIGHT, getattr(properties, "ReceiveMaximum", 65_535))
            if not getattr(properties, "SharedSubscriptionAvailable", True):
                self.subscriptions.never_share("has no shared subscriptions")

    def _published(self, _c: object, _u: object, mid: int, answer: ReasonCode, _p: object) -> None:
        if mid not in self._in_flight:  # paho also reports QoS 0, once it is written
            return
        message, on_done = self._in_flight.pop(mid)
        cause = UNHEARD if message.needs_reader and answer == "No matching subscribers" else None
        if answer.is_failure:
            cause = f"the broker refused to publish on {message.topic}: {answer}"
            if answer == "Not authorized":
                cause += ". The login must be for this site, name and role"
            self._on_refused(cause)
        if on_done:
            on_done(cause)

    def _granted(
        self, _c: object, _u: object, mid: int, answers: list[ReasonCode], _p: object
    ) -> None:
        self.subscriptions.answered(mid, answers[0] if answers else None)


@functools.cache
def _properties(packet: int, **values: int) -> Properties:
    properties = Properties(packet)  # type: ignore[no-untyped-call]
    for name, value in values.items():
        setattr(properties, name, value)
    return properties
