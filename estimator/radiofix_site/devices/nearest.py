"""The devices of a group, by their distance from a place or another device."""

import math
import time
from collections.abc import Sequence

from pydantic import Field

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.messages import Estimate, State
from radiofix_schemas.names import room_key
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.plans.places import places
from radiofix_store import Store

FLOOR_METRES = 30.0  # the walk that a change of floor is reckoned as, in the order of the list


class Nearby(State):
    """A device's state, and how far away it is."""

    distance: float | None = Field(description="Metres in a straight line, seen from above")
    floors_apart: int
    same_room: bool


def place_named(store: Store, models: ActiveModels, name: str, floor: str | None) -> Estimate:
    """Where a device is, or else the middle of a room or zone."""
    stored = store.tracks.get(name)
    if state := stored and stored.state(name, time.time()):
        return state
    known = {key: xy for key, xy in places(store, models).items() if floor in (None, key[0])}
    found = [key for key in known if key[1] == name]
    found = found or [key for key in known if room_key(key[1]) == room_key(name)]
    if not found:
        raise RadiofixError(f"no room, zone or located device is named {name!r}")
    if len(found) > 1:
        floors = ", ".join(sorted(str(key[0]) for key in found))
        raise RadiofixError(f"floors {floors} each have a {name}; say which floor")
    x, y = known[found[0]] or (None, None)
    return Estimate(x=x, y=y, floor=found[0][0], room=found[0][1])


def nearest(store: Store, group: str | None, origin: Estimate) -> list[Nearby]:
    """The nearest first. Those that are away come last, by where they were last."""
    now, membership = time.time(), store.device_facts.membership()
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
    return sorted(found, key=_rank)


def _measured(state: State, origin: Estimate, floors: Sequence[str]) -> Nearby:
    distance = None
    if not (state.x is None or state.y is None or origin.x is None or origin.y is None):
        distance = round(math.hypot(state.x - origin.x, state.y - origin.y), 1)
    apart = _floors_apart(state.floor, origin.floor, floors)
    rooms = {state.room, *(zone.name for zone in state.zones)} - {None}
    same_room = not apart and origin.room in rooms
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


def _rank(one: Nearby) -> tuple[bool, float, int, str]:
    metres = one.distance if one.distance is not None else 0.0 if one.same_room else math.inf
    return (
        one.presence == "away",
        metres + FLOOR_METRES * one.floors_apart,
        one.floors_apart,
        one.device,
    )
