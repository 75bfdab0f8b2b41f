"""The worker: one loop from the broker through the store and back, and threads beside it.

The loop reads the broker itself. A reading thread would wait for the GIL at every packet.
"""

import contextlib
import logging
import os
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from radiofix_broker.background import repeating
from radiofix_broker.mqtt import Broker, BrokerError, Connection, RefusedError
from radiofix_store import Store, StoreError, open_database
from radiofix_store.backends.base import UnreachableError
from radiofix_store.tables.service_time import OUTAGE_SECONDS
from radiofix_worker.clock import Clocks, SiteClock
from radiofix_worker.context import SiteContext
from radiofix_worker.ingest.bulk_client import BulkClient
from radiofix_worker.ingest.fair_queue import FairQueue
from radiofix_worker.ingest.receivers import Receivers
from radiofix_worker.ingest.router import Router
from radiofix_worker.ingest.surveys import SurveyWriter
from radiofix_worker.observability import status
from radiofix_worker.observability.circuit_breaker import CircuitBreaker
from radiofix_worker.observability.metrics import Metrics
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.pipeline.sweeper import Sweeper
from radiofix_worker.services import SERVICES
from radiofix_worker.services.housekeeping import Housekeeper
from radiofix_worker.services.runner import TICK_SECONDS, Runner

log = logging.getLogger(__name__)

BATCH_SIZE = 512
BATCH_SECONDS = 0.02  # from one batch to the next, so scans gather while the last is answered
# A batch costs about as much as 20 scans however few it holds, so after one of nearly that size
# they gather for longer.
BUSY_FRAMES, BUSY_SECONDS = 16, 0.05
IDLE_SECONDS = 0.1
# By default Mosquitto takes 20 messages at QoS 1 in a round trip, far fewer than a batch makes.
# Backpressure: a batch waits up to this long for earlier answers to be sent. A full batch waits
# only until this many are left.
SENDING_SECONDS, SENDING_BACKLOG = 0.25, 2_000
OPENING_SECONDS = 1.0  # between tries to open the store
KEEPALIVE_SECONDS = 4  # a dead link is noticed within twice this
RETRY_SECONDS = 0.2  # so that it is back on a restarted broker before devices are
STUCK_SECONDS = 60.0
# Once glibc has freed a block of this size it keeps twice as much heap (see mallopt(3)), so a
# batch's arrays are not paged in anew each time.
HEAP_BYTES = 16 << 20


class _Site(NamedTuple):
    pipeline: Pipeline
    sweeper: Sweeper
    runner: Runner


