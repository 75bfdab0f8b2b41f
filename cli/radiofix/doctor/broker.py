"""Checks through the broker, ending with one scan sent all the way round."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from radiofix.doctor.finding import Finding, fault, note, ok
from radiofix.doctor.statuses import check_senders, check_workers, is_live
from radiofix.doctor.store import active_models
from radiofix_broker import Broker, BrokerError, Location
from radiofix_broker.connection import Connection, Message
from radiofix_broker.home_assistant import device_topics
from radiofix_schemas import topics
from radiofix_schemas.frames import ScanFrame, encode
from radiofix_schemas.messages import Status
from radiofix_store import Store

DEVICE = "radiofix-doctor"
ANSWER_SECONDS = 12.0  # longer than between a worker's statuses
_QUIET_SECONDS = 0.3  # after which no more retained messages are expected


class BrokerCheck:
    """Listens to a site's statuses, and to the answer to its own scan."""

    def __init__(self, broker: Broker, site: str) -> None:
        self._broker, self._site = broker, site
        self._statuses: dict[str, dict[str, Status]] = defaultdict(dict)
        self._answers: list[Location] = []
        self._refusals: list[str] = []
        self._retained_at = 0.0
        self._link = Connection(broker, on_message=self._hear, on_refused=self._refusals.append)

    def run(self, store: Store | None) -> Iterator[Finding]:
        """Check all that can be checked with this store, or with none."""
        self._link.subscribe(f"{topics.ROOT}/{self._site}/status/+/+", 1)
        self._link.subscribe(topics.topic(self._site, "location", DEVICE), 1)
        with self._link:
            self._retained_at = time.monotonic()
            yield ok(f"the broker at {self._broker} accepts the login")
            yield from self._check_privacy()
            _wait(lambda: time.monotonic() > self._retained_at + _QUIET_SECONDS)
            models = active_models(store) if store else None
            if models:  # one that was just pushed shows only in each worker's next status
                _wait(lambda: all(one.models == models for one in self._workers().values()))
            yield from check_workers(self._workers(), models, time.time())
            for role in ("bridge", "receiver", "agent"):
                yield from check_senders(role, dict(self._statuses[f"status/{role}"]))
            if any("scan" in (one.models or ()) for one in self._workers().values()):
                yield self._round_trip(store)

    def _workers(self) -> dict[str, Status]:
        known = dict(self._statuses["status/worker"])
        return {name: status for name, status in known.items() if is_live(status, time.time())}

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
            store.history.table.erase(DEVICE)
        state = topics.topic(self._site, "state", DEVICE)
        for topic in (state, *device_topics(self._site, DEVICE)):
            self._link.publish(Message(topic, b"", 1, retain=True))

    def _hear(self, message: Message) -> None:
        if message.retain:
            self._retained_at = time.monotonic()
        with contextlib.suppress(ValueError):
            _, channel, name = topics.parse(message.topic)
            if channel == "location":
                self._answers.append(Location.model_validate_json(message.payload))
            else:
                self._statuses[channel][name] = Status.model_validate_json(message.payload)


def _wait(done: Callable[[], object]) -> None:
    until = time.monotonic() + ANSWER_SECONDS
    while not done() and time.monotonic() < until:
        time.sleep(0.005)
