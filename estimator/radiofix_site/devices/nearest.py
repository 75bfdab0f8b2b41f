"""The devices of a group, or rooms and zones, by their distance from a place or another device."""

import math
import re
import time
import unicodedata
from collections.abc import Collection, Iterator, Sequence

import shapely
from pydantic import BaseModel, ConfigDict, Field

from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.messages import Estimate, State, Zone
from radiofix_schemas.names import room_key
from radiofix_site.devices.groups import current_facts
from radiofix_site.devices.known import tracked_devices
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.reports.areas import Areas
from radiofix_store import Store
from radiofix_store.history.records import ZoneKey
from radiofix_store.tables.devices import Membership

_STROKED = str.maketrans("øłđı", "oldi")  # Unicode does not decompose these
FLOOR_METRES = 30.0  # the walk that a change of floor is reckoned as, in the order of the list


class _Apart(BaseModel):
    model_config = ConfigDict(frozen=True)

    distance: float | None = Field(
        description="Metres in a straight line, seen from above; to the edge of a room or zone"
    )
    floors_apart: int
    same_room: bool


class Nearby(_Apart, State):
    """A device's state, and how far away it is."""


class NearbyPlace(_Apart, Zone):
    """A room or zone, and how far away it is."""

    is_zone: bool
    x: float | None = Field(description="Of its nearest point; null if it has no coordinates")
    y: float | None


