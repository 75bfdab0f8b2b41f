"""Schedules the relearning of a site's models."""

import logging
from collections.abc import Collection
from typing import cast

from radiofix_estimator.constants import MIN_RECENT_SCANS
from radiofix_schemas.frames import Kind
from radiofix_site.modelling.transmitters import transmitter_report
from radiofix_store.tables.relearning import Findings, Schedule
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.pipeline.snapshot import SiteSnapshot
from radiofix_worker.services.base import Service
from radiofix_worker.services.relearning_process import RelearningProcess

log = logging.getLogger(__name__)

SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 20.0, 900.0  # it doubles from round to round
MAX_DUTY = 0.2  # of the time, at most, a job runs
LONGEST_JOB_SECONDS = 1_800.0
SURGE = 0.1  # so many more of the readings being unknown is news, and starts afresh
KEPT_SECONDS = 7 * 86_400.0  # the sample is emptied at least this often


class Relearner(Service):
    """There is one for each kind of model. The work itself is done in a child process."""

    name, seconds = "relearning", 1.0

    @staticmethod
    def parts(snapshot: SiteSnapshot) -> Collection[str]:
        return snapshot.locators.keys()

    def __init__(self, pipeline: Pipeline, part: str) -> None:
        super().__init__(pipeline, part)
        self._kind = cast("Kind", part)
        self._kept = self.site.store.relearning[self._kind]
        self._job: RelearningProcess | None = None
        self._schedule, self._began = Schedule(), 0.0
        self._shown: tuple[str, Findings | None] | None = None

    def run(self) -> None:
        snapshot, now = self.pipeline.snapshots.current, self.site.clock.now()
        model = snapshot.model_ids()[self._kind]
        if self._job:
            if not self._job.running or now - self._began >= LONGEST_JOB_SECONDS:
                self._finish(self._job, now)
        elif snapshot.settings.relearn:
            self._start_if_due(model, now)
        elif self._kept.recent.count() or self._kept.runs.count() or self._kept.findings():
            self._kept.forget()
        self._show(model)

    def stop(self) -> None:
        if self._job:
            self._job.end()
        for gauge in (self.site.metrics.changed_transmitters, self.site.metrics.areas_to_survey):
            gauge.remove_by_labels({"site": self.site.name, "kind": self._kind})

    def _start_if_due(self, model: str, now: float) -> None:
        plan, unknown = self._kept.schedule(), self.pipeline.sampler.unknown[self._kind]
        soon = now + SHORTEST_PAUSE_SECONDS
        # One that lies further ahead than any pause was set by another clock.
        if plan is None or plan.due > now + 2 * LONGEST_JOB_SECONDS / MAX_DUTY:
            self._kept.put_schedule(Schedule(soon, soon, emptied=now))
            return
        surge = unknown > plan.unknown + SURGE
        if now < (plan.earliest if surge or plan.model != model else plan.due):
            return
        if surge or now - plan.emptied > KEPT_SECONDS:  # scans from before a change would blur it
            self._kept.put_schedule(Schedule(soon, soon, 0.0, unknown, model, now))
            self._kept.clear()
        elif self._kept.recent.count() >= MIN_RECENT_SCANS or self._kept.runs.count():
            self._schedule = plan._replace(model=model, pause=plan.pause * (plan.model == model))
            self._job = RelearningProcess(self.site.store_url, self.site.name, self._kind)
            self._began = now

    def _finish(self, job: RelearningProcess, now: float) -> None:
        self._job, result, name = None, job.end(), self.site.name
        if "updated" in result:
            log.info("site %s: relearnt as model %s: %s", name, *result.values())
        if "failed" in result:
            text = "site %s: relearning failed, and is tried again: %s"
            log.warning(text, name, result["failed"])
        self.site.metrics.relearnings.labels(name, next(iter(result), "unchanged")).inc()
        rest = max(SHORTEST_PAUSE_SECONDS, (now - self._began) * (1 / MAX_DUTY - 1))
        pause = max(rest, min(2 * self._schedule.pause, LONGEST_PAUSE_SECONDS))
        unknown = self.pipeline.sampler.unknown[self._kind]
        model, emptied = result.get("updated", self._schedule.model), self._schedule.emptied
        self._kept.put_schedule(Schedule(now + rest, now + pause, pause, unknown, model, emptied))

    def _show(self, model: str) -> None:
        if (current := (model, self._kept.findings())) == self._shown:
            return
        store, metrics, labels = self.site.store, self.site.metrics, (self.site.name, self._kind)
        if facts := store.models.facts(model):  # else the store has been wiped
            repaired, found = transmitter_report(store, facts)
            metrics.changed_transmitters.labels(*labels, "repaired").set(len(repaired))
            metrics.changed_transmitters.labels(*labels, "unrepaired").set(len(found.unrepaired))
            metrics.areas_to_survey.labels(*labels).set(len(found.needs_survey))
        self._shown = current
