"""A connection to a broker that reconnects by itself."""

import contextlib
import logging
import random
import secrets
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Self

from radiofix_broker.mqtt.address import Broker, BrokerError, RefusedError
from radiofix_broker.mqtt.client import Client
from radiofix_broker.mqtt.session import LOST, Message, OldProtocolError, OnDone, Session
from radiofix_broker.mqtt.sockets import readable
from radiofix_broker.mqtt.subscriptions import Subscription

log = logging.getLogger(__name__)

MAX_WAITING = 10_000  # outgoing messages of each QoS
FIRST_RETRY_SECONDS = 0.25
LONGEST_RETRY_SECONDS = 4.0


class Connection:
    """Reconnects with jitter and subscribes again, always with a clean session.

    `with Connection(...)` logs in, or raises BrokerError, and then works on its own thread. A
    caller with a loop of its own calls `poll` instead. Callbacks run on that thread and must
    not block. Unsent messages are dropped with the link, so none is ever sent twice.
    `longest_retry` is the most seconds between two attempts to connect.
    """

    def __init__(
        self,
        broker: Broker,
        *,
        on_message: Callable[[Message], None] = lambda _: None,
        on_connect: Callable[[], None] = lambda: None,
        on_disconnect: Callable[[], None] = lambda: None,
        on_refused: Callable[[str], None] = log.error,
        will: Message | None = None,
        keepalive: int = 15,
        client: type[Client] = Client,
        longest_retry: float = LONGEST_RETRY_SECONDS,
    ) -> None:
        self.broker = broker
        self._offline: BrokerError | None = BrokerError(f"not yet connected to {broker}")
        self._on_message, self._on_connect, self._on_refused = on_message, on_connect, on_refused
        self._on_disconnect = on_disconnect
        self._will, self._keepalive, self._client = will, keepalive, client
        # Kept across reconnections, so that the broker ends a dead session at once. Random, so
        # that no other client can guess it and end a live one.
        self._client_id = f"radiofix{secrets.token_hex(7)}"
        self._session: Session | None = None
        self._longest_retry = longest_retry
        self._retry_at, self._retry_seconds = 0.0, FIRST_RETRY_SECONDS
        self._wanted: dict[str, Subscription] = {}
        self._tolerated = False  # whether the broker has ever answered all that is wanted
        self._requests: deque[str] = deque()
        self._waiting: tuple[deque[tuple[Message, OnDone | None]], ...] = (deque(), deque())
        self._waker, self._wake_end = socket.socketpair()
        self._waker.settimeout(0)
        self._wake_end.settimeout(0)
        self._asleep = False
        self._settled = threading.Condition()
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def connected(self) -> bool:
        """Whether it is logged in, with the subscriptions that it had then in place."""
        return self._offline is None

    @property
    def problem(self) -> BrokerError | None:
        """Why it is not connected, or lacks a subscription that it needs; or else None."""
        session = self._session
        refused = list(session.subscriptions.refused.values()) if session else []
        return self._offline or (BrokerError(refused[0]) if refused else None)

    @property
    def backlog(self) -> int:
        """How many messages wait to be sent."""
        return len(self._waiting[0]) + len(self._waiting[1])

    def subscribe(
        self, topic_filter: str, qos: int = 0, *, share: str | None = None, optional: bool = False
    ) -> None:
        """Subscribe, now and after each reconnection. A repeat resends the retained messages.

        Connections with the same `share` divide the messages between them. A broker that cannot
        do that, such as the embedded one, gets a plain subscription. It is no fault if the broker
        refuses one that is `optional`.
        """
        self._wanted[topic_filter] = Subscription(qos, share, optional)
        self._requests.append(topic_filter)
        self._wake()

    def unsubscribe_all(self) -> None:
        """End every subscription. Call it from the thread that polls."""
        while self._wanted:
            topic_filter, _ = self._wanted.popitem()
            if self._session:
                self._session.subscriptions.remove(topic_filter)

    def publish(self, message: Message, on_done: OnDone | None = None) -> bool:
        """Queue a message, from any thread. False means offline or full, and nothing is kept.

        After True, `on_done` is called once with the outcome of a QoS 1 message.
        """
        waiting = self._waiting[message.qos]
        if self._offline or len(waiting) >= MAX_WAITING:
            return False
        waiting.append((message, on_done))
        self._wake()
        return True

    def connect(self) -> None:
        """Log in and subscribe, or raise BrokerError."""
        # Some brokers refuse a subscription by hanging up. After two hang-ups, ask for less.
        session = self._subscribed(modest=False)
        if not self._tolerated:
            session = session or self._subscribed(modest=False)
            self._tolerated = session is not None
            session = session or self._subscribed(modest=True)
        if not session:
            raise BrokerError(f"the broker at {self.broker} hung up on a request to subscribe")
        self._session, self._offline, self._retry_seconds = session, None, FIRST_RETRY_SECONDS
        self._guarded(self._on_connect)

    def poll(self, timeout: float) -> None:
        """Send what waits, wait up to `timeout` seconds, and hand over what has arrived."""
        self._asleep = True
        if session := self._session:
            self._send(session)
            ready = session.exchange(timeout, self._waker)
        else:
            wait = min(timeout, self._retry_at - time.monotonic())
            ready = readable([self._waker], wait)
        self._asleep = False
        if self._waker in ready:
            with contextlib.suppress(BlockingIOError):
                self._waker.recv(4096)
        if session and not session.alive:
            self._drop(BrokerError(f"lost the broker at {self.broker}"))
        elif not session and time.monotonic() >= self._retry_at:
            self._reconnect()

    def start(self, *, wait: bool = False) -> Self:
        """Log in and go on in the background. With `wait`, only a refused login raises."""
        try:
            self.connect()
        except BrokerError as error:
            if not wait or isinstance(error, RefusedError):
                self.close()
                raise
            self._drop(error)
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()
        return self

    def flush(self, timeout: float = 5.0) -> bool:
        """Wait until the broker has taken all that was published and subscribed."""
        until = time.monotonic() + timeout
        while self._busy() and time.monotonic() < until:
            if self._thread:
                with self._settled:
                    self._settled.wait(0.05)
            else:
                self.poll(0.05)
        return self.connected and not self._busy()

    def close(self) -> None:
        """Send what waits, and leave without the last will."""
        self._closing.set()
        if self._thread:
            self._wake()
            self._thread.join()
            self._thread = None
        self.flush(2.0)
        self._drop(BrokerError("the connection is closed"))
        self._waker.close()
        self._wake_end.close()

    def __enter__(self) -> Self:
        return self if self._thread else self.start()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self) -> None:
        while not self._closing.is_set():
            self.poll(0.5)
            with self._settled:
                self._settled.notify_all()

    def _subscribed(self, *, modest: bool) -> Session | None:
        """A new session, unless the broker hangs up. A `modest` one asks only for what it needs."""
        try:
            session = self._open(mqtt5=True)
        except OldProtocolError:
            session = self._open(mqtt5=False)
        if modest:
            session.subscriptions.never_share("hangs up on a shared subscription or its trial")
        wanted = self._wanted.copy().items()
        self._requests = deque(name for name, how in wanted if not (modest and how.optional))
        self._subscribe(session)
        while session.alive and not session.subscriptions.settled:  # the keepalive bounds this
            session.exchange(0.1)
        return session if session.alive else None

    def _open(self, *, mqtt5: bool) -> Session:
        return Session(
            self.broker,
            client=self._client,
            client_id=self._client_id,
            mqtt5=mqtt5,
            keepalive=self._keepalive,
            will=self._will,
            on_message=partial(self._guarded, self._on_message),
            on_refused=partial(self._guarded, self._on_refused),
        )

    def _reconnect(self) -> None:
        try:
            self.connect()
        except BrokerError as error:
            self._drop(error)
        else:
            log.info("connected to %s", self.broker)

    def _drop(self, problem: BrokerError) -> None:
        if str(problem) != str(self._offline) and not self._closing.is_set():
            log.warning("%s; trying again", problem)
        self._offline = problem
        session, self._session = self._session, None
        pause = min(self._longest_retry, self._retry_seconds)
        self._retry_at = time.monotonic() + pause * random.uniform(0.5, 1.0)
        self._retry_seconds = 2 * pause
        if session:
            session.close()
            self._guarded(self._on_disconnect)
        for waiting in self._waiting:
            while waiting:
                message, on_done = waiting.popleft()
                if on_done and message.qos:
                    self._guarded(on_done, LOST)

    def _subscribe(self, session: Session) -> None:
        while self._requests:
            if wanted := self._wanted.get(self._requests[0]):
                session.subscriptions.add(self._requests[0], wanted)
            self._requests.popleft()

    def _send(self, session: Session) -> None:
        self._subscribe(session)
        for qos, waiting in enumerate(self._waiting):
            while waiting and session.has_room(qos):
                message, on_done = waiting[0]  # it stays in view of flush() until it is in flight
                session.publish(message, on_done and self._guarding(on_done))
                waiting.popleft()

    def _busy(self) -> bool:
        session = self._session
        if session is None:
            return False
        settled = session.idle and session.subscriptions.settled
        return bool(self.backlog or self._requests) or not settled

    def _wake(self) -> None:
        if self._asleep:
            self._asleep = False
            with contextlib.suppress(OSError):
                self._wake_end.send(b"!")

    def _guarding(self, on_done: OnDone) -> OnDone:
        return lambda cause: self._guarded(on_done, cause)

    @staticmethod
    def _guarded(callback: Callable[..., None], *arguments: object) -> None:
        try:
            callback(*arguments)
        except Exception:
            log.exception("a callback failed; the connection goes on")


def wait_for_broker(broker: Broker, stop: threading.Event) -> bool:
    """Wait until the broker takes the login, saying why. False if stopped. Raises RefusedError."""
    said = None
    while not stop.is_set():
        try:
            Connection(broker).start().close()
        except RefusedError:
            raise
        except BrokerError as error:
            if str(error) != said:
                log.warning("%s; waiting for it", said := str(error))
            stop.wait(FIRST_RETRY_SECONDS)
        else:
            return True
    return False


def clear_retained(broker: Broker, topics: list[str]) -> None:
    """Remove the retained messages on some topics, or raise BrokerError."""
    failures: list[str | None] = []
    with Connection(broker, on_refused=lambda _: None) as connection:
        for topic in topics:
            connection.publish(Message(topic, b"", qos=1, retain=True), failures.append)
        connection.flush()
    if len(failures) < len(topics) or any(failures):
        raise BrokerError(next(filter(None, failures), "the broker did not answer"))
