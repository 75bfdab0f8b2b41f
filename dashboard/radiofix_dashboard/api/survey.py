"""The stored survey: adding to it, and seeing where it is thin."""

import math
import re
from functools import partial
from typing import Any

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from radiofix_broker.client.capture import BRIDGED
from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_dashboard.dashboard import Dashboard
from radiofix_dashboard.surveyed import SurveyedFloor, surveyed_floors
from radiofix_dashboard.walking import End, Turn, Walk, WalkStart
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind, SurveyFrame
from radiofix_schemas.progress import Progress
from radiofix_site.jobs import Job
from radiofix_site.modelling import guided
from radiofix_site.modelling.imports import remove_visit
from radiofix_site.modelling.stops import Stop, floor_for, kind_of, record
from radiofix_site.modelling.survey_advice import Advice, advise

router = APIRouter(prefix="/survey", tags=["Survey"])

COVERAGE_METRES = 2.0


class Visit(BaseModel):
    """The scans of one stop or walk, with the place and time of the first."""

    id: str
    device: str
    kind: Kind
    scans: int
    t: float
    x: float | None
    y: float | None
    floor: str | None
    room: str | None
    path: list[tuple[float, float]] = Field(description="Its distinct positions, in order")


class Areas(BaseModel):
    """Squares of the floors, or rooms where the survey has no coordinates."""

    areas: list[dict[str, Any]] = Field(
        description="Each has floor, room, x, y, size, scans, places and heard; weak spots also"
        " have error, room_hit, taken_for and need, and come neediest first"
    )


@router.get("/outline")
def get_outline(dashboard: DashboardDep) -> list[SurveyedFloor]:
    """The floors and rooms that the active models know, and the area that their surveys cover."""
    floor_id = dashboard.store.names.get().floors.id  # so that a renaming moves no floor
    floors = surveyed_floors(*dashboard.models.all().values())
    return sorted(floors, key=lambda floor: _naturally(floor_id(floor.name or "")))


@router.get("/visits", dependencies=EDITORS)
def list_visits(dashboard: DashboardDep) -> list[Visit]:
    """Every visit, the oldest first."""
    visits = dashboard.store.surveys.visits()
    return [Visit(**dict(visit.first) | visit._asdict()) for visit in visits]


@router.post("/visits", status_code=202, dependencies=EDITORS)
def start_visit(stop: Stop, dashboard: DashboardDep) -> Job:
    """Store a device's next scans at a place. The job's result says how many."""
    SurveyFrame(id="-", t=0.0, rssi={}, **dict(stop))  # refuses half a place at once
    stop.floor = floor_for(dashboard.store, dashboard.models, stop.floor, stop.room)
    work = partial(record, dashboard.listen, dashboard.store, stop)
    return dashboard.jobs.start("stop", _subject(stop.device), work, **dict(stop))


@router.post("/walks", status_code=202, dependencies=EDITORS)
def start_walk(start: WalkStart, dashboard: DashboardDep) -> Job:
    """Begin a walk at a point. Mark each turn, and then finish it."""
    statuses = (one.status for one in dashboard.feed.statuses.of("status/receiver").values())
    smoothing = any(status.scanner == BRIDGED and status.room for status in statuses)
    if smoothing and kind_of(dashboard.store, start.device) == "heard":
        raise RadiofixError("ESPresense's smoothed RSSI trails a walker by many metres: use stops")
    start.floor = floor_for(dashboard.store, dashboard.models, start.floor)
    walk = Walk(start)
    work = partial(walk.record, dashboard.broker, dashboard.store)
    job = dashboard.jobs.start(
        "walk", _subject(start.device), work, **dict(start), path=walk.points
    )
    dashboard.walks = {k: v for k, v in dashboard.walks.items() if _is_running(dashboard, k)}
    dashboard.walks[job.id] = walk
    return job


@router.post("/walks/{job_id}/turns", status_code=204, dependencies=EDITORS)
def mark_turn(job_id: str, turn: Turn, dashboard: DashboardDep) -> None:
    """Say that the walker is at this point now."""
    _walk(dashboard, job_id).mark(turn)


