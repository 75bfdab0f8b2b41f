"""A fix's room, position, likeliest rooms and zones agree. The office is simulated."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import shapely

from radiofix_estimator.core.layout import Layout
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.tracking.shapes import shape_of
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.frames import FixFrame
from radiofix_schemas.geometry import Polygon
from radiofix_schemas.site import Area, Floor, Site
from radiofix_worker.device.shared_fixes import SharedFixZones
from tests.support.changing import together
from tests.support.tracks import errors, record, walks

pytestmark = pytest.mark.slow


def box(name, *corners):
    return Area(name=name, geometry=Polygon(**shapely.geometry.mapping(shapely.box(*corners))))


def outlines(site):
    areas = ((floor, area) for floor in site.floors for area in (*floor.rooms, *floor.zones))
    return {(floor.name, area.name): shape_of(area.geometry) for floor, area in areas}


@pytest.mark.parametrize("mode", ["single", "track", "smooth"])
def test_the_room_holds_the_position_and_is_the_likeliest(model, radio, rng, mode):
    site = radio.building.site
    fixes = Locator(model, site).locate(walks(radio, rng, devices=6, length=80), mode)
    drawn = outlines(site)
    for fix in fixes:
        assert drawn[fix.floor, fix.room].distance(shapely.Point(fix.x, fix.y)) < 0.001
        assert fix.rooms[0] == fix.zones[0]
        assert fix.rooms[0][1] == fix.room
        assert all(one[2] >= other[2] for one, other in pairwise(fix.rooms))
        assert sum(p for *_, p in fix.rooms) < 1.002


def test_a_zone_is_entered_only_at_a_position_inside_it(model, radio, rng):
    site = Site(floors=[Floor(name="1", zones=[box("west", 0, 0, 14, 16)])])
    scans = walks(radio, rng, devices=12, length=80)
    fixes = zip(Locator(model, site).locate(scans, "track"), scans.device, strict=True)
    inside = [(fix, device, ("1", "west") in [z[:2] for z in fix.zones]) for fix, device in fixes]
    entries = [
        now[0] for was, now in pairwise(inside) if now[2] and (not was[2] or was[1] != now[1])
    ]
    assert entries
    assert all(fix.x <= 14 for fix in entries)


@pytest.mark.parametrize("drawn", [False, True])
def test_a_device_that_rests_by_a_wall_does_not_flap(model, radio, at, rng, drawn):
    sides = [
        (room.west + 1, room.outer_y / 2 + room.corridor_y / 2)
        for room in radio.building.rooms("1")
    ]
    scans = record(radio, [[at(x, y)] for x, y in sides], rng, repeats=900)
    fixes = Locator(model, radio.building.site if drawn else None).locate(scans, "track")
    rooms = np.array([fix.room for fix in fixes], object).reshape(len(sides), -1)
    assert 2 * (rooms[:, 1:] != rooms[:, :-1]).sum(axis=1).mean() < 4  # an hour


def test_on_real_walks_the_room_is_as_often_right_as_the_position(shared):
    survey, test = (
        read_survey(shared / f"data/tetam/{part}.csv.gz") for part in ("survey", "test")
    )
    corners = [(x, y) for x in range(-8, 32, 8) for y in range(-8, 32, 8)]
    squares = [box(f"{x // 8} {y // 8}", x, y, x + 8, y + 8) for x, y in corners]
    site = Site(floors=[Floor(name=survey.floor[0], rooms=squares)])
    model, truth = fit(survey), [f"{x // 8:.0f} {y // 8:.0f}" for x, y in test.xy + 0]
    fixes, free = (Locator(model, each).locate(test, "track") for each in (site, None))
    by_position = [f"{fix.x // 8 + 0:.0f} {fix.y // 8 + 0:.0f}" for fix in free]
    right = np.mean([fix.room == true for fix, true in zip(fixes, truth, strict=True)])
    assert right > np.mean(np.array(by_position) == truth) - 0.02


@pytest.mark.parametrize("mapped", [True, False])
def test_a_drawn_room_that_is_surveyed_by_name_keeps_its_positions(survey, radio, rng, mapped):
    site, room = radio.building.site, radio.building.rooms("1")[0].name
    again = radio.survey(rng)
    inside = again.take((again.room == room) & (again.floor == "1"))
    points = survey if mapped else survey.take(survey.room != room)
    points = replace(points, room=np.full(len(points), "", object))
    named = replace(inside, xy=inside.xy * np.nan)
    model = fit(together(points, named), layout=Layout(rooms=outlines(site)))
    later = radio.survey(rng, repeats=1)
    later = later.take((later.room == room) & (later.floor == "1"))
    fixes = Locator(model, site).locate(later)
    missed = errors(fixes, later)
    assert missed.mean() < (2 if mapped else 4)
    assert np.mean(missed <= [fix.radius95 for fix in fixes]) > 0.9


@pytest.mark.parametrize(
    ("floors", "fields", "room"),
    [
        ("12", {"floor": "2"}, "Store 2"),
        ("12", {"floor": "2", "x": 3.5}, "Hall 2"),
        ("12", {"floor": "2", "x": 30.0}, None),
        ("12", {"floor": "2", "room": "Desk 7"}, "Desk 7"),
        ("12", {}, None),
        ("1", {}, "Store 1"),
    ],
)
def test_a_shared_position_is_in_the_drawn_room_that_holds_it(floors, fields, room):
    site = Site(
        floors=[
            Floor(name=n, rooms=[box(f"Hall {n}", 0, 0, 9, 9), box(f"Store {n}", 0, 0, 3, 3)])
            for n in floors
        ]
    )
    fix = SharedFixZones(site).fix(FixFrame(**{"t": 0.0, "x": 1.0, "y": 1.0} | fields), ())
    assert (fix.room, [name for _, name, _ in fix.zones]) == (room, [room] if room else [])
