"""Takes turns with the other workers at relearning one of a site's models."""

import logging

from radiofix_estimator.constants import MIN_RECENT_SCANS
from radiofix_schemas.frames import Kind
from radiofix_site.modelling.transmitters import transmitter_report
from radiofix_store.tables.relearning import Findings, Turn
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.services.relearning_job import Job

log = logging.getLogger(__name__)

LEASE_SECONDS = 10.0  # after which another worker takes over from one that has died
SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 20.0, 900.0  # it doubles from round to round
MAX_DUTY = 0.2  # of the time, at most, a job runs
LONGEST_JOB_SECONDS = 1_800.0
SURGE = 0.1  # so many more of the readings being unknown is news, and starts afresh
KEPT_SECONDS = 7 * 86_400.0  # the sample is emptied at least this often


class Relearner:
    """The turn in the store is both the lease of a running job and the time of the next."""

    def __init__(self, pipeline: Pipeline, kind: Kind, store_url: str) -> None:
        self._pipeline, self._site, self._kind = pipeline, pipeline.site, kind
        self._kept, self._store_url = pipeline.site.store.relearning[kind], store_url
        self._job: Job | None = None
        self._lease, self._began = Turn(), 0.0
        self._shown: tuple[str, Findings | None] | None = None

    def run(self) -> None:
        """Do one round: start a job that is due, or keep the lease of one, or end one."""
        snapshot, now = self._pipeline.snapshots.current, self._site.clock.now()
        model = snapshot.model_ids().get(self._kind)
        if self._job:
            self._follow(self._job, now)
        elif model and not snapshot.settings.relearn:
            if self._kept.recent.count() or self._kept.findings():
                self._kept.forget()
        elif model:
            self._start_if_due(model, now)
        if model:
            self._show(model)

    def stop(self) -> None:
        """End any job. Its lease runs out, and the sample is there for the next."""
        if job := self._job:
            self._job = None
            job.end()

    def _start_if_due(self, model: str, now: float) -> None:
        turn, unknown = self._kept.turn(), self._pipeline.sampler.unknown[self._kind]
        soon = now + SHORTEST_PAUSE_SECONDS
        if (
            turn is None or turn.due > now + 2 * LONGEST_JOB_SECONDS / MAX_DUTY
        ):  # or another clock's
            self._kept.replace_turn(turn, Turn(soon, soon, emptied=now))
            return
        surge = unknown > turn.unknown + SURGE
        if now < (turn.earliest if surge or turn.model != model else turn.due):
            return
        if surge or now - turn.emptied > KEPT_SECONDS:  # scans from before a change would blur it
            if self._kept.replace_turn(turn, Turn(soon, soon, 0.0, unknown, model, now)):
                self._kept.recent.clear()
        elif self._kept.recent.count() >= MIN_RECENT_SCANS:
            self._lease = turn._replace(model=model, pause=turn.pause * (turn.model == model))
            if self._extend(turn, now):
                self._job, self._began = Job(self._store_url, self._site.name, self._kind), now

    def _follow(self, job: Job, now: float) -> None:
        if job.running and now - self._began < LONGEST_JOB_SECONDS:
            if not self._extend(self._lease, now):  # it ran out, and another worker has the turn
                self.stop()
            return
        self._job, result, name = None, job.end(), self._site.name
        if "updated" in result:
            log.info("site %s: relearnt as model %s: %s", name, *result.values())
        if "failed" in result:
            log.warning(
                "site %s: relearning failed, and is tried again: %s", name, result["failed"]
            )
        self._site.metrics.relearnings.labels(name, next(iter(result), "unchanged")).inc()
        rest = max(SHORTEST_PAUSE_SECONDS, (now - self._began) * (1 / MAX_DUTY - 1))
        pause = max(rest, min(2 * self._lease.pause, LONGEST_PAUSE_SECONDS))
        unknown = self._pipeline.sampler.unknown[self._kind]
        model = result.get("updated", self._lease.model)
        turn = self._lease._replace(earliest=now + rest, due=now + pause, pause=pause)
        self._kept.replace_turn(self._lease, turn._replace(unknown=unknown, model=model))

    def _extend(self, turn: Turn, now: float) -> bool:
        lease = self._lease._replace(earliest=now + LEASE_SECONDS, due=now + LEASE_SECONDS)
        if held := self._kept.replace_turn(turn, lease):
            self._lease = lease
        return held

    def _show(self, model: str) -> None:
        if (current := (model, self._kept.findings())) == self._shown:
            return
        store, metrics, labels = self._site.store, self._site.metrics, (self._site.name, self._kind)
        if facts := store.models.facts(model):  # else the store has been wiped
            repaired, found = transmitter_report(store, facts)
            metrics.changed_transmitters.labels(*labels, "repaired").set(len(repaired))
            metrics.changed_transmitters.labels(*labels, "unrepaired").set(len(found.unrepaired))
            metrics.areas_to_survey.labels(*labels).set(len(found.needs_survey))
        self._shown = current