class Worker:
    """Serves some sites until it is stopped. Stateless: all shared state is in the store.

    `settings` are stored for each site at the start, by the names that `radiofix settings` shows.
    """

    def __init__(
        self,
        broker: Broker,
        store_url: str,
        sites: Sequence[str] = ("default",),
        settings: Mapping[str, object] | None = None,
        clocks: Clocks | None = None,
    ) -> None:
        self.name = f"{socket.gethostname()[:50]}-{os.getpid()}"
        self.metrics = Metrics(list(sites))
        self.listening = threading.Event()
        """Set once it has first subscribed, with any model loaded."""
        self._store_url, self._settings = store_url, settings or {}
        self._clocks = clocks or Clocks()
        self._wills = {site: status.offline(site, self.name) for site in sites}
        self._connection = Connection(
            broker,
            on_message=lambda message: self._router.route(message),  # noqa: PLW0108 (made below)
            on_connect=self._connected,
            on_refused=self._refused,
            will=self._wills[sites[0]],
            keepalive=KEEPALIVE_SECONDS,
            client=BulkClient,
            longest_retry=RETRY_SECONDS,
        )
        self._sites: dict[str, _Site] = {}
        self._receivers = {site: Receivers() for site in sites}
        self._queue = FairQueue(self._max_age, self.metrics.drop)
        self._surveys = SurveyWriter(self._connection, self.metrics, sites)
        self._router: Router = Router(
            self._receivers, self._queue, self._surveys, self.metrics, self._clocks
        )
        self._breaker = CircuitBreaker(self.metrics)
        self._status_at = self._gathered_at = 0.0
        self._looped_at, self._busy = time.monotonic(), False
        self.metrics.queue_depth.set_function(self._queue.__len__)
        self.metrics.connected.labels("broker").set_function(lambda: self._connection.connected)
        self.metrics.connected.labels("store").set_function(lambda: not self._breaker.problem)
        self.metrics.connected.labels("history").set_function(
            lambda: not any(site.runner.problem("history") for site in self._sites.values())
        )

    @property
    def problem(self) -> str | None:
        """What keeps it from answering scans: the store, the broker or the lack of any model."""
        if problem := self._breaker.problem or self._connection.problem:
            return str(problem)
        modelled = any(site.pipeline.snapshots.current.locators for site in self._sites.values())
        return None if modelled else status.NO_MODEL

    @property
    def stuck(self) -> str | None:
        """Liveness: None unless only a restart of the process can help."""
        if time.monotonic() > self._looped_at + STUCK_SECONDS:
            return "the loop is stuck"
        return "services are stuck" if any(s.runner.stuck for s in self._sites.values()) else None

    def run(self, stop: threading.Event, on_loaded: Callable[[], object] = lambda: None) -> None:
        """Serve until `stop` is set, then answer what has been received and leave.

        `on_loaded` is called when all that is left to do is to connect.
        """
        with contextlib.ExitStack() as held:
            held.enter_context(threadpool_limits(1))  # batches are small, and idle threads spin
            bytes(HEAP_BYTES)
            held.callback(self._leave)
            while not self._open_store(held):
                if stop.wait(OPENING_SECONDS):
                    return
            on_loaded()
            self._connect()
            for site in self._sites.values():
                held.callback(site.runner.stop)
            held.enter_context(repeating(self._run_services, TICK_SECONDS))
            while not stop.is_set():
                self._loop_once()
            self._drain()

    def _open_store(self, held: contextlib.ExitStack) -> bool:
        self._looped_at = time.monotonic()
        try:
            with contextlib.ExitStack() as opened:
                database = opened.enter_context(contextlib.closing(open_database(self._store_url)))
                for name in self._wills:
                    store = Store(database, name)
                    opened.callback(store.history.close)
                    self._sites[name] = self._open_site(store)
                    Housekeeper(self._sites[name].pipeline).run()
                for risk in database.risks():
                    log.warning("%s", risk)
                held.push(opened.pop_all())
        except UnreachableError as error:
            self._breaker.failed(error)
            return False
        self._breaker.succeeded()
        return True

    def _open_site(self, store: Store) -> _Site:
        store.site_settings.change(self._settings)
        name, clock = store.site_name, SiteClock(store.service_time, self._clocks)
        shared = self._connection, self.metrics, self._breaker, self._surveys
        context = SiteContext(name, store, self._store_url, clock, *shared)
        pipeline = Pipeline(context, self._receivers[name])
        return _Site(pipeline, Sweeper(pipeline), Runner(pipeline, SERVICES))

    def _max_age(self, site: str) -> float:
        return self._sites[site].pipeline.snapshots.current.settings.max_age

    def _connect(self) -> None:
        for name, site in self._sites.items():
            if not site.pipeline.snapshots.current.locators:
                log.info("site %s: %s: `radiofix model push MODEL`", name, status.NO_MODEL)
        try:
            self._connection.connect()
        except RefusedError:
            raise
        except BrokerError:
            return  # polling retries, and logs the cause

    def _loop_once(self) -> None:
        began, self._looped_at = self._looped_at, time.monotonic()
        self._gather()
        if time.monotonic() - began > 2 * OUTAGE_SECONDS:  # the process was suspended
            self._note_outage()
        serving = self._connection.connected and not self._breaker.problem
        for site in self._sites.values() if serving else ():
            self._with_store(site.pipeline.site.clock.beat)
        if serving and not self.listening.is_set():
            self._with_store(self._become_ready)
        self._answer()
        for site in self._sites.values() if self._connection.connected else ():
            self._with_store(partial(site.sweeper.sweep, review=len(self._queue) < BATCH_SIZE))
            if site.pipeline.backlogs.due and len(self._queue) < BATCH_SIZE:
                self._with_store(site.pipeline.work_on_backlogs)
        if time.monotonic() >= self._status_at:
            self._publish_status()

    def _become_ready(self) -> None:
        """First publish what the time without a worker has made of the devices' presence."""
        for site in self._sites.values():
            if site.pipeline.site.clock.was_unserved:
                site.pipeline.review.find_outdated(site.pipeline.snapshots.current)
            site.sweeper.sweep()
        log.info("ready: answering scans from %s", self._connection.broker)
        self.listening.set()

    def _gather(self) -> None:
        connection, behind = self._connection, bool(self._queue)
        idle = not behind and not any(site.pipeline.backlogs.due for site in self._sites.values())
        connection.poll(IDLE_SECONDS if idle else 0 if behind else BATCH_SECONDS / 4)
        until = time.monotonic() + SENDING_SECONDS
        while time.monotonic() < until and connection.backlog > (
            SENDING_BACKLOG if len(self._queue) >= BATCH_SIZE else 0
        ):
            connection.poll(BATCH_SECONDS)
        due = self._gathered_at + (BUSY_SECONDS if self._busy else BATCH_SECONDS)
        while not behind and 0 < len(self._queue) < BATCH_SIZE and (now := time.monotonic()) < due:
            time.sleep(min(due - now, BATCH_SECONDS))  # waking for every frame would cost more
            connection.poll(0)
        self._gathered_at, self._busy = time.monotonic(), len(self._queue) >= BUSY_FRAMES

    def _answer(self) -> None:
        self._router.update_metrics()
        arrivals = defaultdict(list)
        for arrival in self._queue.take(BATCH_SIZE, self._clocks.monotonic()):
            arrivals[arrival.source.site].append(arrival)
        for name, own in arrivals.items():
            pipeline = self._sites[name].pipeline
            batch = pipeline.decode(own)
            if self._breaker.is_open:
                pipeline.batches.drop(batch, "store", self._breaker.problem or "")
            else:
                self._with_store(pipeline.run, batch)

    def _drain(self) -> None:
        self._connection.unsubscribe_all()
        self._connection.flush()  # the broker's answer comes after the last frame that it sent
        while self._queue:
            self._answer()
            self._gather()
        for site in self._sites.values():
            self._surveys.write(site.pipeline.site.store, 0)
        self._connection.flush()
        for site in self._sites.values():
            self._with_store(site.sweeper.clear_outbox)
        totals = self.metrics.total("answered"), self.metrics.total("dropped")
        log.info("stopped after %d answers and %d drops", *totals)

    def _leave(self) -> None:
        for will in self._wills.values():
            self._connection.publish(will)
        self._connection.close()

    def _with_store(self, act: Callable[..., object], *arguments: object) -> None:
        try:
            if not self._breaker.is_open:
                act(*arguments)
        except StoreError as error:
            self._breaker.failed(error)
            self._note_outage()

    def _note_outage(self) -> None:
        for site in self._sites.values():
            site.pipeline.site.clock.note_outage()

    def _run_services(self) -> None:
        for site in self._sites.values():
            site.runner.tick()

    def _connected(self) -> None:
        self._note_outage()
        for site in self._sites.values():
            site.pipeline.review.connections += 1
        self._publish_status()

    def _refused(self, cause: str) -> None:
        if self.metrics.may_log("", "refused"):
            log.error("%s", cause)

    def _publish_status(self) -> None:
        self._status_at = time.monotonic() + status.STATUS_SECONDS
        refusal = self._connection.problem
        problem = self._breaker.problem or (str(refusal) if refusal else None)
        for name, site in self._sites.items():
            models = site.pipeline.snapshots.current.model_ids()
            deaf = self._receivers[name].deliveries.deaf
            own = name, self.name, self._clocks.wall(), self.metrics
            self._connection.publish(status.online(*own, models=models, deaf=deaf, problem=problem))
