"""The receivers and transmitters that a site knows, to place on its plans."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_schemas.errors import unknown
from radiofix_schemas.names import Label, Name
from radiofix_site.modelling.placement import MAX_ADDED, Placement, plan_floor
from radiofix_site.plans.description import set_receiver_room

router = APIRouter(prefix="/radios", tags=["Site"], dependencies=EDITORS)

Loudest = tuple[float, float | None, float | None, str | None]


class Radio(BaseModel):
    """A receiver or transmitter. Its position and name are in the site's description."""

    id: str
    role: Literal["receiver", "transmitter"]
    room: str | None = Field(description="Of a receiver")
    loudest: Loudest | None = Field(
        description="Its strongest RSSI in the survey, with that scan's x, y and floor"
    )


class ReceiverInRoom(BaseModel):
    """As `radiofix receiver set` takes it."""

    id: Name
    room: Label | None
    floor: Label | None = None


@router.get("")
def list_radios(dashboard: DashboardDep) -> list[Radio]:
    """Receivers first, and then the strongest. They are those of the survey, models and reports."""
    store, rooms = dashboard.store, dashboard.store.receiver_rooms.all()
    loudest: dict[str, Loudest] = {}
    kinds = dict.fromkeys([*store.health.receivers(), *rooms], "heard")
    for kind, model in dashboard.models.all().items():
        kinds |= dict.fromkeys(model.transmitters, kind)
    for _, frame in store.surveys.scans():
        for name, rssi in frame.rssi.items():
            if name not in loudest or rssi > loudest[name][0]:
                kinds[name], loudest[name] = frame.kind, (rssi, frame.x, frame.y, frame.floor)
    radios = [
        Radio(
            id=name,
            role="receiver" if kind == "heard" else "transmitter",
            room=rooms[name].room if name in rooms else None,
            loudest=loudest.get(name),
        )
        for name, kind in kinds.items()
    ]
    return sorted(radios, key=lambda one: (one.role, -one.loudest[0] if one.loudest else 0, one.id))


@router.get("/plan")
def get_plan(
    dashboard: DashboardDep, floor: Label, add: Annotated[int, Query(ge=0, le=MAX_ADDED)] = 0
) -> Placement:
    """The error to expect over a floor, and where so many more radios would help most."""
    floors = {one.name: one for one in dashboard.store.site.get().floors}
    if floor not in floors:
        raise unknown("floor", floor, floors)
    return plan_floor(floors[floor], add)


@router.put("/room", status_code=204)
def set_room(receiver: ReceiverInRoom, dashboard: DashboardDep) -> None:
    """Say which room a receiver is in; null for none."""
    set_receiver_room(dashboard.store, receiver.id, receiver.room, receiver.floor)