class _Area(Estimate):
    """A room or zone to measure from."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    outline: shapely.Geometry | None


def place_named(store: Store, models: ActiveModels, name: str, floor: str | None) -> Estimate:
    """Where a device is, or else a room or zone, which may be followed by its floor.

    Case, accents and punctuation count only to tell apart names that differ in nothing else.
    """
    if state := _state_of(store, name):
        return state
    areas = Areas(store, models)
    floors = _floors(store, models)
    if floor is not None:
        floor = _one_floor(floor, floors)
    devices = tracked_devices(store)
    found = _areas_like(name, floor, areas.keys)
    if not any(key[1] == name for key in found) and (alike := _alike(name, devices)):
        if len(alike) > 1:
            raise RadiofixError(f"{name} could be {' or '.join(alike)}")
        if state := _state_of(store, alike[0]):
            return state
        if not found:
            raise RadiofixError(f"{alike[0]} has not been located")
    key = _only(found or _areas_on_named_floor(name, floors, areas.keys))
    if key is None:
        rooms = (room for at, room in areas.keys if floor in (None, at))
        raise unknown("device, room or zone", name, {*devices, *rooms})
    return _Area(floor=key[0], room=key[1], outline=areas.outline(key))


def point_at(
    store: Store, models: ActiveModels, x: float | None, y: float | None, floor: str | None
) -> Estimate:
    """A point, on a floor that the site has. One that has only shared fixes knows of none."""
    floors = _floors(store, models)
    return Estimate(x=x, y=y, floor=_one_floor(floor, floors) if floor and floors else floor)


def _floors(store: Store, models: ActiveModels) -> set[str]:
    modelled = (floor for model in models.all().values() for floor in model.floors)
    return {*modelled, *(one.name for one in store.site.get().floors)}


def _state_of(store: Store, device: str) -> State | None:
    stored = store.tracks.get(device)
    return stored.state(device, time.time()) if stored else None


def _folded(text: str) -> str:
    letters = unicodedata.normalize("NFKD", " ".join(text.split()).casefold())
    return "".join(one for one in letters if not unicodedata.combining(one)).translate(_STROKED)


def _alike(name: str, known: Collection[str]) -> list[str]:
    """The known names that are spelt most nearly like one, if only their spelling differs."""
    for key in (str, str.casefold, _folded, lambda text: room_key(_folded(text))):
        wanted = key(name)
        if found := sorted(one for one in known if key(one) == wanted):
            return found
    return []


def _areas_like(name: str, floor: str | None, areas: Sequence[ZoneKey]) -> list[ZoneKey]:
    here = [key for key in areas if floor is None or key[0] in (None, floor)]
    names = _alike(name, {key[1] for key in here})
    return [key for key in here if key[1] in names]


def _areas_on_named_floor(text: str, floors: set[str], areas: Sequence[ZoneKey]) -> list[ZoneKey]:
    """For `Kitchen floor 4`, `Kitchen on the 4th floor`, `floor 4 Kitchen` or `Store, Basement`."""
    for floor, name in _readings(_folded(text), floors):
        if found := _areas_like(name, floor, areas):
            return found
    if said := re.fullmatch(r"(.+?)[ ,·]+(?:on )?floor (\S+)", text.strip(), re.IGNORECASE):
        floor = _one_floor(said[2], floors)
        rooms = (f"{room} floor {at}" for at, room in areas if at)
        raise unknown("room or zone", f"{said[1]} floor {floor}", rooms)
    return []


def _readings(text: str, floors: set[str]) -> Iterator[tuple[str, str]]:
    """Each way to take a text as a floor and a name."""
    for floor in sorted(floors):
        own = re.escape(_folded(floor))
        label = f"(?:floor|level) {own}|{own}(?:st|nd|rd|th)? floor"
        if any(map(str.isalpha, floor)):  # a bare number is more likely a room's
            label += f"|{own}"
        for form in (f"(.+?)[ ,·]+(?:on (?:the )?)?(?:{label})", f"(?:{label})[ ,·]+(.+)"):
            if found := re.fullmatch(form, text):
                yield floor, found[1]


def _one_floor(name: str, floors: set[str]) -> str:
    found = [floor for floor in floors if _folded(floor) == _folded(name)]
    if not found:
        raise unknown("floor", name, floors)
    return name if name in found else found[0]


def _only(found: Sequence[ZoneKey]) -> ZoneKey | None:
    floors = sorted({str(floor) for floor, _ in found})
    if len(floors) > 1:
        name, listed = found[0][1], ", ".join(floors)
        raise RadiofixError(f'floors {listed} each have a {name}; try "{name} floor {floors[0]}"')
    if len(found) > 1:
        raise RadiofixError(f"that could be {' or '.join(sorted(name for _, name in found))}")
    return found[0] if found else None


def nearest(store: Store, group: str | None, origin: Estimate) -> list[Nearby]:
    """The nearest first. Those that are away come last, by last place."""
    now, membership = time.time(), Membership(current_facts(store))
    membership.check(group)
    resumed, asker = store.service_time.resumed(now), getattr(origin, "device", None)
    removed = {device for device, facts in membership.facts.items() if facts.removed}
    members = (
        stored.published_state(device, now, resumed)
        for device, stored in store.tracks.all()
        if device != asker and device not in removed and membership.includes(group, device)
    )
    floors = [floor.name for floor in store.site.get().floors]
    found = [_measured(state, origin, floors) for state in members if state]
    return sorted(found, key=lambda one: (one.presence == "away", *_rank(one), one.device))


def nearest_places(
    store: Store, models: ActiveModels, part: str, origin: Estimate
) -> list[NearbyPlace]:
    """The rooms and zones whose names hold each word of `part`, or its singular; nearest first."""
    areas, floors = Areas(store, models), [floor.name for floor in store.site.get().floors]
    words = [room_key(word) for word in re.split(r"[\s_-]+", _folded(part)) if word]
    singulars = [re.sub(r"(?<=\w\w)s$", "", word) for word in words]
    keys = [key for key in areas.keys if _holds(key[1], singulars)]
    if words and not keys:
        raise unknown("room or zone", part, (name for _, name in areas.keys))
    found = [_measured_place(key, areas, origin, floors) for key in keys]
    return sorted(found, key=lambda one: (*_rank(one), one.name, one.floor or ""))


def _holds(name: str, words: Sequence[str]) -> bool:
    """A number counts only whole, so that `ward 1` is not Ward 12."""
    letters = room_key(folded := _folded(name))
    numbers = {*re.findall(r"\d+", folded), *map(room_key, re.findall(r"\d+(?:\W\d+)+", folded))}
    return all(word in (numbers if word.isdecimal() else letters) for word in words)


def _measured_place(
    key: ZoneKey, areas: Areas, origin: Estimate, floors: Sequence[str]
) -> NearbyPlace:
    (floor, name), start, outline = key, _shape(origin), areas.outline(key)
    apart = _floors_apart(floor, origin.floor, floors)
    same_room, distance, x, y = not apart and name in _rooms(origin), None, None, None
    if start is not None and outline is not None:
        line = shapely.shortest_line(start, outline)
        x, y = (round(axis, 2) for axis in line.coords[-1])
        same_room |= not (apart or origin.room or line.length)  # a bare point is in what holds it
        distance = 0.0 if same_room else round(line.length, 1)
    return NearbyPlace(
        floor=floor,
        name=name,
        is_zone=key in areas.zones,
        x=x,
        y=y,
        distance=distance,
        floors_apart=apart,
        same_room=same_room,
    )


def _shape(place: Estimate) -> shapely.Geometry | None:
    if isinstance(place, _Area):
        return place.outline
    return None if place.x is None or place.y is None else shapely.Point(place.x, place.y)


def _rooms(place: Estimate) -> set[str]:
    """The names of the room and zones that it is in."""
    zones = place.zones if isinstance(place, State) else ()
    return {name for name in (place.room, *(zone.name for zone in zones)) if name}


def _measured(state: State, origin: Estimate, floors: Sequence[str]) -> Nearby:
    apart = _floors_apart(state.floor, origin.floor, floors)
    same_room = not apart and origin.room in _rooms(state)
    distance = None
    if state.x is not None and state.y is not None:
        if isinstance(origin, _Area) and origin.outline is not None:
            edge = origin.outline.distance(shapely.Point(state.x, state.y))
            distance = 0.0 if same_room else round(edge, 1)
        elif origin.x is not None and origin.y is not None:
            distance = round(math.hypot(state.x - origin.x, state.y - origin.y), 1)
    return Nearby(**dict(state), distance=distance, floors_apart=apart, same_room=same_room)


def _floors_apart(first: str | None, second: str | None, floors: Sequence[str]) -> int:
    if first is None or second is None or first == second:
        return 0
    try:
        return max(1, abs(int(first) - int(second)))
    except ValueError:
        return (
            abs(floors.index(first) - floors.index(second)) if {first, second} <= {*floors} else 1
        )


def _rank(one: _Apart) -> tuple[float, bool, int]:
    metres = one.distance if one.distance is not None else 0.0 if one.same_room else math.inf
    return metres + FLOOR_METRES * one.floors_apart, not one.same_room, one.floors_apart
