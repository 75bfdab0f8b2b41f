"""The route of one site's frames through a worker."""

import heapq
from collections.abc import Sequence

from radiofix_store.names.register import Register
from radiofix_worker.context import SiteContext
from radiofix_worker.device.update import DeviceUpdate
from radiofix_worker.ingest.decode import Batch, decode_by_device
from radiofix_worker.ingest.fair_queue import Arrival
from radiofix_worker.ingest.receivers import Receivers
from radiofix_worker.pipeline.backlogs import Backlogs
from radiofix_worker.pipeline.batches import BatchRunner
from radiofix_worker.pipeline.publisher import Publisher
from radiofix_worker.pipeline.review import Review
from radiofix_worker.pipeline.sampling import Sampler
from radiofix_worker.pipeline.snapshot import SnapshotLoader


class Pipeline:
    """Decodes frames and runs them as a batch, on the worker's main loop."""

    def __init__(self, site: SiteContext, receivers: Receivers) -> None:
        self.site, self.receivers = site, receivers
        self.snapshots = SnapshotLoader(site.store)
        self.publisher = Publisher(site, self.snapshots)
        self.batches = BatchRunner(site, self.publisher, receivers)
        self.backlogs = Backlogs(site)
        self.share: str | None = None
        """The name of the shared subscription, once the worker has joined it."""
        self.review = Review(site)
        self.sampler = Sampler(site.store)
        self._closing: list[tuple[float, str]] = []  # a heap of open windows: time and device
        self._open: set[tuple[float, str]] = set()

    def decode(self, arrivals: Sequence[Arrival]) -> Batch:
        """Decode this site's frames, and group them by device."""
        enrolled, register = self.snapshots.current.enrolled, self.snapshots.current.register
        if register.devices.entries:
            arrivals = [_from_id(arrival, register) for arrival in arrivals]
        return decode_by_device(
            arrivals, enrolled, self.receivers, self.site.clock, self.site.metrics
        )

    def run(self, batch: Batch) -> list[DeviceUpdate]:
        """Answer a batch, and remember the receiver windows and backlogs that it leaves."""
        updates = self.batches.run(batch, self.snapshots.current)
        for update in updates:
            if update.has_backlog_due:
                self.backlogs.due[update.device] = None
            window = (update.state.window.closes_at, update.device)
            if update.state.window.reports and window not in self._open:
                self._open.add(window)
                heapq.heappush(self._closing, window)
        self.sampler.offer(updates)
        return updates

    def work_on_backlogs(self) -> None:
        """Put a slice of the backlogs that are due into history."""
        snapshot = self.snapshots.current
        self.backlogs.work(snapshot, self.batches.moment(snapshot))

    def due_windows(self, now: float, limit: int) -> list[str]:
        """Devices whose window must close. The store's deadlines would find them a second later."""
        due: list[str] = []
        while self._closing and self._closing[0][0] <= now and len(due) < limit:
            self._open.discard(self._closing[0])
            due.append(heapq.heappop(self._closing)[1])
        return due


def _from_id(arrival: Arrival, register: Register) -> Arrival:
    source = arrival.source
    if source.channel == "heard" or (device := register.sender(source.name)) == source.name:
        return arrival
    return arrival._replace(source=source._replace(name=device))
