"""Checks on `doctor`'s own way to the broker, ending with one scan sent all the way round."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from radiofix.doctor.lines import Line
from radiofix_broker import Broker, BrokerError, Location
from radiofix_broker.client.statuses import Statuses
from radiofix_broker.mqtt import Connection, Message, clear_retained
from radiofix_schemas import topics
from radiofix_schemas.frames import Kind, ScanFrame, encode
from radiofix_schemas.liveness import RUNNING, condition
from radiofix_schemas.messages import Status
from radiofix_site.health.census import PROBE
from radiofix_store import Store
from radiofix_worker.services.retained import retained_topics

ANSWER_SECONDS = 12.0  # longer than between a worker's statuses
_QUIET_SECONDS = 0.3  # after which no more retained messages are expected


class BrokerCheck:
    """Listens to a site's statuses, and to the answer to its own scan."""

    def __init__(self, broker: Broker, site: str) -> None:
        self.statuses = Statuses()
        self._broker, self._site = broker, site
        self._answers: list[Location] = []
        self._refusals: list[str] = []
        self._retained_at = 0.0
        self._link = Connection(broker, on_message=self._hear, on_refused=self._refusals.append)

    def run(self, store: Store | None, models: Mapping[Kind, str]) -> Iterator[Line]:
        """Gather the statuses, once the workers have the store's `models`. Raises BrokerError."""
        # At QoS 1, Mosquitto drops the retained statuses that exceed its queue.
        self._link.subscribe(f"{topics.ROOT}/{self._site}/status/+/+")
        self._link.subscribe(topics.topic(self._site, "location", PROBE), 1)
        with self._link:
            self._retained_at = time.monotonic()
            yield Line("ok", f"the broker at {self._broker} accepts the login")
            if problem := self._link.problem:
                yield Line("fault", str(problem), "login_refused", "give doctor a worker's login")
            self._refusals.clear()
            yield from self._check_privacy()
            _wait(lambda: time.monotonic() > self._retained_at + _QUIET_SECONDS)
            if models:  # one that was just pushed shows only in each worker's next status
                _wait(lambda: all(one.models == models for one in self._workers()))
            if any("scan" in (one.models or ()) for one in self._workers()):
                yield self._round_trip(store)
            elif self._broker.username and not self.statuses.of("status/worker"):
                text = "this login sees no worker's status, which a broker may withhold in silence"
                yield Line("note", text, "login_limited", "if one runs, give doctor its login")

    def _workers(self) -> list[Status]:
        known = self.statuses.of("status/worker").values()
        return [one.status for one in known if condition(one, time.time()) in RUNNING]

    def _check_privacy(self) -> Iterator[Line]:
        broker = self._broker
        if not broker.tls and broker.host not in ("127.0.0.1", "::1", "localhost"):
            text = "passwords and positions cross the network in the clear"
            yield Line("note", text, "no_tls", "use mqtts://")
        elif not broker.tls:
            return
        with (
            contextlib.suppress(BrokerError),
            Connection(replace(broker, username=None, password=None)),
        ):
            fix = "set `allow_anonymous false`"
            yield Line("fault", "the broker lets anyone in", "broker_open", fix)

    def _round_trip(self, store: Store | None) -> Line:
        """The scan hears nothing, so that it puts no device on anyone's map."""
        frame, began = encode(ScanFrame(t=time.time(), rssi={})), time.monotonic()
        self._link.publish(Message(topics.topic(self._site, "scan", PROBE), frame, 1))
        _wait(lambda: self._answers or self._refusals)
        took = time.monotonic() - began
        if self._refusals:
            fix = "use a worker's to check end to end"
            return Line("note", "this login may not send the test scan", "login_limited", fix)
        if not self._answers:
            return Line(
                "fault",
                f"a test scan got no answer in {ANSWER_SECONDS:g} s",
                "no_answer",
                "see the workers' logs, and that the broker lets them read scan/+ and write"
                " location/+",
            )
        stored = store is None or store.tracks.get(PROBE) is not None
        self._clear_up(store)
        if not stored:
            text = "a worker keeps its tracks in another store"
            return Line("fault", text, "other_store", "give all the same --store")
        return Line("ok", f"a test scan was answered in {took * 1000:.0f} ms")

    def _clear_up(self, store: Store | None) -> None:
        if store:
            store.tracks.table.erase(PROBE)
        with contextlib.suppress(BrokerError):  # a device's login may scan, but not clear
            clear_retained(self._broker, retained_topics(self._site, PROBE))

    def _hear(self, message: Message) -> None:
        if message.retain:
            self._retained_at = time.monotonic()
        if message.topic != topics.topic(self._site, "location", PROBE):
            self.statuses.note(message, time.time())
        else:
            with contextlib.suppress(ValueError):
                self._answers.append(Location.model_validate_json(message.payload))


def _wait(done: Callable[[], object]) -> None:
    until = time.monotonic() + ANSWER_SECONDS
    while not done() and time.monotonic() < until:
        time.sleep(0.005)
