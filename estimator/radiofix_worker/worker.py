"""The worker: one loop from the broker through the store and back, and two threads beside it."""

import contextlib
import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from importlib import metadata

from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from radiofix_broker.address import Broker, BrokerError, RefusedError
from radiofix_broker.connection import Connection, Message
from radiofix_schemas import topics
from radiofix_schemas.limits import MAX_FRAME_BYTES
from radiofix_schemas.messages import Status
from radiofix_schemas.names import BadNameError, transmitter_id
from radiofix_store import Store, StoreError, open_database
from radiofix_store.backend import Database, UnreachableError
from radiofix_worker.inbox import Arrival, Inbox
from radiofix_worker.metrics import Metrics
from radiofix_worker.settings import Settings
from radiofix_worker.site_worker import SiteWorker
from radiofix_worker.surveys import SurveyWriter

log = logging.getLogger(__name__)

SHARE = "radiofix"
BATCH_SIZE = 256
BATCH_SECONDS = 0.02
IDLE_SECONDS = 0.1
HOUSEKEEPING_SECONDS = 0.5
KEEPALIVE_SECONDS = 4  # a dead link is noticed within twice this
STORE_RETRY_SECONDS = 0.5
STATUS_SECONDS = 10.0
STATUS_EXPIRY_SECONDS = 600  # names are not reused, so old ones must not pile up on the broker
STUCK_SECONDS = 60.0


