"""The worker: one loop from the broker through the store and back, and two threads beside it.

The loop reads the broker itself. A reading thread would wait for the GIL at every packet.
"""

import contextlib
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from threadpoolctl import threadpool_limits

from radiofix_broker.address import Broker, BrokerError, RefusedError
from radiofix_broker.background import repeating
from radiofix_broker.connection import Connection
from radiofix_store import Store, StoreError, open_database
from radiofix_store.backend import UnreachableError
from radiofix_worker import status
from radiofix_worker.inbox import Inbox
from radiofix_worker.intake import Intake
from radiofix_worker.metrics import Metrics
from radiofix_worker.settings import Settings
from radiofix_worker.site_worker import SiteWorker
from radiofix_worker.store_watch import StoreWatch
from radiofix_worker.surveys import SurveyWriter

log = logging.getLogger(__name__)

BATCH_SIZE = 256
BATCH_SECONDS = 0.02  # from one batch to the next, so scans gather while the last is answered
IDLE_SECONDS = 0.1
# By default Mosquitto takes 20 messages at QoS 1 in a round trip, far fewer than a batch makes.
# So a batch waits for the answers before it to leave; a full one, for all but some of them.
SENDING_SECONDS, SENDING_BACKLOG = 0.25, 2_000
HOUSEKEEPING_SECONDS = 0.5
KEEPALIVE_SECONDS = 4  # a dead link is noticed within twice this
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
        self._goodbyes = {site: status.offline(site, self.settings.name) for site in sites}
        self._connection = Connection(
            broker,
            on_message=lambda message: self._intake.take(message),  # noqa: PLW0108 (made below)
            on_connect=self._connected,
            on_refused=self._refused,
            will=self._goodbyes[sites[0]],
            keepalive=KEEPALIVE_SECONDS,
        )
        self._sites: dict[str, SiteWorker] = {}
        self._inbox = Inbox(self.settings.max_age, self.metrics.drop)
        self._surveys = SurveyWriter(self._connection, self.metrics)
        self._intake: Intake = Intake(self._sites, self._inbox, self._surveys, self.metrics, clock)
        self._store = StoreWatch(self.metrics)
        self._status_at = self._gathered_at = 0.0
        self._turned_at = time.monotonic()
        self.metrics.queue_depth.set_function(self._inbox.__len__)
        self.metrics.connected.labels("broker").set_function(lambda: self._connection.connected)
        self.metrics.connected.labels("store").set_function(lambda: not self._store.problem)

    @property
    def problem(self) -> str | None:
        """What keeps it from answering scans: the store, the broker or the lack of any model."""
        if problem := self._store.problem or self._connection.problem:
            return str(problem)
        modelled = any(site.setup.current.locators for site in self._sites.values())
        return None if modelled else status.NO_MODEL

    @property
    def ready(self) -> bool:
        """Whether it has no problem."""
        return self.problem is None

    @property
    def alive(self) -> bool:
        """Whether its loop is turning. A restart mends nothing else."""
        return time.monotonic() - self._turned_at < STUCK_SECONDS

    def run(self, stop: threading.Event) -> None:
        """Serve until `stop` is set, then answer what has been received and leave."""
        with contextlib.ExitStack() as held:
            held.enter_context(threadpool_limits(1))  # batches are small, and idle threads spin
            held.callback(self._leave)
            while not self._open_store(held):
                if stop.wait(2 * HOUSEKEEPING_SECONDS):
                    return
            self._connect()
            held.enter_context(repeating(self._keep_house, HOUSEKEEPING_SECONDS))
            held.enter_context(repeating(self._write_surveys, 0))  # it waits by itself
            for site in self._sites.values():
                held.enter_context(site.home_assistant or contextlib.nullcontext())
            while not stop.is_set():
                self._turn()
            self._drain()

    def _open_store(self, held: contextlib.ExitStack) -> bool:
        self._turned_at = time.monotonic()
        try:
            with contextlib.ExitStack() as opened:
                database = opened.enter_context(contextlib.closing(open_database(self._store_url)))
                parts = self._connection, self.settings, self.metrics, self._clock
                for name in self._goodbyes:
                    self._sites[name] = SiteWorker(Store(database, name), *parts)
                    self._sites[name].keep_house()
                for risk in database.risks():
                    log.warning("%s", risk)
                held.push(opened.pop_all())
        except UnreachableError as error:
            self._store.failed(error)
            return False
        self._store.worked()
        return True

    def _connect(self) -> None:
        for name, site in self._sites.items():
            if not site.setup.current.locators:
                log.info("site %s: %s: `radiofix model push MODEL`", name, status.NO_MODEL)
        try:
            self._connection.connect()
        except RefusedError:
            raise
        except BrokerError:
            return  # polling tries again, and says why it must

    def _turn(self) -> None:
        self._turned_at = time.monotonic()
        self._gather()
        self._answer()
        if self._connection.connected:
            for site in self._sites.values():
                self._with_store(site.sweep)
        if time.monotonic() >= self._status_at:
            self._publish_status()

    def _gather(self) -> None:
        connection, behind = self._connection, bool(self._inbox)
        connection.poll(0 if behind else IDLE_SECONDS)
        until = time.monotonic() + SENDING_SECONDS
        while time.monotonic() < until and connection.backlog > (
            SENDING_BACKLOG if len(self._inbox) >= BATCH_SIZE else 0
        ):
            connection.poll(BATCH_SECONDS)
        early = self._gathered_at + BATCH_SECONDS - time.monotonic()
        if early > 0 and not behind and 0 < len(self._inbox) < BATCH_SIZE:
            time.sleep(early)  # waking for every frame would cost more than answering it
            connection.poll(0)
        self._gathered_at = time.monotonic()

    def _answer(self) -> None:
        self._intake.report()
        arrivals = defaultdict(list)
        for arrival in self._inbox.take(BATCH_SIZE, self._clock()):
            arrivals[arrival.source.site].append(arrival)
        for name, own in arrivals.items():
            site = self._sites[name]
            work = site.work_in(own)
            if self._store.resting:
                site.batches.drop(work, "store", self._store.problem or "")
            else:
                self._with_store(site.serve, work)

    def _drain(self) -> None:
        self._connection.unsubscribe_all()
        self._connection.flush()  # the broker's answer comes after the last frame that it sent
        while self._inbox:
            self._answer()
            self._gather()
        self._write_surveys(0)
        self._connection.flush()
        for site in self._sites.values():
            self._with_store(site.clear_outbox)
        totals = self.metrics.total("answered"), self.metrics.total("dropped")
        log.info("stopped after %d answers and %d drops", *totals)

    def _leave(self) -> None:
        for goodbye in self._goodbyes.values():
            self._connection.publish(goodbye)
        self._connection.close()

    def _with_store(self, act: Callable[..., None], *arguments: object) -> None:
        try:
            if not self._store.resting:
                act(*arguments)
        except StoreError as error:
            self._store.failed(error)
            for site in self._sites.values():
                site.batches.resume()

    def _keep_house(self) -> None:
        for name, site in self._sites.items():
            try:
                site.keep_house()
            except StoreError as error:
                self._store.failed(error)
                return
            except Exception:
                if self.metrics.may_log(name, "housekeeping"):
                    log.exception("site %s: cannot follow the store", name)
        self._store.worked()

    def _write_surveys(self, timeout: float = IDLE_SECONDS) -> None:
        try:
            self._surveys.write({name: site.store for name, site in self._sites.items()}, timeout)
        except Exception:  # nothing was acknowledged, so the surveyors send it again
            if self.metrics.may_log("", "surveys"):
                log.exception("cannot store survey scans")

    def _connected(self) -> None:
        for site in self._sites.values():
            site.connected()
        self._publish_status()
        if not self.listening.is_set():
            log.info("ready: answering scans from %s", self._connection.broker)
            self.listening.set()

    def _refused(self, cause: str) -> None:
        if self.metrics.may_log("", "refused"):
            log.error("%s", cause)

    def _publish_status(self) -> None:
        self._status_at = time.monotonic() + status.STATUS_SECONDS
        for name, site in self._sites.items():
            facts = self.metrics, site.setup.current.model_ids(), self._store.problem
            self._connection.publish(status.online(name, self.settings.name, self._clock(), *facts))
