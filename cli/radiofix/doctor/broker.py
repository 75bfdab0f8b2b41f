"""Checks through the broker, ending with one scan sent all the way round."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from radiofix.doctor.finding import Finding, fault, note, ok
from radiofix.doctor.statuses import check_senders, check_workers
from radiofix_broker import Broker, BrokerError, Location
from radiofix_broker.client.statuses import Statuses
from radiofix_broker.mqtt import Connection, Message, clear_retained
from radiofix_schemas import topics
from radiofix_schemas.frames import ScanFrame, encode
from radiofix_schemas.liveness import RUNNING, condition, deaf_receivers
from radiofix_schemas.messages import Status
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store
from radiofix_worker.services.retained import retained_topics

DEVICE = "radiofix-doctor"
ANSWER_SECONDS = 12.0  # longer than between a worker's statuses
_QUIET_SECONDS = 0.3  # after which no more retained messages are expected


class BrokerCheck:
    """Listens to a site's statuses, and to the answer to its own scan."""

    def __init__(self, broker: Broker, site: str) -> None:
        self._broker, self._site = broker, site
        self._statuses = Statuses()
        self._answers: list[Location] = []
        self._refusals: list[str] = []
        self._retained_at = 0.0
        self._link = Connection(broker, on_message=self._hear, on_refused=self._refusals.append)

    def run(self, active: ActiveModels | None) -> Iterator[Finding]:
        """Check all that can be checked with these models' store, or with none."""
        self._link.subscribe(f"{topics.ROOT}/{self._site}/status/+/+", 1)
        self._link.subscribe(topics.topic(self._site, "location", DEVICE), 1)
        with self._link:
            self._retained_at = time.monotonic()
            yield ok(f"the broker at {self._broker} accepts the login")
            yield from self._check_privacy()
            _wait(lambda: time.monotonic() > self._retained_at + _QUIET_SECONDS)
            models = {k: m.id for k, m in active.all().items()} if active else None
            if models:  # one that was just pushed shows only in each worker's next status
                _wait(lambda: all(one.models == models for one in self._workers().values()))
            yield from check_workers(self._workers(), models, time.time())
            deaf = deaf_receivers(self._statuses.of("status/worker").values(), time.time())
            for channel in ("status/bridge", "status/receiver", "status/agent"):
                role, heartbeats = channel.removeprefix("status/"), self._statuses.of(channel)
                own = deaf if role == "receiver" else ()
                yield from check_senders(role, heartbeats.values(), time.time(), own)
            if any("scan" in (one.models or ()) for one in self._workers().values()):
                yield self._round_trip(active.store if active else None)

    def _workers(self) -> dict[str, Status]:
        known = self._statuses.of("status/worker").values()
        return {one.name: one.status for one in known if condition(one, time.time()) in RUNNING}

    def _check_privacy(self) -> Iterator[Finding]:
        broker = self._broker
        if not broker.tls and broker.host not in ("127.0.0.1", "::1", "localhost"):
            yield note("passwords and positions cross the network in the clear: use mqtts://")
        elif not broker.tls:
            return
        with (
            contextlib.suppress(BrokerError),
            Connection(replace(broker, username=None, password=None)),
        ):
            yield fault("the broker lets anyone in: set `allow_anonymous false`")

    def _round_trip(self, store: Store | None) -> Finding:
        """The scan hears nothing, so that it puts no device on anyone's map."""
        frame, began = encode(ScanFrame(t=time.time(), rssi={})), time.monotonic()
        self._link.publish(Message(topics.topic(self._site, "scan", DEVICE), frame, 1))
        _wait(lambda: self._answers or self._refusals)
        took = time.monotonic() - began
        if self._refusals:
            return note("this login may not send the test scan: use a worker's to check end to end")
        if not self._answers:
            return fault(
                f"a test scan got no answer in {ANSWER_SECONDS:g} s: see the workers' logs, and"
                " that the broker lets them read scan/+ and write location/+"
            )
        stored = store is None or store.tracks.get(DEVICE) is not None
        self._clear_up(store)
        if not stored:
            return fault("a worker keeps its tracks in another store: give all the same --store")
        return ok(f"a test scan was answered in {took * 1000:.0f} ms")

    def _clear_up(self, store: Store | None) -> None:
        if store:
            store.tracks.table.erase(DEVICE)
        with contextlib.suppress(BrokerError):  # a device's login may scan, but not clear
            clear_retained(self._broker, retained_topics(self._site, DEVICE))

    def _hear(self, message: Message) -> None:
        if message.retain:
            self._retained_at = time.monotonic()
        if message.topic != topics.topic(self._site, "location", DEVICE):
            self._statuses.note(message, time.time())
        else:
            with contextlib.suppress(ValueError):
                self._answers.append(Location.model_validate_json(message.payload))


def _wait(done: Callable[[], object]) -> None:
    until = time.monotonic() + ANSWER_SECONDS
    while not done() and time.monotonic() < until:
        time.sleep(0.005)
