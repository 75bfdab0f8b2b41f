"""The guided survey: move about a room until it has enough, then fit and say what is confused."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping

from pydantic import BaseModel, Field

from radiofix_estimator.model import Model
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.names import Label, Name, room_key
from radiofix_schemas.progress import SAVING, Progress
from radiofix_schemas.visit import Listen
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.modelling.stops import Stop, floor_for, floors_of, kind_of, known_rooms, record
from radiofix_store import Store

SECONDS = 60.0
MIN_SCANS = 10
NEW_DB = 6.0  # RMS, from every earlier scan; such a scan is of a new part of the room
NOT_HEARD = -100.0  # dBm
CONFUSED = 0.2  # of a room's scans; a track steadies fewer


class RoomVisit(BaseModel):
    """A device that moves about a room."""

    device: Name
    room: Label
    floor: Label | None = Field(default=None, description="Unless the site or the room has one")
    seconds: float = Field(default=SECONDS, ge=1, le=600, description="The least that it takes")
    settle: float | None = Field(default=None, ge=0, le=60, description="As for a visit")


class Room(BaseModel):
    """A room that is drawn, surveyed or has a receiver."""

    name: str
    floor: str | None = Field(description="Null if it is not known yet")
    scans: int


class Surveyed(BaseModel):
    """What came of a room's survey."""

    room: str
    scans: int
    active: bool = Field(description="Whether the new model is in use")
    notes: list[str] = Field(description="The rooms that are still confused, and any other doubt")


class Enough:
    """Decides when a room has enough scans.

    That takes at least `seconds`, and a third of that since the last scan unlike all before it.
    It never takes more than three times `seconds`, if MIN_SCANS have come.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds, self._began, self._new_at = seconds, math.inf, 0.0
        self._scans: list[Mapping[str, float]] = []

    def __call__(self, t: float, rssi: Mapping[str, float]) -> float:
        """Take a scan, and say how much is done, from 0 to 1."""
        self._began = min(self._began, t)
        if all(_distance(rssi, other) > NEW_DB for other in self._scans):
            self._new_at = t
        self._scans.append(rssi)
        needed = max(self._seconds, self._new_at - self._began + self._seconds / 3)
        timed = (t - self._began) / min(needed, 3 * self._seconds)
        return min(1.0, timed, len(self._scans) / MIN_SCANS)


def rooms(store: Store, models: ActiveModels, device: str) -> list[Room]:
    """The rooms that a device can survey, each with its number of scans of that device's kind."""
    kind, floors = kind_of(store, device), floors_of(store, models)
    visits = (one for one in store.surveys.visits() if one.kind == kind)
    model = models.get(kind)
    listed = [
        *((one.first.floor, one.first.room, one.scans) for one in visits),
        *((floor, name, 0) for floor, name in known_rooms(store, [model] if model else [])),
    ]
    floors_by_room = defaultdict(set)
    for floor, name, _ in listed:
        if floor and name:
            floors_by_room[room_key(name)].add(floor)
    found: dict[tuple[str | None, str], Room] = {}
    for floor, name, scans in listed:
        if not name:
            continue
        own = floors_by_room[key := room_key(name)]
        if own and not (floor or scans):  # a receiver's room, which is listed on its floor
            continue
        possible = {floor} if floor else own or {*floors}
        at = min(possible) if len(possible) == 1 else None
        found.setdefault((at, key), Room(name=name, floor=at, scans=0)).scans += scans
    return sorted(found.values(), key=lambda room: (room.floor or "", room.name.casefold()))


def survey_room(listen: Listen, store: Store, visit: RoomVisit, progress: Progress) -> Surveyed:
    """Record a room and fit the survey. Cancelled during the fit, it keeps the scans alone."""
    from radiofix_site.modelling.fitting import refit

    kind, models = kind_of(store, visit.device), ActiveModels(store)
    if (model := models.get(kind)) and len(model.provenance.xy):
        raise RadiofixError(
            "this site is surveyed by position, which a room's name alone would not add to",
            hint="survey on the map, or with `radiofix survey --at X,Y`",
        )
    known = rooms(store, models, visit.device)
    same = [room for room in known if room_key(room.name) == room_key(visit.room)]
    only = same[0].floor if len(same) == 1 else None
    floor = floor_for(store, models, visit.floor or only, visit.room)
    name = next((room.name for room in same if room.floor in (floor, None)), visit.room)
    stop = Stop(device=visit.device, floor=floor, room=name, settle=visit.settle)
    recorded = record(listen, store, stop, progress, Enough(visit.seconds))

    def fitting(stage: str, done: float) -> None:
        progress(stage if stage == SAVING else "Enough. Fitting", done)

    fitted = refit(store, kind, progress=fitting)
    notes = _confusions(store, fitted.model)
    if not fitted.active:
        notes.append(f"{fitted.comparison.verdict} So the scans are stored, but not yet used.")
    return Surveyed(room=name, scans=recorded.scans, active=fitted.active, notes=notes)


def _confusions(store: Store, model: Model) -> list[str]:
    """Notes on the rooms that the model confuses.

    Surveyed rooms are tested on held-out scans. A room known only by its receiver has no scans,
    so it is tested by how many of other rooms' scans the model places in it.
    """
    from radiofix_estimator.evaluation import weak_spots
    from radiofix_estimator.surveys import from_frames
    from radiofix_estimator.training.receiver_rooms import without_receiver_rooms

    survey, surveyed = from_frames(store.surveys.scans(model.kind)), without_receiver_rooms(model)
    pairs = {
        (area.room, area.taken_for)
        for area in (weak_spots(survey, surveyed) if surveyed and len(surveyed.rooms) > 1 else ())
        if area.room_hit is not None and area.room_hit < 1 - CONFUSED and area.taken_for
    }
    found = Counter(zip(survey.room, model.locate(survey).posterior.best.room_names, strict=True))
    sizes = Counter(survey.room)
    pairs |= {
        (room, other)
        for (room, other), count in found.items()
        if other in model.unsurveyed_rooms and count > CONFUSED * sizes[room]
    }
    return [
        f"{room} is still taken for {other}."
        + (f" Survey {other} too." if other in model.unsurveyed_rooms else " Survey both again.")
        for room, other in sorted(pairs, key=str)
    ]


def _distance(first: Mapping[str, float], second: Mapping[str, float]) -> float:
    gaps = [first.get(one, NOT_HEARD) - second.get(one, NOT_HEARD) for one in {*first, *second}]
    return math.hypot(*gaps) / math.sqrt(len(gaps) or 1)
