"""What each worker does for itself: following the store, and sharing what it has seen."""

import logging

from radiofix_schemas import topics
from radiofix_store import StoreError
from radiofix_store.backends.base import ALERTS, HISTORY, READERS
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.services.base import Service

log = logging.getLogger(__name__)

SAMPLE_SECONDS = 1.0
COUNT_SECONDS = 5.0
CLASH_KEPT_SECONDS = 120.0  # after two agents last used one name


class Housekeeper(Service):
    """It uses the store in every round, so it also tells the circuit breaker how that is."""

    name, seconds, leased, stuck_seconds = "housekeeping", 0.5, False, 300.0

    def __init__(self, pipeline: Pipeline, part: str = "") -> None:
        super().__init__(pipeline, part)
        self._sample_at = self._count_at = 0.0

    def run(self) -> None:
        try:
            self._follow()
        except StoreError as error:
            self.site.breaker.failed(error)
            self.site.clock.note_outage()
            raise
        self.site.breaker.succeeded()

    def _follow(self) -> None:
        pipeline, store, clock = self.pipeline, self.site.store, self.site.clock
        self._reload()
        self._subscribe()
        if clock.now() >= self._count_at:
            self._count_at = clock.now() + COUNT_SECONDS
            self._count()
            self._bound_log()
            self._note_clashes()
        if clock.now() >= self._sample_at:
            self._sample_at = clock.now() + SAMPLE_SECONDS
            pipeline.receivers.sync(store, clock.wall(), clock.resumed + clock.wall_offset())
            pipeline.sampler.store(pipeline.snapshots.current)
            if reasons := self.site.metrics.dropping.pop(self.site.name, None):
                store.health.note_drops(reasons.copy(), clock.wall())

    def _reload(self) -> None:
        site, snapshots = self.site, self.pipeline.snapshots
        before = snapshots.current
        snapshots.refresh()
        after = snapshots.current
        for model in before.model_ids().items() - after.model_ids().items():
            site.metrics.model.remove(site.name, *model)
        for model in after.model_ids().items():
            site.metrics.model.labels(site.name, *model).set(1)

    def _subscribe(self) -> None:
        site, share = self.site, self.site.store.share_name(self.pipeline.share)
        if share != self.pipeline.share:
            self.pipeline.share = share
            site.connection.subscribe(topics.every(site.name, "status/receiver"), 1)
            for channel in ("scan", "heard", "fix", "survey"):
                site.connection.subscribe(topics.every(site.name, channel), 1, share=share)

    def _count(self) -> None:
        site, store, batches = self.site, self.site.store, self.pipeline.batches
        batches.devices, batches.parked = (
            store.tracks.table.count(),
            store.tracks.table.count_parked(),
        )
        site.metrics.devices.labels(site.name).set(batches.devices)
        site.metrics.backlog_scans.labels(site.name).set(batches.parked)
        lags = {reader: store.log.lag(reader) for reader in READERS}
        site.metrics.history_waiting.labels(site.name).set(lags[HISTORY])
        for reader, lag in lags.items():
            site.metrics.log_lag.labels(site.name, reader).set(lag)

    def _bound_log(self) -> None:
        site = self.site
        for reader, dropped in site.store.log.bound():
            text = (
                f"{reader} fell so far behind that {dropped:,} updates of devices were lost to it"
            )
            log.error("site %s: %s", site.name, text)
            site.store.health.note_failure(reader, text, site.clock.wall())
            if reader == ALERTS:
                site.store.alerts.interrupt()

    def _note_clashes(self) -> None:
        site, store, batches = self.site, self.site.store, self.pipeline.batches
        wall, known = site.clock.wall(), store.health.clashes()
        clashes: dict[str, float | None] = {
            name: None for name, time in known.items() if abs(wall - time) > CLASH_KEPT_SECONDS
        }
        for noticed in (batches.clashes, self.pipeline.receivers.clashes):
            while noticed:
                clashes[name := noticed.pop()] = wall
                if site.metrics.may_log(site.name, "clash"):
                    text = "site %s: two agents call themselves %s; give each its own --device"
                    log.warning(text, site.name, name)
        store.health.note_clashes(clashes)
