"""Work that outlasts a request, so that a phone can lose its connection meanwhile."""

import logging
import secrets
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, Field, SerializeAsAny

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.progress import SAVING, Progress

log = logging.getLogger(__name__)

MAX_RUNNING = 20
MAX_KEPT = 100
STOPPING = "Stopping"  # the stage of a cancelled job until its thread has ended


class Job(BaseModel):
    """Poll it until it is no longer running. A cancelled one runs until its work has stopped."""

    id: str
    subject: str = Field(description="Only one job at a time has the same subject")
    task: str = Field(description="What sort of work it is")
    about: dict[str, Any] = Field(description="What was asked for, such as a device and a place")
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    stage: str = "Starting"
    share: float = Field(default=0.0, description="Of the stage that is done, from 0 to 1")
    result: SerializeAsAny[BaseModel] | None = None
    error: str | None = None


class _CancelledError(Exception):
    pass


class Jobs:
    """The running jobs and the latest finished ones."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()

    def start(
        self, task: str, subject: str, work: Callable[[Progress], BaseModel], **about: object
    ) -> Job:
        """Run `work` on a thread of its own. Its Progress raises once the job is cancelled."""
        job = Job(id=secrets.token_hex(8), subject=subject, task=task, about=about)
        with self._lock:
            running = [other.subject for other in self._jobs.values() if other.state == "running"]
            if subject in running:
                raise RadiofixError(f"{subject} is already under way; wait for it to end")
            if len(running) >= MAX_RUNNING:
                raise RadiofixError(f"{MAX_RUNNING} jobs are under way; wait for one to end")
            finished = [other.id for other in self._jobs.values() if other.state != "running"]
            for old in finished[:-MAX_KEPT]:
                del self._jobs[old]
            self._jobs[job.id] = job
        threading.Thread(target=self._run, args=[job, work], name=subject, daemon=True).start()
        return job

    def cancel(self, job: Job) -> bool:
        """Have a job stop at its next step. False if it has ended, or is storing its result."""
        with self._lock:
            return _stop(job)

    def cancel_all(self) -> None:
        """Have every running job stop at its next step."""
        with self._lock:
            for job in self._jobs.values():
                _stop(job)

    def latest(self) -> list[Job]:
        """Those that run, and the last of each task that has ended; the oldest first."""
        with self._lock:
            jobs = list(self._jobs.values())
        ended = {job.task: job.id for job in jobs if job.state != "running"}
        return [job for job in jobs if job.state == "running" or ended.get(job.task) == job.id]

    def forget(self, device: str) -> None:
        """Cancel and drop the jobs that name a device."""
        with self._lock:
            for job in [job for job in self._jobs.values() if job.about.get("device") == device]:
                _stop(self._jobs.pop(job.id))

    def get(self, job_id: str) -> Job | None:
        """A job, unless it ended long ago."""
        return self._jobs.get(job_id)

    def _run(self, job: Job, work: Callable[[Progress], BaseModel]) -> None:
        result = error = None
        try:
            result = work(partial(self._report, job))
        except _CancelledError:
            pass
        except RadiofixError as refusal:
            error = str(refusal)
        except Exception:
            log.exception("%s failed", job.subject)
            error = "it failed unexpectedly; the server's log says why"
        with self._lock:
            if job.stage == STOPPING:
                job.state = "cancelled"
            else:
                job.result, job.error = result, error
                job.state = "done" if error is None else "failed"

    def _report(self, job: Job, stage: str, done: float) -> None:
        with self._lock:
            if job.stage == STOPPING:
                raise _CancelledError
            job.stage, job.share = stage, done


def _stop(job: Job) -> bool:
    """Have its next report of progress raise. False if it is too late. The lock must be held."""
    if job.state == "running" and job.stage != SAVING:
        job.stage = STOPPING
    return job.stage == STOPPING