class Worker:
    """Serves some sites until it is stopped. It keeps nothing that another worker would miss."""

    def __init__(
        self,
        broker: Broker,
        store_url: str,
        sites: Sequence[str] = ("default",),
        settings: Settings | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.settings = settings or Settings()
        self.metrics = Metrics(list(sites))
        self.listening = threading.Event()
        """Set once it has first subscribed, with any model loaded."""
        self._store_url, self._clock = store_url, clock
        self._status_topics = {
            s: topics.topic(s, "status/worker", self.settings.name) for s in sites
        }
        self._connection = Connection(
            broker,
            on_message=self._arrived,
            on_connect=self._connected,
            on_refused=self._refused,
            will=self._status_message(sites[0], Status(online=False)),
            keepalive=KEEPALIVE_SECONDS,
        )
        self._inbox = Inbox(self.settings.max_age, self.metrics.drop)
        self._surveys = SurveyWriter(self._connection, self.metrics)
        self._sites: dict[str, SiteWorker] = {}
        self._received: Counter[tuple[str, str]] = Counter()
        self._store_problem: str | None = "not yet connected to the store"
        self._store_retry_at = self._status_at = 0.0
        self._turned_at = time.monotonic()
        self.metrics.queue_depth.set_function(self._inbox.__len__)
        self.metrics.connected.labels("broker").set_function(lambda: self._connection.connected)
        self.metrics.connected.labels("store").set_function(lambda: not self._store_problem)

    @property
    def problem(self) -> str | None:
        """What keeps it from answering scans."""
        problem = self._store_problem or self._connection.problem
        if problem or any(site.setup.current.locators for site in self._sites.values()):
            return str(problem) if problem else None
        return "waiting for a model"

    @property
    def ready(self) -> bool:
        """Whether it has the broker, the store and a model."""
        return self.problem is None

    @property
    def alive(self) -> bool:
        """Whether its loop is turning. A restart mends nothing else."""
        return time.monotonic() - self._turned_at < STUCK_SECONDS

    def run(self, stop: threading.Event) -> None:
        """Serve until `stop` is set, then answer what has been received and leave."""
        with threadpool_limits(1):  # batches are small, and idle BLAS threads spin
            if database := self._open_store(stop):
                try:
                    self._serve(stop)
                finally:
                    database.close()

    def _open_store(self, stop: threading.Event) -> Database | None:
        while not stop.is_set():
            self._turned_at = time.monotonic()
            try:
                database = open_database(self._store_url)
                parts = self._connection, self.settings, self.metrics, self._clock
                sites = {s: SiteWorker(Store(database, s), *parts) for s in self._status_topics}
                for site in sites.values():
                    site.keep_house()
                for risk in database.risks():
                    log.warning("%s", risk)
            except UnreachableError as error:
                self._store_failed(error)
                stop.wait(2 * STORE_RETRY_SECONDS)
            else:
                self._sites, self._store_problem = sites, None
                return database
        return None

    def _serve(self, stop: threading.Event) -> None:
        done = threading.Event()
        chores = [self._keep_house, self._write_surveys]
        threads = [threading.Thread(target=chore, args=(done,), daemon=True) for chore in chores]
        try:
            self._subscribe()
            for thread in threads:
                thread.start()
            with contextlib.ExitStack() as beside:
                for site in self._sites.values():
                    beside.enter_context(site.home_assistant or contextlib.nullcontext())
                while not stop.is_set():
                    self._turn()
                self._drain()
        finally:
            done.set()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
            self._publish_status(online=False)
            self._connection.close()

    def _subscribe(self) -> None:
        for name, site in self._sites.items():
            self._connection.subscribe(topics.every(name, "status/receiver"), 1)
            for channel in ("scan", "heard", "fix", "survey"):
                self._connection.subscribe(topics.every(name, channel), 1, share=SHARE)
            if not site.setup.current.locators:
                log.info("site %s: waiting for a model: `radiofix model push MODEL`", name)
        try:
            self._connection.connect()
        except RefusedError:
            raise
        except BrokerError:
            return  # polling tries again, and says why it must
        log.info("ready: answering scans from %s", self._connection.broker)

    def _turn(self) -> None:
        connection, self._turned_at = self._connection, time.monotonic()
        connection.poll(0 if self._inbox else IDLE_SECONDS)
        until = time.monotonic() + BATCH_SECONDS
        while 0 < len(self._inbox) < BATCH_SIZE and (left := until - time.monotonic()) > 0:
            time.sleep(left / 2 if left > BATCH_SECONDS / 4 else left)
            connection.poll(0)
        self._answer()
        if connection.connected:
            for site in self._sites.values():
                self._with_store(site.sweep)
        if time.monotonic() >= self._status_at:
            self._publish_status(online=True)

    def _answer(self) -> None:
        while self._received:
            labels, count = self._received.popitem()
            self.metrics.received.labels(*labels).inc(count)
        arrivals = defaultdict(list)
        for arrival in self._inbox.take(BATCH_SIZE, self._clock()):
            arrivals[arrival.source.site].append(arrival)
        for name, own in arrivals.items():
            site = self._sites[name]
            work = site.work_in(own)
            if time.monotonic() < self._store_retry_at:
                site.batches.drop(work, "store", self._store_problem or "")
            else:
                self._with_store(site.serve, work)

    def _drain(self) -> None:
        self._connection.unsubscribe_all()
        self._connection.flush()  # the broker's answer comes after the last frame that it sent
        while self._inbox:
            self._answer()
            self._connection.poll(0)
        self._connection.flush()
        for site in self._sites.values():
            self._with_store(site.clear_outbox)
        totals = self.metrics.total("answered"), self.metrics.total("dropped")
        log.info("stopped after %d answers and %d drops", *totals)

    def _with_store(self, act: Callable[..., None], *arguments: object) -> None:
        if time.monotonic() < self._store_retry_at:
            return
        try:
            act(*arguments)
        except StoreError as error:
            self._store_failed(error)

    def _store_failed(self, error: StoreError) -> None:
        if self.metrics.may_log("", "store"):
            log.warning("%s; trying again", error)
        self._store_problem = str(error)
        self._store_retry_at = time.monotonic() + STORE_RETRY_SECONDS
        for site in self._sites.values():
            site.batches.resume()

    def _keep_house(self, done: threading.Event) -> None:
        while not done.wait(HOUSEKEEPING_SECONDS):
            for name, site in self._sites.items():
                try:
                    site.keep_house()
                except StoreError as error:
                    self._store_problem = str(error)
                    break
                except Exception:
                    if self.metrics.may_log(name, "housekeeping"):
                        log.exception("site %s: cannot follow the store", name)
            else:
                if time.monotonic() > self._store_retry_at + 2 * HOUSEKEEPING_SECONDS:
                    self._store_problem = None

    def _write_surveys(self, done: threading.Event) -> None:
        stores = {name: site.store for name, site in self._sites.items()}
        while not done.is_set():
            self._surveys.write(stores, IDLE_SECONDS)
        self._surveys.write(stores, 0)

    def _arrived(self, message: Message) -> None:
        try:
            source = topics.parse(message.topic)
        except BadNameError as error:
            self.metrics.drop(message.topic.split("/")[1], "bad_frame", f"bad topic: {error}")
            return
        if source.channel == "status/receiver":
            self._note_status(source, message.payload)
        elif message.payload and not message.retain:  # a retained frame is an old one
            self._received[source.site, source.channel] += 1
            payload = message.payload[: MAX_FRAME_BYTES + 1]  # enough to be refused as too large
            arrival = Arrival(source, payload, message.qos, self._clock())
            (self._surveys if source.channel == "survey" else self._inbox).put(arrival)

    def _note_status(self, source: topics.Topic, payload: bytes) -> None:
        try:
            receiver = transmitter_id(source.name)
            status = Status.model_validate_json(payload) if payload else None
        except (BadNameError, ValidationError):
            self.metrics.drop(source.site, "bad_frame", f"bad status of receiver {source.name}")
        else:
            self._sites[source.site].receivers.note_status(receiver, status, self._clock())

    def _connected(self) -> None:
        for site in self._sites.values():
            site.connected()
        self._publish_status(online=True)
        self.listening.set()

    def _refused(self, cause: str) -> None:
        if self.metrics.may_log("", "refused"):
            log.error("%s", cause)

    def _publish_status(self, *, online: bool) -> None:
        self._status_at = time.monotonic() + STATUS_SECONDS
        for name, site in self._sites.items():
            models = site.setup.current.model_ids()
            status = Status(
                online=online,
                t=round(self._clock(), 3),
                interval=STATUS_SECONDS,
                version=metadata.version("radiofix"),
                problem=self._store_problem or (None if models else "waiting for a model"),
                answered=self.metrics.total("answered", site=name),
                dropped=self.metrics.total("dropped", site=name),
                models=models,
            )
            self._connection.publish(self._status_message(name, status))

    def _status_message(self, site: str, status: Status) -> Message:
        payload = status.model_dump_json(exclude_none=True).encode()
        return Message(self._status_topics[site], payload, 1, True, STATUS_EXPIRY_SECONDS)  # noqa: FBT003
