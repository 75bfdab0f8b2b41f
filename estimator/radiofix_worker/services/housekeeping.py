"""Slow work on the store, done on a thread beside the main loop so that no batch waits for it."""

import logging
from collections import deque
from contextlib import ExitStack

from radiofix_broker.mqtt import Message
from radiofix_schemas import topics
from radiofix_site.devices.enrolment import follow_source
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.pipeline.sweeper import Sweeper
from radiofix_worker.services import SINKS, retained_topics
from radiofix_worker.services.base import Sink, SiteView
from radiofix_worker.services.history import HistorySink
from radiofix_worker.services.receiver_rooms import RoomFollower

log = logging.getLogger(__name__)

SAMPLE_SECONDS = 1.0
COUNT_SECONDS = 5.0
CLASH_KEPT_SECONDS = 120.0  # after two agents last used one name


class Housekeeper:
    """Follows changes to the site and its settings, and stores the worker's health samples."""

    def __init__(self, pipeline: Pipeline, sweeper: Sweeper, history: HistorySink) -> None:
        self.reconnected = False
        """Set after connecting: the broker may have restarted, and lost the retained states."""
        self._pipeline, self._site, self._sweeper = pipeline, pipeline.site, sweeper
        self._history, self._rooms = history, RoomFollower(pipeline)
        self._sinks: dict[str, tuple[Sink, ExitStack]] = {}
        self._share: str | None = None
        self._sample_at = self._count_at = self._resumed = 0.0

    def run(self) -> None:
        """Do one round."""
        pipeline, store, clock = self._pipeline, self._site.store, self._site.clock
        self._reload()
        self._subscribe()
        if self.reconnected or clock.resumed > self._resumed:
            self.review_all()
        if clock.now() >= self._count_at:
            self._count_at = clock.now() + COUNT_SECONDS
            self._count()
        if clock.now() >= self._sample_at:
            self._sample_at = clock.now() + SAMPLE_SECONDS
            pipeline.receivers.sync(store, clock.wall(), clock.resumed + clock.wall_offset())
            pipeline.sampler.store(pipeline.snapshots.current)
            self._rooms.run()
            self._enrol()
            self._clear_forgotten()

    def review_all(self) -> None:
        """Have the state of every device checked against the last outage, and published."""
        resumed = self._site.clock.resumed
        self._sweeper.to_review = deque(name for name, _ in self._site.store.tracks.table.items())
        self.reconnected, self._resumed = False, resumed

    def follow_sinks(self) -> None:
        """Start and stop sinks, each of which has the setting of its name, and tell them news."""
        snapshot = self._pipeline.snapshots.current
        for name, kind in SINKS.items():
            wanted = getattr(snapshot.settings, name.replace("-", "_"))
            if wanted and name not in self._sinks:
                sink, running = kind(self._site.connection.broker, self._site.name), ExitStack()
                sink.follow(self._view())
                running.enter_context(sink)
                self._sinks[name] = sink, running
            elif name in self._sinks and not wanted:
                self._sinks.pop(name)[1].close()
            elif wanted:
                self._sinks[name][0].follow(self._view())

    def stop_sinks(self) -> None:
        """Stop those that run."""
        while self._sinks:
            self._sinks.popitem()[1][1].close()

    def _enrol(self) -> None:
        site, allowed = self._site, self._pipeline.snapshots.current.settings.home_assistant
        for source, listed in self._pipeline.receivers.enrolments.take().items():
            refused = follow_source(site.store, source, listed.devices) if allowed else []
            if refused and site.metrics.may_log(site.name, "enrol"):
                text = "site %s: %s cannot enrol %s, as another device has the name or the id"
                log.warning(text, site.name, source, ", ".join(refused))

    def _clear_forgotten(self) -> None:
        """For the dashboard, whose login may not."""
        site = self._site
        for device in site.store.health.forgotten():
            empty = [
                Message(one, b"", 1, retain=True) for one in retained_topics(site.name, device)
            ]
            if all(map(site.connection.publish, empty)):
                site.store.health.note_forgotten({device: None})

    def _view(self) -> SiteView:
        snapshot, now = self._pipeline.snapshots.current, self._site.clock.wall()
        tags = snapshot.locators.get("heard") if "scan" not in snapshot.locators else None
        deaf = bool(tags and self._pipeline.receivers.are_down(tags.model.transmitters, now))
        return SiteView(snapshot.rooms, snapshot.zones, snapshot.assets, deaf)

    def _reload(self) -> None:
        site, snapshots = self._site, self._pipeline.snapshots
        before = snapshots.current
        snapshots.refresh()
        after = snapshots.current
        if (after.settings, after.away_seconds) != (before.settings, before.away_seconds):
            self._history.follow_settings()
            self.reconnected = True  # deadlines follow the time-outs
        for model in before.model_ids().items() - after.model_ids().items():
            site.metrics.model.remove(site.name, *model)
        for model in after.model_ids().items():
            site.metrics.model.labels(site.name, *model).set(1)

    def _subscribe(self) -> None:
        site, share = self._site, self._site.store.share_name(self._share)
        if share != self._share:
            self._share = share
            site.connection.subscribe(topics.every(site.name, "status/receiver"), 1)
            for channel in ("enrol", "scan", "heard", "fix", "survey"):
                site.connection.subscribe(topics.every(site.name, channel), 1, share=share)

    def _count(self) -> None:
        site, store, batches = self._site, self._site.store, self._pipeline.batches
        batches.devices, batches.parked = (
            store.tracks.table.count(),
            store.tracks.table.count_parked(),
        )
        site.metrics.devices.labels(site.name).set(batches.devices)
        site.metrics.backlog_scans.labels(site.name).set(batches.parked)
        site.metrics.history_bytes.labels(site.name).set(self._history.size)
        site.metrics.history_waiting.labels(site.name).set(store.history.journal.count())
        wall, known = site.clock.wall(), store.health.clashes()
        clashes: dict[str, float | None] = {
            name: None for name, time in known.items() if abs(wall - time) > CLASH_KEPT_SECONDS
        }
        for noticed in (batches.clashes, self._pipeline.receivers.clashes):
            while noticed:
                clashes[name := noticed.pop()] = wall
                if site.metrics.may_log(site.name, "clash"):
                    text = "site %s: two agents call themselves %s; give each its own --device"
                    log.warning(text, site.name, name)
        store.health.note_clashes(clashes)
