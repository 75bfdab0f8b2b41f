"""A worker's service to one site."""

import heapq
import logging
import random
from collections import deque
from collections.abc import Callable, Sequence

from radiofix_broker.connection import Connection
from radiofix_broker.home_assistant import HomeAssistant
from radiofix_schemas import topics
from radiofix_schemas.frames import Kind
from radiofix_store import Record, Store
from radiofix_worker.batches import Batches
from radiofix_worker.inbox import Arrival
from radiofix_worker.inputs import Work, sort_by_device
from radiofix_worker.metrics import Metrics
from radiofix_worker.publisher import Publisher
from radiofix_worker.receivers import Receivers
from radiofix_worker.settings import Settings
from radiofix_worker.setup import Setup, SetupLoader

log = logging.getLogger(__name__)

SWEEP_SECONDS = 1.0
SWEEP_SIZE = 256
SAMPLE_SECONDS = 1.0
TIDY_SECONDS = 5.0


class SiteWorker:
    """`serve` and `sweep` run on the worker's loop, and `keep_house` on a thread beside it."""

    def __init__(
        self,
        store: Store,
        connection: Connection,
        settings: Settings,
        metrics: Metrics,
        clock: Callable[[], float],
    ) -> None:
        self.store = store
        self.setup = SetupLoader(store, settings.tracker)
        self.receivers = Receivers()
        self.home_assistant: HomeAssistant | None = None
        if settings.home_assistant:
            self.home_assistant = HomeAssistant(connection.broker, store.site_name)
        self._followed: Setup | None = None
        self._connection, self._settings = connection, settings
        self._metrics, self._clock = metrics, clock
        self._publisher = Publisher(connection, store.site_name, metrics, clock)
        self.batches = Batches(store, self._publisher, settings, metrics, clock)
        self._closing: list[tuple[float, str]] = []  # a heap of the windows that it has seen open
        self._open: set[tuple[float, str]] = set()
        self._sample: dict[Kind, dict[str, float]] = {}
        self._restate: deque[str] = deque()
        self._share: str | None = None
        self._reconnected = False
        self._sweep_at = self._sample_at = self._tidy_at = 0.0

    def connected(self) -> None:
        """Note a new session. The broker may have restarted, and lost the retained states."""
        self._reconnected = True
        self.batches.resume()

    def work_in(self, arrivals: Sequence[Arrival]) -> Work:
        """Decode some of this site's frames."""
        work, reported = sort_by_device(arrivals, self.setup.current.enrolled, self._metrics)
        self.receivers.note_reports(reported)
        return work

    def serve(self, work: Work) -> None:
        """Answer some work, and remember the windows that it leaves open."""
        setup, down = self.setup.current, frozenset[str]()
        if "heard" in setup.locators:
            down = self.receivers.down(setup.locators["heard"].model.transmitters, self._clock())
        updates = self.batches.run(work, setup, down)
        for update in updates:
            window = (update.record.window_closes, update.device)
            if update.record.window and window not in self._open:
                self._open.add(window)
                heapq.heappush(self._closing, window)
        for step in random.choice(updates).steps if updates else ():
            if step.kind and isinstance(step.content, dict):
                self._sample[step.kind] = step.content

    def sweep(self) -> None:
        """Do what is due: close windows, time devices out, and send what was left unsent."""
        now, table = self._clock(), self.store.tracks.table
        due: list[str] = []
        while self._closing and self._closing[0][0] <= now and len(due) < SWEEP_SIZE:
            self._open.discard(self._closing[0])
            due.append(heapq.heappop(self._closing)[1])
        if now >= self._sweep_at:
            self._sweep_at = now + SWEEP_SECONDS
            self.clear_outbox()
            # Just after a break, a state would be renewed as present with no time-out to check it.
            devices, unsent = ([], []) if self.batches.patient else table.claim(now, SWEEP_SIZE)
            if max(len(devices), len(unsent)) >= SWEEP_SIZE // 32:  # a bucket may hold more
                self._sweep_at = now
            for device, event in unsent:
                self._publisher.event(device, event)
            due += devices
        if due:
            self.serve({device: [] for device in due})
        if self._restate and self._connection.backlog < SWEEP_SIZE:
            self._restate_some(self._restate, now)

    def clear_outbox(self) -> None:
        """Take the events that the broker has accepted out of the outbox."""
        if accepted := self._publisher.accepted:
            self.store.tracks.table.sent([accepted.popleft() for _ in range(len(accepted))])

    def keep_house(self) -> None:
        """Follow the store's changes, and do the slow work that must not hold up a batch."""
        store, now = self.store, self._clock()
        self._refresh()
        self._subscribe()
        if self._reconnected:
            self._restate = deque(device for device, _ in store.tracks.table.items())
            self._reconnected = False
        if now >= self._tidy_at:  # first, since it can free a store that is full
            self._tidy_at = now + TIDY_SECONDS
            self._tidy(now)
        if now >= self._sample_at:
            self._sample_at = now + SAMPLE_SECONDS
            self.receivers.pool(store, now)
            while self._sample:
                store.health.note_scan(*self._sample.popitem())

    def _restate_some(self, devices: deque[str], now: float) -> None:
        some = [devices.popleft() for _ in range(min(SWEEP_SIZE, len(devices)))]
        for device, stored in zip(some, self.store.tracks.table.read(some), strict=True):
            record = Record.unpack(stored)
            # Any other may have left long ago. Its next scan or the sweep announces it.
            if record.presence == "away" or now < record.announce_at:
                self._publisher.state(device, record)

    def _subscribe(self) -> None:
        site, share = self.store.site_name, self.store.share_name(self._share)
        if share != self._share:
            self._share = share
            self._connection.subscribe(topics.every(site, "status/receiver"), 1)
            for channel in ("scan", "heard", "fix", "survey"):
                self._connection.subscribe(topics.every(site, channel), 1, share=share)

    def _refresh(self) -> None:
        self.setup.refresh()
        site, setup = self.store.site_name, self.setup.current
        if setup is self._followed:
            return
        before, after = self._followed.model_ids() if self._followed else {}, setup.model_ids()
        self._followed = setup
        if self.home_assistant:
            self.home_assistant.set_zones(setup.zones())
        for model in before.items() - after.items():
            self._metrics.model.remove(site, *model)
        for model in after.items() - before.items():
            self._metrics.model.labels(site, *model).set(1)

    def _tidy(self, now: float) -> None:
        store, settings = self.store, self._settings
        size = store.history.trim(now - settings.history_seconds, int(settings.history_mb * 2**20))
        self.batches.devices = store.tracks.table.count()
        self._metrics.history_bytes.labels(store.site_name).set(size)
        self._metrics.devices.labels(store.site_name).set(self.batches.devices)
