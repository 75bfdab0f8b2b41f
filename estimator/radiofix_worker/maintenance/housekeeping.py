"""Slow work on the store, done on a thread beside the main loop so that no batch waits for it."""

from collections import deque
from collections.abc import Sequence

from radiofix_schemas import topics
from radiofix_sinks.base import Sink
from radiofix_worker.maintenance.sweeper import Sweeper
from radiofix_worker.pipeline.pipeline import Pipeline

SAMPLE_SECONDS = 1.0
TRIM_SECONDS = 5.0


class Housekeeper:
    """Follows changes to the site, trims its history, and stores the worker's health samples."""

    def __init__(self, pipeline: Pipeline, sweeper: Sweeper, sinks: Sequence[Sink]) -> None:
        self.reconnected = False
        """Set after connecting: the broker may have restarted, and lost the retained states."""
        self._pipeline, self._site, self._sweeper = pipeline, pipeline.site, sweeper
        self._sinks = sinks
        self._share: str | None = None
        self._sample_at = self._trim_at = 0.0

    def run(self) -> None:
        """Do one round."""
        pipeline, store, now = self._pipeline, self._site.store, self._site.clock()
        self._reload()
        self._subscribe()
        if self.reconnected:
            self._sweeper.to_republish = deque(device for device, _ in store.tracks.table.items())
            self.reconnected = False
        if now >= self._trim_at:  # before any write, since it can free a store that is full
            self._trim_at = now + TRIM_SECONDS
            self._trim(now)
        if now >= self._sample_at:
            self._sample_at = now + SAMPLE_SECONDS
            pipeline.receivers.sync(store, now)
            while pipeline.sample:
                store.health.note_scan(*pipeline.sample.popitem())

    def _reload(self) -> None:
        site, snapshots = self._site, self._pipeline.snapshots
        before = snapshots.current
        snapshots.refresh()
        after = snapshots.current
        if after is not before or self._share is None:  # it has changed, or this is the first round
            for sink in self._sinks:
                sink.set_zones(after.zones())
        for model in before.model_ids().items() - after.model_ids().items():
            site.metrics.model.remove(site.name, *model)
        for model in after.model_ids().items():
            site.metrics.model.labels(site.name, *model).set(1)

    def _subscribe(self) -> None:
        site, share = self._site, self._site.store.share_name(self._share)
        if share != self._share:
            self._share = share
            site.connection.subscribe(topics.every(site.name, "status/receiver"), 1)
            for channel in ("scan", "heard", "fix", "survey"):
                site.connection.subscribe(topics.every(site.name, channel), 1, share=share)

    def _trim(self, now: float) -> None:
        site, store, settings = self._site, self._site.store, self._site.settings
        size = store.history.trim(now - settings.history_seconds, int(settings.history_mb * 2**20))
        self._pipeline.batches.devices = devices = store.tracks.table.count()
        site.metrics.history_bytes.labels(site.name).set(size)
        site.metrics.devices.labels(site.name).set(devices)