@router.post("/walks/{job_id}/finish", status_code=204, dependencies=EDITORS)
def finish_walk(job_id: str, dashboard: DashboardDep, end: End | None = None) -> None:
    """Store the scans up to the `end` or, with none, up to the last turn.

    The job's result says how many, and how many came after that and were left out.
    """
    walk = _walk(dashboard, job_id)
    if end:
        walk.mark(end, end.seconds_ago)
    walk.finish.set()


@router.delete("/visits", status_code=204, dependencies=EDITORS)
def delete_visit(visit: str, device: str, dashboard: DashboardDep) -> None:
    """Delete a mistaken visit."""
    remove_visit(dashboard.store, visit, device)


@router.get("/rooms", dependencies=EDITORS)
def list_rooms(device: str, dashboard: DashboardDep) -> list[guided.Room]:
    """The rooms that a device can survey."""
    return guided.rooms(dashboard.store, dashboard.models, device)


@router.post("/rooms", status_code=202, dependencies=EDITORS)
def start_room(visit: guided.RoomVisit, dashboard: DashboardDep) -> Job:
    """Record a room until it has enough, and fit. The job's result names the confused rooms."""
    work = partial(guided.survey_room, dashboard.listen, dashboard.store, visit)
    return dashboard.jobs.start("room", _subject(visit.device), work, **dict(visit))


@router.get("/coverage", dependencies=EDITORS)
def get_coverage(dashboard: DashboardDep, kind: Kind = "scan") -> Areas:
    """How many scans each square of 2 m has or, with no coordinates, each room."""
    from radiofix_estimator.evaluation import areas
    from radiofix_estimator.surveys import from_frames

    stored = dashboard.store.surveys.scans(kind)
    found = areas(from_frames(stored), size=COVERAGE_METRES) if stored else []
    return Areas(areas=[area._asdict() for area in found])


@router.get("/advice", dependencies=EDITORS)
def get_advice(dashboard: DashboardDep, kind: Kind = "scan", floor: str | None = None) -> Advice:
    """Where the model is unsure of a floor, and where to survey next."""
    return advise(dashboard.store, dashboard.models, kind, floor)


@router.post("/weak-spots", status_code=202, dependencies=EDITORS)
def find_weak_spots(dashboard: DashboardDep, kind: Kind = "scan") -> Job:
    """Test the active model's method on held-out scans. The job's result is as for coverage."""

    def work(progress: Progress) -> Areas:
        from radiofix_estimator.evaluation import weak_spots
        from radiofix_estimator.surveys import from_frames
        from radiofix_site.modelling.layout import stored_layout

        stored, model = dashboard.store.surveys.scans(kind), dashboard.models.get(kind)
        if not stored or not model:
            raise RadiofixError("finding weak spots takes a stored survey and an active model")
        survey = from_frames(stored)
        layout = stored_layout(dashboard.store, survey, model, lambda _: None)  # a fit says why
        found = weak_spots(survey, model, layout, progress)
        return Areas(areas=[area._asdict() for area in found])

    about = {"kind": kind, "model": dashboard.store.models.active(kind)}
    return dashboard.jobs.start("weak-spots", "a search for weak spots", work, **about)


def _subject(device: str) -> str:
    return f"a survey with {device}"


def _is_running(dashboard: Dashboard, job_id: str) -> bool:
    job = dashboard.jobs.get(job_id)
    return job is not None and job.state == "running"


def _walk(dashboard: Dashboard, job_id: str) -> Walk:
    if job_id not in dashboard.walks or not _is_running(dashboard, job_id):
        raise HTTPException(404, "this walk has ended")
    return dashboard.walks[job_id]


def _naturally(floor: str) -> tuple[float, str]:
    """By number, so that -1 comes before 2, and 2 before 10."""
    number = re.search(r"-?[0-9]+", floor)
    return int(number[0]) if number else -math.inf, floor
