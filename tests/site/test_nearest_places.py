"""Finding the nearest rooms and zones by a part of their names."""

import pytest
import shapely

from radiofix_estimator.surveys import read_survey
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.groups import Description
from radiofix_schemas.site import Site
from radiofix_site.devices.groups import describe
from radiofix_site.devices.nearest import nearest, nearest_places, place_named, point_at
from radiofix_site.limited import Limit
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.plans.renaming import rename_room
from radiofix_store import open_store
from tests.site import test_maps as maps
from tests.support.hospital import area
from tests.support.timeline import Timeline

EXITS = [area("Fire exit east", 50, 0, 52, 2), area("West FIRE-EXIT", 0, 0, 2, 2)]
FLOORS = [
    {"name": "1", "rooms": [area("Café", 0, 0, 10, 6), area("Hall", 10, 0, 52, 6)], "zones": EXITS},
    {"name": "2", "rooms": [area("Hall", 0, 0, 52, 6)], "zones": [area("Fire exit", 5, 5, 6, 6)]},
]


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        store.site.put(Site(floors=FLOORS))
        site = Timeline(store)
        site.fix(None, device="ann", x=5.0, y=6.0, floor="1")
        site.fix("Hall", device="bob", floor="2")
        yield store


def places(store, part, to=None, point=None):
    models = ActiveModels(store)
    origin = place_named(store, models, to, None) if to else point_at(store, models, *point)
    return nearest_places(store, models, part, origin)


def test_the_nearest_fire_exit_counts_a_floor_as_a_walk(store):
    found = places(store, "fire exit", "ann")
    assert [(one.floor, one.name, one.distance, one.floors_apart) for one in found] == [
        ("1", "West FIRE-EXIT", 5, 0),
        ("2", "Fire exit", 0, 1),
        ("1", "Fire exit east", 45.2, 0),
    ]
    assert (found[0].x, found[0].y, found[0].is_zone, found[1].same_room) == (2, 2, True, False)
    assert places(store, "Exit fire", point=(49, 1, "1"))[0].name == "Fire exit east"
    assert [one.distance for one in places(store, "exit", "Hall floor 1")] == [0, 8, 4]
    rename_room(store, "1", "West FIRE-EXIT", "Door")
    assert [one.floor for one in places(store, "fireexit", "ann")] == ["2", "1"]


def test_the_room_that_it_is_in_comes_first_even_with_no_coordinates(store):
    found = places(store, "", "bob")
    assert [(one.name, one.same_room, one.distance) for one in found[:2]] == [
        ("Hall", True, None),
        ("Fire exit", False, None),
    ]
    (cafe,) = places(store, "CAFE", point=(3, 3, "1"))
    assert (cafe.same_room, cafe.distance, cafe.is_zone) == (True, 0, False)
    with pytest.raises(RadiofixError, match='did you mean "Fire exit"'):
        places(store, "Fire exti", "ann")


def test_with_rooms_alone_the_same_room_and_then_the_same_floor_come_first(store, tmp_path):
    rooms = ["Guest toilet,1", "Toilet,2", "Attic toilet,2", "Bedroom,2"]
    rows = [
        f"{room},{-40 - 9 * n - k},{-85 + 9 * n}" for n, room in enumerate(rooms) for k in (0, 1)
    ]
    (tmp_path / "rooms.csv").write_text("\n".join(["room,floor,a,b", *rows]))
    store.site.put(Site())
    store.models.push(fit(read_survey(tmp_path / "rooms.csv"), "knn:k=1"))
    found = places(store, "toilet", "Toilet")
    assert [one.name for one in found] == ["Toilet", "Attic toilet", "Guest toilet"]
    assert {one.distance for one in found} == {None}


def test_devices_can_be_limited_to_some(store):
    models = ActiveModels(store)
    describe(store, {"bob": Description(groups=["porters"])})
    view = Limit(("porters",), store.device_facts.membership()).view(store)
    origin = point_at(view, models, 0, 0, "1")
    assert [one.device for one in nearest(view, None, origin)] == ["bob"]
    assert places(view, "exit", "bob") == places(store, "exit", "bob")
    for name in ("ann", "Ann", "annn"):
        with pytest.raises(RadiofixError, match="no such") as refusal:
            place_named(view, models, name, None)
        assert "did you mean" not in str(refusal.value)


def test_places_from_an_imdf_archive_and_from_points(store):
    store.site.put(Site())
    maps.load(store, maps.zipped(maps.venue()))
    assert [(one.floor, one.name) for one in places(store, "fire exits", "Restroom female")] == [
        ("K", "Emergency fire exit")
    ]
    found = places(store, "defibrillator", "Elevator")
    assert [(one.floor, one.floors_apart) for one in found] == [("Y", 0), ("K", 1)]
    points = [(40, "Toilet"), (20, "Toilet"), (16, "Bed 12"), (60, "Bed 1"), (70, "Bed 3.04")]
    features = (maps.feature(shapely.Point(x, 2), name=name, floor="K") for x, name in points)
    maps.load(store, maps.collection(*features))
    near, far = places(store, "toilets", "Apteekki")
    assert (near.name, far.name) == ("Toilet (2)", "Toilet")
    assert far.distance - near.distance == pytest.approx(20, abs=0.2)
    for name in ("Bed 1", "Bed 3.04"):
        assert [one.name for one in places(store, name.lower(), "Apteekki")] == [name]
