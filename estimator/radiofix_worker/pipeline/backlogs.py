"""Working off backlogs, a slice at a time between batches, so that live scans hardly wait."""

import logging
from collections import OrderedDict
from itertools import islice

from radiofix_store.backends.base import Write
from radiofix_worker.context import SiteContext
from radiofix_worker.device.backfill import Backfill
from radiofix_worker.device.steps import Moment
from radiofix_worker.pipeline.isolation import isolating_faults
from radiofix_worker.pipeline.locate import locate_and_track
from radiofix_worker.pipeline.snapshot import SiteSnapshot

log = logging.getLogger(__name__)

MAX_PARKED = 1_000_000  # of a site: an hour of 500 devices
SLICE_DEVICES, SLICE_SCANS = 32, 128
# One device's scans are stepped one after another, each at the cost of a whole batch's overhead.
MOST_OF_ONE_DEVICE = 24

_Row = tuple[str, bytes, list[bytes]]  # a device, its state and its parked scans
Writes = list[tuple[Backfill, Write]]


class Backlogs:
    """Serves, round-robin, the devices whose backlog this worker has found due."""

    def __init__(self, site: SiteContext) -> None:
        self.due: OrderedDict[str, None] = OrderedDict()
        self._site, self._table = site, site.store.tracks.table

    def work(self, snapshot: SiteSnapshot, moment: Moment) -> None:
        """Do one slice. A device that a live scan has changed meanwhile is done again later."""
        devices = list(islice(self.due, SLICE_DEVICES))
        each = min(MOST_OF_ONE_DEVICE, SLICE_SCANS // len(devices))
        for device in devices:
            del self.due[device]  # after any failure, its deadline brings it back
        # The states first: a scan that is parked after that changes one, and so fails the write.
        stored, parked = self._table.read(devices), self._table.parked(devices, each + 1)
        heard = snapshot.locators.get("heard")
        receivers = heard.model.transmitters if heard else ()

        def filled(rows: list[_Row], *, skip: bool = False) -> Writes:
            fills = [
                Backfill(device, state, own[:each], moment, receivers, last=len(own) <= each)
                for device, state, own in rows
            ]
            locate_and_track(() if skip else fills, snapshot, ())
            return [(fill, fill.finish()) for fill in fills]

        def skipped(row: _Row, error: Exception) -> Writes:
            if self._site.metrics.may_log(self._site.name, "traceback"):
                log.error("cannot track the backlog of %s", row[0], exc_info=error)
            return filled([row], skip=True)

        rows = [(d, s, own) for d, s, own in zip(devices, stored, parked, strict=True) if s]
        writes = isolating_faults(filled, rows, skipped)
        applied = self._table.commit([write for _, write in writes], moment.now)
        for (fill, _), done in zip(writes, applied, strict=True):
            if not (done and fill.is_last):
                self.due[fill.device] = None
