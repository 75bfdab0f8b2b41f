"""One site's batch: read the devices' states, update them, compare-and-set, publish."""

import logging
from functools import partial
from itertools import compress

from radiofix_store import StoreError
from radiofix_store.backends.base import Write
from radiofix_worker.context import SiteContext
from radiofix_worker.device.steps import Moment
from radiofix_worker.device.update import DeviceUpdate
from radiofix_worker.ingest.decode import Batch, Input, Scanned
from radiofix_worker.ingest.receivers import Receivers
from radiofix_worker.observability.metrics import Reason
from radiofix_worker.pipeline.backlogs import MAX_PARKED
from radiofix_worker.pipeline.blackouts import Blackouts
from radiofix_worker.pipeline.isolation import isolating_faults
from radiofix_worker.pipeline.locate import locate_and_track
from radiofix_worker.pipeline.publisher import Publisher
from radiofix_worker.pipeline.snapshot import SiteSnapshot

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 10
CROWDED_FRACTION = 0.9  # of the limit on devices; above it, those that are away are removed

Writes = list[tuple[DeviceUpdate, Write]]


class BatchRunner:
    """Each input of a batch ends as committed, or as counted among the drops."""

    def __init__(self, site: SiteContext, publisher: Publisher, receivers: Receivers) -> None:
        self.devices = 0
        """About how many the store holds."""
        self.parked = 0
        """About how many scans of backlogs it holds."""
        self.clashes: set[str] = set()
        """Names that two agents use, for housekeeping to report."""
        self._site, self._publisher, self._receivers = site, publisher, receivers
        self._blackouts = Blackouts(site)

    def moment(self, snapshot: SiteSnapshot) -> Moment:
        """The circumstances of a batch that is run now."""
        clock = self._site.clock
        wall_offset, wall, now = clock.wall_offset(), clock.wall(), clock.now()
        return Moment(
            now,
            wall_offset,
            clock.resumed,
            clock.in_grace_period,
            snapshot.settings,
            snapshot.away_seconds,
            partial(self._receivers.are_down, now=wall),
            partial(self._receivers.silence, now=wall),
            partial(self._receivers.deliveries.steady_for, now=wall),
            may_park=self.parked < MAX_PARKED,
            reconnected=clock.scanning.blackout_end(now),
            is_blackout=self._blackouts.is_on,
        )

    def run(self, batch: Batch, snapshot: SiteSnapshot) -> list[DeviceUpdate]:
        """Return the committed updates. A device that another worker wrote first is redone."""
        if "scan" not in snapshot.locators:
            batch = self._without_scans(batch, has_tags="heard" in snapshot.locators)
        committed: list[DeviceUpdate] = []
        for _ in range(MAX_ATTEMPTS):
            if not batch:
                break
            try:
                done, conflicts = self._attempt(batch, snapshot)
            except StoreError as error:
                self.drop(batch, "store", str(error))
                raise
            self._publisher.updates(done)
            committed += done
            batch = {device: batch[device] for device in conflicts}
        self.drop(batch, "conflict", "other workers kept updating a device first")
        self.clashes.update(update.device for update in committed if update.intake.clashed)
        self._blackouts.note(committed)
        return committed

    def drop(self, batch: Batch, reason: Reason, cause: str) -> None:
        """Count inputs that will not be answered."""
        if count := sum(map(len, batch.values())):
            self._site.metrics.drop(self._site.name, reason, cause, count)

    def _attempt(
        self, batch: Batch, snapshot: SiteSnapshot
    ) -> tuple[list[DeviceUpdate], list[str]]:
        table = self._site.store.tracks.table
        stored = dict(zip(batch, table.read(list(batch)), strict=True))
        moment = self.moment(snapshot)  # after reading, so as not to be before another's commit
        heard, limit = snapshot.locators.get("heard"), snapshot.settings.max_devices
        wall = moment.now + moment.wall_offset
        offline = self._receivers.offline(heard.model.transmitters, wall) if heard else ()
        crowded, enrolled = self.devices > CROWDED_FRACTION * limit, snapshot.enrolled_devices

        def update(devices: list[str]) -> Writes:
            updates = [DeviceUpdate(each, stored[each], batch[each], moment) for each in devices]
            locate_and_track(updates, snapshot, offline)
            return [(u, u.finish(crowded=crowded, enrolled=u.device in enrolled)) for u in updates]

        admitted = [each for each in batch if stored[each] or self._admits(each, batch, limit)]
        writes = isolating_faults(update, admitted, partial(self._failed, batch))
        applied = table.commit([write for _, write in writes], moment.now)
        updates = [each for each, _ in writes]
        if all(applied):
            return updates, []
        conflicts = [each.device for each, done in zip(updates, applied, strict=True) if not done]
        self._site.metrics.conflicts.labels(self._site.name).inc(len(conflicts))
        return list(compress(updates, applied)), conflicts

    def _failed(self, batch: Batch, device: str, error: Exception) -> Writes:
        if self._site.metrics.may_log(self._site.name, "traceback"):
            log.error("cannot update %s", device, exc_info=error)
        self.drop({device: batch[device]}, "error", "a fault in radiofix")
        return []

    def _admits(self, device: str, batch: Batch, limit: int) -> bool:
        if not batch[device]:  # it was forgotten after its deadline was claimed
            return False
        if self.devices >= limit:
            cause = f"the site has its limit of {limit} devices (the setting max-devices)"
            self.drop({device: batch[device]}, "too_many_devices", cause)
            return False
        self.devices += 1
        return True

    def _without_scans(self, batch: Batch, *, has_tags: bool) -> Batch:
        def is_scan(each: Input) -> bool:  # a tag may send moves of its own
            return isinstance(each, Scanned) and not (has_tags and each.frame.scan.is_move_only)

        scans: Batch = {d: [*filter(is_scan, own)] for d, own in batch.items()}
        self.drop(scans, "no_model", "waiting for a model: `radiofix model push MODEL`")
        rest = {d: [i for i in own if not is_scan(i)] for d, own in batch.items()}
        return {device: [*own] for device, own in rest.items() if own or not scans[device]}
