"""Surveying a stop: a device stands at a place, and its next scans are stored."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing

from pydantic import BaseModel, ConfigDict, Field

from radiofix_estimator.model import Model
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_schemas.names import Label, Metres, Name, room_key
from radiofix_schemas.progress import SAVING, Progress
from radiofix_schemas.visit import Listen, VisitRecorder, Wanted
from radiofix_site.devices.renaming import sending_name
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store

RETIRED_SECONDS = 86_400.0  # a receiver that has not reported for this long is not waited for


class Stop(BaseModel):
    """A device that stands still at a place: x and y, a room, or both."""

    model_config = ConfigDict(allow_inf_nan=False)

    device: Name = Field(description="One that scans, or an enrolled tag")
    x: Metres | None = None
    y: Metres | None = None
    floor: Label | None = Field(default=None, description="Needed if the site has several")
    room: Label | None = None
    scans: int = Field(default=5, ge=1, le=500)
    settle: float | None = Field(
        default=None, ge=0, le=60, description="Seconds to wait first: 15 for a tag, else none"
    )


class Recorded(BaseModel):
    """What a stop added to the survey."""

    visit: str
    device: str
    scans: int
    heard: int = Field(description="How many transmitters, or receivers for a tag")
    left_out: int = Field(default=0, description="Scans that came after a walk's end")


def kind_of(store: Store, device: str) -> Kind:
    """An enrolled device is heard by receivers, and any other scans."""
    return "heard" if device in store.enrolment.names().values() else "scan"


def floors_of(store: Store, models: ActiveModels) -> list[str]:
    """The site's floors: those that are described, and then those that only a model has."""
    surveyed = sorted(floor for model in models.all().values() for floor in model.floors)
    return [*dict.fromkeys([*(floor.name for floor in store.site.get().floors), *surveyed])]


def known_rooms(store: Store, models: Iterable[Model]) -> list[tuple[str | None, str]]:
    """The rooms that are drawn or in these models, each after its floor, or None if it is a guess.

    A receiver's room is shown on some floor even while nobody has said where the receiver is.
    """
    site = store.site.get()
    placed, rooms = site.transmitter_floors(), store.receiver_rooms.with_floors()
    told = {(floor, one.room) for receiver, (floor, one) in rooms.items() if receiver in placed}
    found: list[tuple[str | None, str]] = []
    for model in models:
        for floor, name in model.rooms:
            is_guess = name in model.unsurveyed_rooms and (floor, name) not in told
            found.append((None if is_guess else floor or None, name))
    return [*found, *((floor.name, room.name) for floor in site.floors for room in floor.rooms)]


def floor_for(
    store: Store, models: ActiveModels, floor: str | None, room: str | None = None
) -> str | None:
    """The floor to store a visit on: the one given, the site's only one, or the room's."""
    if floor is not None:
        return floor
    floors = floors_of(store, models)
    if len(floors) > 1 and room:
        known = known_rooms(store, models.all().values())
        floors = (
            sorted({at for at, name in known if at and room_key(name) == room_key(room)}) or floors
        )
    if len(floors) > 1:
        raise RadiofixError(f"say which floor {room or 'this'} is on: {', '.join(floors)}")
    return floors[0] if floors else None


def record(
    listen: Listen,
    store: Store,
    stop: Stop,
    progress: Progress,
    enough: Callable[[float, Mapping[str, float]], float] | None = None,
) -> Recorded:
    """Store the device's next scans as one visit. Nothing is stored if it fails or is cancelled.

    With `enough`, it takes scans until that answers 1, in place of a set number.
    """
    visit, done = VisitRecorder(kind_of(store, stop.device), stop.floor, stop.room), 0.0
    sender = stop.device if visit.kind == "heard" else sending_name(store, stop.device)
    wanted = Wanted(sender, visit.kind, stop.settle, is_in_use(store), stop.scans)
    if enough:
        wanted = wanted._replace(scans=None, stage=lambda: ("Move about the room", done))
    with closing(listen(wanted, progress)) as scans:
        for scan in scans:
            visit.add(scan, (stop.x, stop.y))
            if enough and (done := enough(scan.t, scan.levels)) >= 1:
                break
    return save(store, stop.device, visit, progress)


def is_in_use(store: Store) -> Callable[[str], bool]:
    """Whether a receiver is one to wait for."""
    since = time.time() - RETIRED_SECONDS
    return {name for name, at in store.health.receivers().items() if at > since}.__contains__


def save(store: Store, device: str, visit: VisitRecorder, progress: Progress) -> Recorded:
    """Store a visit, unless it has been cancelled."""
    progress(SAVING, 1.0)
    store.surveys.add((device, frame) for frame in visit.frames)
    heard = {name for frame in visit.frames for name in (*frame.rssi, *(frame.range or ()))}
    return Recorded(visit=visit.id, device=device, scans=len(visit.frames), heard=len(heard))
