"""The subscriber API: a site's locations, states and events as Python objects."""

import itertools
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from radiofix_broker.client.clock import elapsed
from radiofix_broker.client.updates import MAX_REMEMBERED, Deduplicator, Update
from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_broker.mqtt.address import DEFAULT_URL
from radiofix_schemas import topics
from radiofix_schemas.messages import STATE_VALID_SECONDS, Event, Location

log = logging.getLogger(__name__)

MAX_UNREAD_LOCATIONS = 20_000


class _Arrival(NamedTuple):
    number: int
    at: float  # monotonic seconds
    message: Message

    def now(self) -> float:
        """The time to compare a state's `valid_until` with.

        A retained state can be judged only by our wall clock. A live one is judged by how long
        it has waited here, so a wrong clock does no harm: ±inf makes it expired, or valid.
        """
        if self.message.retain:
            return time.time()
        return math.inf if elapsed() - self.at > STATE_VALID_SECONDS else -math.inf


class Subscriber:
    """Follows a site, and reconnects by itself.

        with Subscriber("mqtt://127.0.0.1:1883") as site:
            for location in site.locations():
                print(location.device, location.room, location.x, location.y)

    Iterating over it gives every kind of update, starting with each known device's State.
    For a login or TLS, pass `Broker.from_url(...)` in place of the URL. A broker that is away at
    the start raises BrokerError, unless you pass `wait=True`.
    """

    def __init__(
        self,
        broker: Broker | str = DEFAULT_URL,
        *,
        site: str = "default",
        devices: Iterable[str] = (),
        wait: bool = False,
    ) -> None:
        self.dropped = 0
        """How many messages were unreadable, or were dropped because the reader was too slow."""
        self._deduplicator = Deduplicator()
        self._arrivals = itertools.count()
        # Kept apart, so that a flood of locations cannot push out a state or an event.
        self._locations: deque[_Arrival] = deque(maxlen=MAX_UNREAD_LOCATIONS)
        self._changes: deque[_Arrival] = deque(maxlen=MAX_REMEMBERED)
        self._arrived = threading.Condition()
        self._closed = False
        address = Broker.from_url(broker) if isinstance(broker, str) else broker
        self._connection = Connection(address, on_message=self._keep)
        names = [devices] if isinstance(devices, str) else list(devices)
        wanted: dict[topics.Channel, int] = {"state": 1, "event": 1, "location": 0}
        for channel, qos in wanted.items():
            chosen = [topics.topic(site, channel, name) for name in names]
            for topic_filter in chosen or [topics.every(site, channel)]:
                self._connection.subscribe(topic_filter, qos)
        self._connection.start(wait=wait)

    @property
    def connected(self) -> bool:
        """Whether the broker is within reach. Events sent while it is not are missed."""
        return self._connection.connected

    def get(self, timeout: float | None = None) -> Update | None:
        """The next update, or None after `timeout` seconds or once it is closed."""
        until = None if timeout is None else time.monotonic() + timeout
        while arrival := self._take(None if until is None else until - time.monotonic()):
            try:
                if update := self._deduplicator.accept(arrival.message, arrival.now()):
                    return update
            except ValueError:
                self.dropped += 1
                log.debug("skipped an unreadable message on %r", arrival.message.topic)
        return None

    def locations(self) -> Iterator[Location]:
        """Each new position, as it is worked out."""
        return (update for update in self if isinstance(update, Location))

    def events(self) -> Iterator[Event]:
        """Each change of zone or presence, once."""
        return (update for update in self if isinstance(update, Event))

    def close(self) -> None:
        """Leave the broker and end any iteration. It may be called from another thread."""
        with self._arrived:
            was_closed, self._closed = self._closed, True
            self._arrived.notify_all()
        if not was_closed:
            self._connection.close()

    def __iter__(self) -> Iterator[Update]:
        while update := self.get():
            yield update

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _keep(self, message: Message) -> None:
        is_location = message.topic.split("/")[2] == "location"
        unread = self._locations if is_location else self._changes
        with self._arrived:
            self.dropped += len(unread) == unread.maxlen
            unread.append(_Arrival(next(self._arrivals), elapsed(), message))
            self._arrived.notify()

    def _take(self, timeout: float | None) -> _Arrival | None:
        with self._arrived:
            self._arrived.wait_for(
                lambda: self._closed or self._locations or self._changes, timeout
            )
            waiting = [unread for unread in (self._locations, self._changes) if unread]
            if not waiting:
                return None
            return min(waiting, key=lambda unread: unread[0].number).popleft()
