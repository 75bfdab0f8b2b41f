"""Keeping Home Assistant's entities in step with a site, and doing what it asks."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator

from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_schemas import topics
from radiofix_schemas.messages import State
from radiofix_site.devices.groups import current_facts
from radiofix_store import StoreError
from radiofix_store.names.register import Register
from radiofix_worker.device.presence import LEAST_TAG_AWAY_SECONDS
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.pipeline.snapshot import SiteSnapshot
from radiofix_worker.services.base import Service
from radiofix_worker.services.home_assistant import entities
from radiofix_worker.services.home_assistant.discovery import Discovery
from radiofix_worker.services.home_assistant.native import Native
from radiofix_worker.services.home_assistant.outlet import Outlet
from radiofix_worker.services.home_assistant.requests import Requests
from radiofix_worker.services.home_assistant.site_state import SiteState, SiteView

# After connecting, for retained messages to arrive, and for an integration to speak up.
SETTLE_SECONDS = 2.0
DESCRIBE_SECONDS = 10.0  # a stopped device can come back by scanning, which changes no snapshot


class HomeAssistant(Service):
    """Runs while the setting `home-assistant` is on."""

    name, seconds = "home-assistant", 0.1

    @staticmethod
    def parts(snapshot: SiteSnapshot) -> Collection[str]:
        return [""] if snapshot.settings.home_assistant else []

    def __init__(self, pipeline: Pipeline, part: str = "") -> None:
        super().__init__(pipeline, part)
        self._requests = Requests(self.site)
        self._snapshot: SiteSnapshot | None = None
        self._view, self._describe_at = SiteView(frozenset()), 0.0
        self._mirror = Mirror(
            self.site.connection.broker,
            self.site.name,
            names=self._names,
            stored=self._stored,
            on_request=self._requests.note,
            clock=self.site.clock.now,
        )

    def run(self) -> None:
        self._requests.work()
        snapshot, now = self.pipeline.snapshots.current, self.site.clock.wall()
        if snapshot is not self._snapshot or time.monotonic() > self._describe_at:
            self._view, self._snapshot = self._described(snapshot), snapshot
            self._describe_at = time.monotonic() + DESCRIBE_SECONDS
        receivers, locator = self.pipeline.receivers, snapshot.locators.get("heard")
        known = locator.model.transmitters if locator else ()
        view = self._view._replace(
            deaf="scan" not in snapshot.locators and receivers.are_down(known, now),
            listening=len(receivers.offline(known, now)) < len(known),
        )
        self._mirror.publish(view, native=self._requests.native)

    def stop(self) -> None:
        self._requests.close()
        self._mirror.close()

    def _described(self, snapshot: SiteSnapshot) -> SiteView:
        usual = snapshot.settings.away_seconds or LEAST_TAG_AWAY_SECONDS
        facts, device_id = current_facts(self.site.store), snapshot.register.devices.id
        return SiteView(
            snapshot.rooms,
            snapshot.zones,
            snapshot.assets,
            register=snapshot.register,
            tags={tag: snapshot.away_seconds.get(tag, usual) for tag in snapshot.enrolled_devices},
            stopped={device_id(name) for name, one in facts.items() if one.removed},
        )

    def _names(self) -> Register:
        """The latest, since another worker may publish a new name before this one has loaded it."""
        try:
            return self.site.store.names.get()
        except StoreError:
            return self.pipeline.snapshots.current.register

    def _stored(self) -> Iterator[State]:
        now, resumed = self.site.clock.wall(), self.site.clock.resumed
        for name, stored in self.site.store.tracks.all():
            if state := stored.published_state(name, now, resumed):
                yield state


class Mirror:
    """Has a connection of its own, whose last will makes discovered entities unavailable.

    It begins with the `stored` states, since a broker that has restarted has none, or old ones.
    """

    def __init__(
        self,
        broker: Broker,
        site: str,
        settle_seconds: float = SETTLE_SECONDS,
        *,
        names: Callable[[], Register] = Register,
        stored: Callable[[], Iterable[State]] = list,
        on_request: Callable[[Message], None] = lambda _: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._site, self._settle_seconds, self._clock = site, settle_seconds, clock
        self._names, self._stored, self._on_request = names, stored, on_request
        self._lock = threading.Lock()
        self._state, self._settled_at = SiteState(), math.inf
        self._outlet: Outlet | None = None
        self._early: list[Message] = []  # for the outlet, while there is none yet
        self._offline = Message(entities.availability_topic(site), b"offline", 1, retain=True)
        self._connection = Connection(
            broker, on_message=self._hear, on_connect=self._start_afresh, will=self._offline
        )
        self._connection.start(wait=True)

    def close(self) -> None:
        """Make discovered entities unavailable, and leave."""
        self._connection.publish(self._offline)
        self._connection.close()

    def publish(self, view: SiteView, *, native: bool = False) -> None:
        """Send what has changed: to the integration if it is `native`, and else by discovery."""
        kind = Native if native else Discovery
        if self._outlet and not isinstance(self._outlet, kind):
            self._start_afresh()
        with self._lock:
            if time.monotonic() > self._settled_at:
                self._outlet = self._outlet or self._open(kind)
                self._state.expire(time.time())
                self._state.follow(view, self._clock())
                self._outlet.send(self._connection.publish, self._clock())

    def _open(self, kind: type[Native | Discovery]) -> Outlet:
        register = self._names()
        for state in self._stored():
            topic = topics.topic(self._site, "state", state.device)
            self._state.hear(
                Message(topic, state.model_dump_json().encode()), time.time(), register
            )
        outlet = kind(self._site, self._state)
        for message in self._early:
            outlet.hear(message)
        self._early = []
        return outlet

    def _start_afresh(self) -> None:
        """Rebuild from the store and the retained states, as a device may have been forgotten."""
        with self._lock:
            self._state, self._outlet, self._early = SiteState(), None, []
            self._settled_at = time.monotonic() + self._settle_seconds
        for topic_filter in (
            topics.every(self._site, "state"),
            topics.every(self._site, "enrol"),
            entities.value_topic(self._site, "request"),
            entities.BIRTH_TOPIC,
            entities.config_filter(self._site),
            self._offline.topic,
        ):
            self._connection.subscribe(topic_filter, 1)

    def _hear(self, message: Message) -> None:
        channel = message.topic.removeprefix(f"{topics.ROOT}/{self._site}/")
        if channel.startswith("state/"):
            register = self._names()
            with self._lock, contextlib.suppress(ValueError):
                self._state.hear(message, time.time(), register)
            return
        if channel.startswith("enrol/") or channel == "home-assistant/request":
            self._on_request(message)
        with self._lock:
            if self._outlet:
                self._outlet.hear(message)
            elif message.retain:
                self._early.append(message)
