"""Following and cancelling long work."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException

from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_site.jobs import Job

router = APIRouter(prefix="/jobs", tags=["Jobs"], dependencies=EDITORS)


async def _job(job_id: str, dashboard: DashboardDep) -> Job:
    job = dashboard.jobs.get(job_id)
    if job is None:
        raise HTTPException(404, "there is no such job; the dashboard may have restarted")
    return job


@router.get("")
async def list_jobs(dashboard: DashboardDep) -> list[Job]:
    """Those that run, whoever started them, and the last of each task that has ended."""
    return dashboard.jobs.latest()


@router.get("/{job_id}")
async def get_job(job: Annotated[Job, Depends(_job)]) -> Job:
    """A job's progress, and in the end its result or error."""
    return job


@router.delete("/{job_id}", status_code=204)
async def cancel_job(job: Annotated[Job, Depends(_job)], dashboard: DashboardDep) -> None:
    """Stop a job at its next step, keeping nothing of it. 409 means that it is too late."""
    if job.about.get("renaming"):
        raise HTTPException(409, "this fit gives the model its new names, and cannot be cancelled")
    if not dashboard.jobs.cancel(job):
        raise HTTPException(409, f"it is too late to cancel {job.subject}")
