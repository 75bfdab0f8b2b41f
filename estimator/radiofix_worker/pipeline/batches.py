"""One site's batch: read the devices' states, update them, compare-and-set, publish."""

import logging
from collections.abc import Callable

from radiofix_store import StoreError
from radiofix_store.backend import Write
from radiofix_worker.context import SiteContext
from radiofix_worker.device.update import DeviceUpdate
from radiofix_worker.ingest.decode import Batch, Scanned
from radiofix_worker.ingest.receivers import Receivers
from radiofix_worker.observability.metrics import Reason
from radiofix_worker.pipeline.locate import locate_and_track
from radiofix_worker.pipeline.publisher import Publisher
from radiofix_worker.pipeline.snapshot import SiteSnapshot

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 10
GRACE_SECONDS = 5.0  # after an outage, for devices to be heard before any is timed out
CROWDED_FRACTION = 0.9  # of the limit on devices; above it, those that are away are removed
SHORTEST_KEEP_SECONDS = 3_600.0  # an away device's state is kept this long even with history off

Writes = list[tuple[DeviceUpdate, Write]]


class BatchRunner:
    """Each input of a batch ends as committed, or as counted among the drops."""

    def __init__(self, site: SiteContext, publisher: Publisher, receivers: Receivers) -> None:
        self.devices = 0
        """About how many the store holds."""
        self._site, self._publisher, self._receivers = site, publisher, receivers
        self._grace_until = 0.0

    def note_outage(self) -> None:
        """Start the grace period, since scans could not be served until now."""
        self._grace_until = self._site.clock() + GRACE_SECONDS

    @property
    def in_grace_period(self) -> bool:
        """True just after an outage, while a device's silence means nothing."""
        return self._site.clock() < self._grace_until

    def run(self, batch: Batch, snapshot: SiteSnapshot) -> list[DeviceUpdate]:
        """Return the committed updates. A device that another worker wrote first is redone."""
        if "scan" not in snapshot.locators:
            batch = self._without_scans(batch)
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
        now = self._site.clock()  # after reading, so that it is not before another worker's commit
        heard = snapshot.locators.get("heard")
        offline = self._receivers.offline(heard.model.transmitters, now) if heard else ()

        def update(devices: list[str]) -> Writes:
            updates = [DeviceUpdate(each, stored[each], batch[each], now) for each in devices]
            locate_and_track(updates, snapshot, offline)
            return [(each, self._finish(each, snapshot)) for each in updates]

        admitted = [each for each in batch if stored[each] or self._admits(each, batch)]
        writes = self._isolating_faults(update, admitted, batch)
        applied = table.commit([write for _, write in writes], now)
        outcomes = [(each, done) for (each, _), done in zip(writes, applied, strict=True)]
        if conflicts := [each.device for each, done in outcomes if not done]:
            self._site.metrics.conflicts.labels(self._site.name).inc(len(conflicts))
        return [each for each, done in outcomes if done], conflicts

    def _isolating_faults(
        self, update: Callable[[list[str]], Writes], devices: list[str], batch: Batch
    ) -> Writes:
        """Bisect on an exception, so that only the device at fault is lost."""
        try:
            return update(devices)
        except Exception:
            if half := len(devices) // 2:
                first = self._isolating_faults(update, devices[:half], batch)
                return first + self._isolating_faults(update, devices[half:], batch)
            if self._site.metrics.may_log(self._site.name, "traceback"):
                log.exception("cannot update %s", devices[0])
            self.drop({devices[0]: batch[devices[0]]}, "error", "a fault in radiofix")
            return []

    def _finish(self, update: DeviceUpdate, snapshot: SiteSnapshot) -> Write:
        """Apply the time-outs, and expire a device that has been away for long."""
        state, settings = update.state, self._site.settings
        if not self.in_grace_period:
            update.time_out()
        idle = not (update.steps or update.events or state.window.reports)
        if idle and state.presence.status == "away":
            keep = max(settings.history_seconds, SHORTEST_KEEP_SECONDS)
            crowded = self.devices > CROWDED_FRACTION * settings.max_devices
            if crowded or update.now - state.ordering.last_received_at > keep:
                update.expire(keep_name=update.device in snapshot.enrolled_devices)
        return update.finish(history=settings.history_days > 0)

    def _admits(self, device: str, batch: Batch) -> bool:
        if not batch[device]:  # it was forgotten after its deadline was claimed
            return False
        if self.devices >= (limit := self._site.settings.max_devices):
            cause = f"the site has its limit of {limit} devices (--max-devices)"
            self.drop({device: batch[device]}, "too_many_devices", cause)
            return False
        self.devices += 1
        return True

    def _without_scans(self, batch: Batch) -> Batch:
        scans: Batch = {d: [i for i in own if isinstance(i, Scanned)] for d, own in batch.items()}
        self.drop(scans, "no_model", "waiting for a model: `radiofix model push MODEL`")
        rest = {d: [i for i in own if not isinstance(i, Scanned)] for d, own in batch.items()}
        return {device: [*own] for device, own in rest.items() if own or not scans[device]}
