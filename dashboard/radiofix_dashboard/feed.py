"""Keeps the live cache and the statuses up to date from the broker and the store."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from pydantic import BaseModel, Field

from radiofix_broker import Broker, Forgotten, Location, Subscriber
from radiofix_broker.background import repeating
from radiofix_broker.client.live_cache import MAX_EVENTS, LiveCache
from radiofix_broker.client.statuses import Statuses
from radiofix_broker.mqtt import Connection, Message
from radiofix_dashboard.roll import note_parts
from radiofix_schemas import topics
from radiofix_schemas.liveness import RUNNING, condition
from radiofix_schemas.messages import Status
from radiofix_site.health.checker import Checker
from radiofix_store import HistoryError, Store, StoreError
from radiofix_store.tables import audit, register, settings
from radiofix_store.tables.alerts import ACKNOWLEDGED, ALERTS, RULES
from radiofix_store.tables.devices import ENROLLED, FACTS
from radiofix_store.tables.health import FORGOTTEN, RECEIVERS
from radiofix_store.tables.models import ACTIVE
from radiofix_store.tables.site import DESCRIPTION, IMAGES
from radiofix_store.tables.surveys import SCANS

log = logging.getLogger(__name__)

CHECK_SECONDS = 1.0
SWEEP_SECONDS = 30.0
NOTE_SECONDS = 10.0
RECALL_SECONDS = 300  # of stored events, to start the feed with
_TABLES = {
    "site": DESCRIPTION,
    "plans": IMAGES,
    "models": ACTIVE,
    "survey": SCANS,
    "tags": ENROLLED,
    "groups": FACTS,
    "alerts": ALERTS,
    "acknowledged": ACKNOWLEDGED,
    "rules": RULES,
    "forgotten": FORGOTTEN,
    "settings": settings.TABLE,
    "audit": audit.CHANGES,
}
_NAMING = "site", "models", "survey", "tags", "groups", "alerts", "rules"  # these show names


class BackendHealth(BaseModel):
    """Whether what the stream shows can be up to date."""

    broker: bool = True
    store: bool = True
    workers: int = Field(default=0, description="How many are running")
    revisions: dict[str, str] = Field(
        default={}, description="Each changes when that part of the site does"
    )
    time_zone: str | None = Field(default=None, description="The site's; null if it is not set")


class Feed:
    """Follows one site."""

    def __init__(self, broker: Broker, store: Store) -> None:
        self.cache, self.statuses, self.health = LiveCache(), Statuses(), BackendHealth()
        self.checker = Checker(store)
        self.web_origins: tuple[str, ...] = ()
        self.connection = Connection(broker, on_message=self._note_status)
        self.on_location: Callable[[Location], None] = lambda _: None
        """Called on the feed's thread, once the cache has it."""
        self._broker, self._store = broker, store
        self._caught_up, self._swept, self._noted = False, 0.0, 0.0
        self._renamed: object = frozenset()

    @contextmanager
    def running(self) -> Iterator[Self]:
        """Follow the site until the block ends, waiting for its broker. Raises RefusedError."""
        site, connection = self._store.site_name, self.connection
        for channel in topics.STATUS_CHANNELS:
            connection.subscribe(topics.every(site, channel))
        with (
            connection.start(wait=True),
            Subscriber(self._broker, site=site, wait=True) as subscriber,
        ):
            self._check(subscriber)
            follower = threading.Thread(target=self._follow, args=[subscriber], name="feed")
            follower.start()
            try:
                with repeating(lambda: self._check(subscriber), CHECK_SECONDS):
                    yield self
            finally:
                with suppress(StoreError):
                    note_parts(self._store, self.statuses, time.time())
                subscriber.close()
                follower.join()

    def workers(self) -> list[Status]:
        """The status of each that is running."""
        workers, now = self.statuses.of("status/worker").values(), time.time()
        return [worker.status for worker in workers if condition(worker, now) in RUNNING]

    def _note_status(self, message: Message) -> None:
        self.statuses.note(message, time.time())

    def _follow(self, subscriber: Subscriber) -> None:
        for update in subscriber:
            self.cache.apply(update, time.time())
            if isinstance(update, Location):
                self.on_location(update)

    def _check(self, subscriber: Subscriber) -> None:
        now, connected = time.time(), subscriber.connected
        self.cache.age(now)
        health = BackendHealth(
            broker=connected,
            workers=len(self.workers()),
            revisions=self.health.revisions,
            time_zone=self.health.time_zone,
        )
        try:
            stored = self._store.revisions()
            health.revisions = {part: stored.get(of, b"").hex() for part, of in _TABLES.items()}
            for part in _NAMING:
                health.revisions[part] += stored.get(register.TABLE, b"").hex()
            if (renamed := self._store.names.get().renamed) != self._renamed:
                self.cache.clear()
                self._renamed, self._caught_up = renamed, False
            health.revisions["receivers"] = str(self._store.kv.count(RECEIVERS))
            own = self._store.site_settings.get()
            health.time_zone, self.web_origins = own.time_zone, (*(own.web_origins or "").split(),)
            if connected and not self._caught_up:
                self._catch_up(now)
            self._caught_up = connected
            forgot = health.revisions["forgotten"] != self.health.revisions.get("forgotten")
            if forgot or abs(now - self._swept) >= SWEEP_SECONDS:
                self._sweep(now, everyone=forgot and bool(self.health.revisions))
            if abs(now - self._noted) >= NOTE_SECONDS:
                self._noted = now
                note_parts(self._store, self.statuses, now)
                self._store.audit.expire(now)
        except StoreError as error:
            health.store = False
            if self.health.store:
                log.warning("%s", error)
        self.health = health

    def _sweep(self, now: float, *, everyone: bool) -> None:
        """Drop devices that were erased from the store without a message on the broker."""
        self._swept = now
        devices = self.cache.devices().items()
        quiet = {name for name, presence in devices if everyone or presence != "present"}
        if quiet:
            for device in quiet.difference(name for name, _ in self._store.tracks.all()):
                self.cache.apply(Forgotten(device=device), now)

    def _catch_up(self, now: float) -> None:
        """Take from the store what was missed while there was no broker."""
        gone, resumed = set(self.cache.devices()), self._store.service_time.resumed(now)
        for device, stored in self._store.tracks.all():
            if state := stored.published_state(device, now, resumed):
                self.cache.apply(state, now)
                gone.discard(device)
        for device in gone:
            self.cache.apply(Forgotten(device=device), now)
        with suppress(HistoryError):  # Health reports it
            events = self._store.history.events(since=now - RECALL_SECONDS)
            for event in deque(events, MAX_EVENTS):
                self.cache.apply(event, now)
