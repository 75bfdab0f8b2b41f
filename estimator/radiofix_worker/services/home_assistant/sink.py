"""Keeping Home Assistant's entities in step with a site's retained states."""

import contextlib
import math
import threading
import time
from typing import Self

from radiofix_broker.background import repeating
from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_schemas import topics
from radiofix_worker.services.base import Sink, SiteView
from radiofix_worker.services.home_assistant import entities
from radiofix_worker.services.home_assistant.entity_state import EntityState

# After connecting, states take a moment to arrive. Until then an occupied zone would look empty,
# so the entities are not yet made available.
SETTLE_SECONDS = 2.0
_ROUND_SECONDS = 0.1


class HomeAssistant(Sink):
    """All workers derive the same messages from the retained states, so their copies agree."""

    retained_topics = staticmethod(entities.device_topics)

    def __init__(self, broker: Broker, site: str, settle_seconds: float = SETTLE_SECONDS) -> None:
        self._site, self._settle_seconds = site, settle_seconds
        self._view: SiteView | None = None
        self._lock = threading.Lock()
        self._entities, self._settled_at = EntityState(site), math.inf
        self._offline = Message(entities.availability_topic(site), b"offline", 1, retain=True)
        self._connection = Connection(
            broker, on_message=self._hear, on_connect=self._start_afresh, will=self._offline
        )
        self._running = contextlib.ExitStack()

    def follow(self, site: SiteView) -> None:
        self._view = site

    def __enter__(self) -> Self:
        self._running.enter_context(self._connection.start(wait=True))
        self._running.callback(self._connection.publish, self._offline)
        self._running.enter_context(repeating(self._publish_changes, _ROUND_SECONDS))
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def _start_afresh(self) -> None:
        """Rebuild from the retained states, as a device may have been forgotten meanwhile."""
        with self._lock:
            self._entities = EntityState(self._site)
            self._settled_at = time.monotonic() + self._settle_seconds
        for topic_filter in (
            topics.every(self._site, "state"),
            entities.BIRTH_TOPIC,
            entities.occupancy_filter(self._site),
            self._offline.topic,
        ):
            self._connection.subscribe(topic_filter, 1)

    def _hear(self, message: Message) -> None:
        with self._lock, contextlib.suppress(ValueError):
            self._entities.hear(message, time.time())

    def _publish_changes(self) -> None:
        with self._lock:
            if self._view is not None and time.monotonic() > self._settled_at:
                self._entities.expire(time.time())
                self._entities.show_site(self._view, time.monotonic())
            while unsent := self._entities.unsent:
                topic, payload = next(iter(unsent.items()))
                if not self._connection.publish(Message(topic, payload.encode(), 1, retain=True)):
                    return
                del unsent[topic]
