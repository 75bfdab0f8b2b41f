"""A tiny building on two floors, whose radio is so clear that the right room is certain.

Floors, rooms and zones are known here by their first names, whatever they are called later.
"""

from typing import NamedTuple

from radiofix_schemas.frames import SurveyFrame
from radiofix_schemas.site import Site


class Area(NamedTuple):
    """A room or a zone."""

    floor: str
    name: str


class Spot(NamedTuple):
    """Somewhere to stand."""

    x: float
    room: Area
    zone: Area | None = None


FLOORS = "Ground", "Upper"
KITCHEN, STORE, BAY, HALL = (Area("Ground", name) for name in ("Kitchen", "Store", "Bay", "Hall"))
BEDROOM, LANDING, STUDY = (Area("Upper", name) for name in ("Bedroom", "Hall", "Study"))
AREAS = KITCHEN, STORE, BAY, HALL, BEDROOM, LANDING, STUDY
DRAWN = {KITCHEN: (0, 6), STORE: (6, 18), BAY: (12, 18), BEDROOM: (0, 6)}  # from x to x

SPOTS = {
    "kitchen": Spot(3, KITCHEN),
    "store": Spot(9, STORE),
    "bay": Spot(15, STORE, BAY),
    "hall": Spot(21, HALL),
    "bedroom": Spot(3, BEDROOM),
    "landing": Spot(15, LANDING),
    "study": Spot(21, STUDY),
}
FIRST_SURVEY = [spot for spot in SPOTS if spot != "study"]
NEXT_DOOR = {"study": "landing"}  # where a model that lacks a spot finds those who are there
RADIOS = [f"radio-{spot}" for spot in SPOTS]  # each is a transmitter and a receiver
Y = 3.0


def description():
    def drawn(areas, floor):
        return [_drawn(area.name, *DRAWN[area]) for area in areas if area.floor == floor]

    rooms = [area for area in DRAWN if area != BAY]
    floors = [{"name": f, "rooms": drawn(rooms, f), "zones": drawn([BAY], f)} for f in FLOORS]
    return Site.model_validate({"floors": floors})


def rssi(spot, turn):
    """By radio. No level stays the same, or it would seem frozen."""
    levels = dict.fromkeys(SPOTS, -80.0) | {NEXT_DOOR.get(spot, spot): -55.0, spot: -40.0}
    return {f"radio-{name}": level - turn % 3 for name, level in levels.items()}


def stop(spot, kind, t, floor, room, *, coordinates):
    """The survey scans of one visit. They lie apart, so that a fit can hold some out."""
    visit = f"{spot}-{kind}-{t:.0f}"
    fields = {"kind": kind, "visit": visit, "floor": floor, "room": room}
    places = [{"x": SPOTS[spot].x, "y": Y + dy} if coordinates else {} for dy in (-1, 0, 1)]
    return [
        SurveyFrame(id=f"{visit}-{n}", t=t + n, rssi=rssi(spot, n), **fields, **place)
        for n, place in enumerate(places)
    ]


def _drawn(name, left, right):
    ring = [(left, 0), (right, 0), (right, 2 * Y), (left, 2 * Y), (left, 0)]
    return {"name": name, "geometry": {"type": "Polygon", "coordinates": [ring]}}
