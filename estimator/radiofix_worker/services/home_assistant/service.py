"""Keeping Home Assistant's entities in step with a site's retained states."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Collection

from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_schemas import topics
from radiofix_store import StoreError
from radiofix_store.names.register import Register
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.pipeline.snapshot import SiteSnapshot
from radiofix_worker.services.base import Service
from radiofix_worker.services.home_assistant import entities
from radiofix_worker.services.home_assistant.entity_state import EntityState, SiteView

# After connecting, states take a moment to arrive. Until then an occupied zone would look empty,
# so the entities are not yet made available.
SETTLE_SECONDS = 2.0


class HomeAssistant(Service):
    """Runs while the setting `home-assistant` is on."""

    name, seconds = "home-assistant", 0.1

    @staticmethod
    def parts(snapshot: SiteSnapshot) -> Collection[str]:
        return [""] if snapshot.settings.home_assistant else []

    def __init__(self, pipeline: Pipeline, part: str = "") -> None:
        super().__init__(pipeline, part)
        self._mirror = Mirror(self.site.connection.broker, self.site.name, names=self._names)

    def run(self) -> None:
        snapshot, now = self.pipeline.snapshots.current, self.site.clock.wall()
        tags = snapshot.locators.get("heard") if "scan" not in snapshot.locators else None
        deaf = bool(tags and self.pipeline.receivers.are_down(tags.model.transmitters, now))
        self._mirror.publish(
            SiteView(snapshot.rooms, snapshot.zones, snapshot.assets, deaf, snapshot.register)
        )

    def stop(self) -> None:
        self._mirror.close()

    def _names(self) -> Register:
        """The latest, since another worker may publish a new name before this one has loaded it."""
        try:
            return self.site.store.names.get()
        except StoreError:
            return self.pipeline.snapshots.current.register


class Mirror:
    """Has a connection of its own, whose last will makes the entities unavailable."""

    def __init__(
        self,
        broker: Broker,
        site: str,
        settle_seconds: float = SETTLE_SECONDS,
        names: Callable[[], Register] = Register,
    ) -> None:
        self._site, self._settle_seconds, self._names = site, settle_seconds, names
        self._lock = threading.Lock()
        self._entities, self._settled_at = EntityState(site), math.inf
        self._offline = Message(entities.availability_topic(site), b"offline", 1, retain=True)
        self._connection = Connection(
            broker, on_message=self._hear, on_connect=self._start_afresh, will=self._offline
        )
        self._connection.start(wait=True)

    def close(self) -> None:
        """Make the entities unavailable, and leave."""
        self._connection.publish(self._offline)
        self._connection.close()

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
        register = self._names()
        with self._lock, contextlib.suppress(ValueError):
            self._entities.hear(message, time.time(), register)

    def publish(self, view: SiteView) -> None:
        """Send what has changed."""
        with self._lock:
            if time.monotonic() > self._settled_at:
                self._entities.expire(time.time())
                self._entities.show_site(view, time.monotonic())
            while unsent := self._entities.unsent:
                topic, payload = next(iter(unsent.items()))
                if not self._connection.publish(Message(topic, payload.encode(), 1, retain=True)):
                    return
                del unsent[topic]
