"""The stored survey: adding to it, and seeing where it is thin."""

from functools import partial
from typing import Any

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from radiofix_dashboard import guided
from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_dashboard.surveyed import SurveyedFloor, surveyed_floors
from radiofix_dashboard.surveying import Stop, record
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind, SurveyFrame
from radiofix_schemas.progress import Progress
from radiofix_site.jobs import Job

router = APIRouter(prefix="/survey", tags=["Survey"])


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


class Areas(BaseModel):
    """Squares of the floors, or rooms where the survey has no coordinates."""

    areas: list[dict[str, Any]] = Field(
        description="Each has floor, room, x, y, size, scans, places and heard; weak spots also"
        " have error, room_hit, taken_for and need, and come neediest first"
    )


@router.get("/outline")
def get_outline(dashboard: DashboardDep) -> list[SurveyedFloor]:
    """The floors and rooms that the active models know, and the area that their surveys cover."""
    return surveyed_floors(*dashboard.models.all().values())


@router.get("/visits", dependencies=EDITORS)
def list_visits(dashboard: DashboardDep) -> list[Visit]:
    """Every visit, the oldest first."""
    return [
        Visit(**dict(visit.first) | visit._asdict()) for visit in dashboard.store.surveys.visits()
    ]


@router.post("/visits", status_code=202, dependencies=EDITORS)
def start_visit(stop: Stop, dashboard: DashboardDep) -> Job:
    """Store a device's next scans at a place. The job's result says how many."""
    SurveyFrame(id="-", t=0.0, rssi={}, **dict(stop))  # refuses half a place at once
    work = partial(record, dashboard.broker, dashboard.store, stop)
    return dashboard.jobs.start(f"a survey with {stop.device}", work)


@router.delete("/visits", status_code=204, dependencies=EDITORS)
def remove_visit(visit: str, device: str, dashboard: DashboardDep) -> None:
    """Delete a mistaken visit."""
    if not dashboard.store.surveys.remove(visit, device):
        raise HTTPException(404, "there is no such visit")


@router.get("/rooms", dependencies=EDITORS)
def list_rooms(device: str, dashboard: DashboardDep) -> list[guided.Room]:
    """The rooms that a device can survey."""
    return guided.rooms(dashboard.store, dashboard.models, device)


@router.post("/rooms", status_code=202, dependencies=EDITORS)
def start_room(visit: guided.RoomVisit, dashboard: DashboardDep) -> Job:
    """Record a room until it has enough, and fit. The job's result names the confused rooms."""
    work = partial(guided.survey_room, dashboard.broker, dashboard.store, visit)
    return dashboard.jobs.start(f"a survey with {visit.device}", work)


@router.get("/coverage", dependencies=EDITORS)
def get_coverage(dashboard: DashboardDep, kind: Kind = "scan") -> Areas:
    """How densely each area is surveyed."""
    from radiofix_estimator.evaluation import areas
    from radiofix_estimator.surveys import from_frames

    stored = dashboard.store.surveys.scans(kind)
    return Areas(areas=[area._asdict() for area in areas(from_frames(stored))] if stored else [])


@router.post("/weak-spots", status_code=202, dependencies=EDITORS)
def find_weak_spots(dashboard: DashboardDep, kind: Kind = "scan") -> Job:
    """Test the active model's method on held-out scans. The job's result is as for coverage."""

    def work(progress: Progress) -> Areas:
        from radiofix_estimator.evaluation import weak_spots
        from radiofix_estimator.surveys import from_frames
        from radiofix_site.layout import stored_layout

        progress("Testing on held-out scans", 0.0)
        stored, model = dashboard.store.surveys.scans(kind), dashboard.models.get(kind)
        if not stored or not model:
            raise RadiofixError("finding weak spots takes a stored survey and an active model")
        survey = from_frames(stored)
        layout = stored_layout(dashboard.store, survey, model, lambda _: None)  # a fit says why
        return Areas(areas=[area._asdict() for area in weak_spots(survey, model, layout)])

    return dashboard.jobs.start("a search for weak spots", work)
