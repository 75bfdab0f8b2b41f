"""One site's batches: read the records, step them, compare-and-set, publish."""

import logging
from collections.abc import Callable, Sequence

from radiofix_store import Store, StoreError
from radiofix_store.backend import Write
from radiofix_worker.inputs import Scanned, Work
from radiofix_worker.metrics import Metrics, Reason
from radiofix_worker.publisher import Publisher
from radiofix_worker.settings import Settings
from radiofix_worker.setup import Setup
from radiofix_worker.stepping import answer_all
from radiofix_worker.update import Update

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 10
# After a break in service, devices get this long to be heard before their silence counts.
GRACE_SECONDS = 5.0
CROWDED_SHARE = 0.9  # of the limit on devices; above it, those that are away make room
SHORTEST_KEEP_SECONDS = 3_600.0  # an away device's state outlives a history that is switched off


class Batches:
    """Runs one site's work to the end. Each input in it is committed, or counted as dropped."""

    def __init__(
        self,
        store: Store,
        publisher: Publisher,
        settings: Settings,
        metrics: Metrics,
        clock: Callable[[], float],
    ) -> None:
        self.devices = 0
        """About how many the store holds."""
        self._store, self._publisher, self._settings = store, publisher, settings
        self._metrics, self._clock = metrics, clock
        self._patient_until = 0.0

    def resume(self) -> None:
        """Note that scans could not be served until now."""
        self._patient_until = self._clock() + GRACE_SECONDS

    @property
    def patient(self) -> bool:
        """Whether service resumed too lately for a device's silence to count."""
        return self._clock() < self._patient_until

    def run(self, work: Work, setup: Setup, down: frozenset[str]) -> list[Update]:
        """Do the work, and return the updates that were committed."""
        if "scan" not in setup.locators:
            work = self._without_scans(work)
        committed: list[Update] = []
        for _ in range(MAX_ATTEMPTS):
            if not work:
                break
            try:
                done, lost = self._attempt(work, setup, down)
            except StoreError as error:
                self.drop(work, "store", str(error))
                raise
            self._publisher.updates(done)
            committed += done
            work = {device: work[device] for device in lost}
        self.drop(work, "conflict", "other workers kept updating a device first")
        return committed

    def drop(self, work: Work, reason: Reason, cause: str) -> None:
        """Count work that will not be done."""
        if count := sum(map(len, work.values())):
            self._metrics.drop(self._store.site_name, reason, cause, count)

    def _attempt(
        self, work: Work, setup: Setup, down: frozenset[str]
    ) -> tuple[list[Update], list[str]]:
        table = self._store.tracks.table
        stored = dict(zip(work, table.read(list(work)), strict=True))
        now = self._clock()  # after reading, so that it is not before another worker's commit
        devices = [device for device in work if stored[device] or self._admits(device, work)]
        writes = self._stepped(devices, work, stored, setup, down, now)
        updates, applied = [u for u, _ in writes], table.commit([w for _, w in writes], now)
        lost = [update.device for update, done in zip(updates, applied, strict=True) if not done]
        if lost:
            self._metrics.conflicts.labels(self._store.site_name).inc(len(lost))
        return [update for update, done in zip(updates, applied, strict=True) if done], lost

    def _stepped(
        self,
        devices: Sequence[str],
        work: Work,
        stored: dict[str, bytes | None],
        setup: Setup,
        down: frozenset[str],
        now: float,
    ) -> list[tuple[Update, Write]]:
        history = self._settings.history_days > 0
        try:
            updates = [Update(device, stored[device], work[device], now) for device in devices]
            answer_all(updates, setup, down)
            for update in updates:
                self._age(update, setup)
            return [(update, update.finish(history=history)) for update in updates]
        except Exception:
            if len(devices) > 1:  # find the device at fault, and spare the others
                halves = devices[: len(devices) // 2], devices[len(devices) // 2 :]
                return [u for h in halves for u in self._stepped(h, work, stored, setup, down, now)]
            if self._metrics.may_log(self._store.site_name, "traceback"):
                log.exception("cannot update %s", devices[0])
            self.drop({devices[0]: work[devices[0]]}, "error", "a fault in radiofix")
            return []

    def _age(self, update: Update, setup: Setup) -> None:
        record, settings = update.record, self._settings
        if not self.patient:
            update.time_out()
        if record.presence == "away" and not (update.steps or update.events or record.window):
            keep = max(settings.history_seconds, SHORTEST_KEEP_SECONDS)
            crowded = self.devices > CROWDED_SHARE * settings.max_devices
            if crowded or update.now - record.seen > keep:
                update.expire(keep_name=update.device in setup.enrolled_devices)

    def _admits(self, device: str, work: Work) -> bool:
        if not work[device]:  # it was forgotten after its deadline was claimed
            return False
        if self.devices >= self._settings.max_devices:
            cause = (
                f"the site has its limit of {self._settings.max_devices} devices (--max-devices)"
            )
            self.drop({device: work[device]}, "too_many_devices", cause)
            return False
        self.devices += 1
        return True

    def _without_scans(self, work: Work) -> Work:
        scans: Work = {d: [i for i in own if isinstance(i, Scanned)] for d, own in work.items()}
        self.drop(scans, "no_model", "waiting for a model: `radiofix model push MODEL`")
        rest: Work = {d: [i for i in own if not isinstance(i, Scanned)] for d, own in work.items()}
        return {device: own for device, own in rest.items() if own or not scans[device]}
