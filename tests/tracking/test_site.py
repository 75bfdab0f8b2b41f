"""Rooms, zones, walls and walkable areas along a track."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
import shapely

from benchmarks.rooms import through_walls
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.geometry import LineString, Polygon
from radiofix_schemas.limits import MAX_NAME_LENGTH, MAX_TRACK_BYTES
from radiofix_schemas.site import Area, Floor, Site
from tests.support.tracks import errors, follow, points, record, walks


def box(west, south, east, north):
    return Polygon(**shapely.geometry.mapping(shapely.box(west, south, east, north)))


def area(name, *bounds):
    return Area(name=name, geometry=box(*bounds))


def site(**parts):
    return Site(floors=[Floor(name="1", **parts)])


def changes(values):
    return [value for value, _ in groupby(values)]


def names(fix):
    return {name for _, name, _ in fix.zones}


@pytest.mark.parametrize("kind", ["model", "rooms_model"])
def test_a_room_holds_by_a_wall_and_a_move_is_told_in_three_scans(request, radio, at, rng, kind):
    locator = Locator(request.getfixturevalue(kind))
    fixes = locator.locate(record(radio, [[at(9, 3)] * 150 + [at(17, 3)] * 3], rng), "track")
    assert changes(fix.room for fix in fixes[3:]) == ["Reception", "Canteen"]
    assert [zone[:2] for zone in fixes[-1].zones] == [("1", "Canteen")]
    assert fixes[-1].rooms[0][:2] == ("1", "Canteen")


def test_rooms_alone_give_rooms_and_floors_alone(rooms_model, radio, at, rng):
    scans = record(radio, [[at(2, 12)] * 5 + [at(2, 12, "2")] * 5], rng)
    for mode in ("single", "track", "smooth"):
        fixes = Locator(rooms_model, radio.building.site).locate(scans, mode)
        assert changes(fix[2:4] for fix in fixes) == [("1", "Stairs"), ("2", "Stairs")]
        assert {(fix.x, fix.y, fix.radius95, fix.speed) for fix in fixes} == {(None,) * 4}


def test_a_track_passes_through_a_room_that_has_no_coordinates(survey, radio, at, rng):
    xy = np.where((survey.room == "Kitchen")[:, None], np.nan, survey.xy)
    path = [at(5, 3)] * 4 + [at(29, 2)] * 6 + [at(5, 3)] * 4
    for mode in ("track", "smooth"):
        fixes = Locator(fit(replace(survey, xy=xy), "knn:k=5")).locate(
            record(radio, [path], rng), mode
        )
        assert changes(fix.room for fix in fixes) == ["Reception", "Kitchen", "Reception"]
        assert changes(fix.x is None for fix in fixes) == [False, True, False]


def test_a_drawn_room_overrides_survey_labels(model, radio, at, rng):
    rooms = [area("Cafe", 10, 0, 24, 7), area("Booth", 19, 0, 24, 7), area("Lab", 0, 0, 1, 1)]
    scans = radio.scans([at(14, 3), at(22, 3), at(21, 13), at(5, 3), at(12, 3, "2")], rng)
    fixes = Locator(model, site(rooms=rooms)).locate(scans)
    assert [fix.room for fix in fixes] == ["Cafe", "Booth", None, "Reception", "Open office"]


def test_zones_overlap_and_hold_at_their_edge(model, radio, at, rng):
    zones = [area("West", -1, -1, 16, 17), area("South", -1, -1, 33, 7)]
    path = [at(5, 3)] * 5 + [at(16, 3)] * 100 + [at(28, 3)] * 5 + [at(28, 3, "2")] * 5
    fixes = Locator(model, site(zones=zones)).locate(record(radio, [path], rng), "track")
    assert names(fixes[0]) == {"Reception", "West", "South"}
    assert changes("West" in names(fix) for fix in fixes) == [True, False]
    assert changes("South" in names(fix) for fix in fixes) == [True, False]
    assert all(name not in {"West", "South"} for fix in fixes for _, name, _ in fix.rooms)


def test_a_resting_device_follows_a_change_of_site(model, radio, at, rng):
    scans = [radio.scan(at(5, 3), rng) for _ in range(40)]
    drawn = Locator(model, site(zones=[area("Desk", -1, -1, 10, 7)]))
    _, track = follow(Locator(model), scans)
    fixes, track = follow(drawn, scans, track=track)
    assert names(fixes[-1]) == {"Reception", "Desk"}
    assert names(follow(Locator(model), scans[:1], track=track)[0][0]) == {"Reception"}


def test_a_survey_with_no_floors_uses_the_first_drawn(survey, radio, at, rng):
    ground = survey.take(survey.floor == "1")
    model = fit(replace(ground, floor=np.full(len(ground), "", object)), "knn:k=5")
    locator = Locator(model, site(zones=[area("West", -1, -1, 16, 17)]))
    (fix,) = locator.locate(radio.scans([at(5, 3)], rng))
    assert (fix.floor, fix.floors) == (None, ())
    assert [zone[:2] for zone in fix.zones] == [(None, "Reception"), ("1", "West")]


def test_a_track_fits_its_limit_whatever_the_names(model, radio, at, rng):
    zones = [area(chr(0x1F600 + n) * MAX_NAME_LENGTH, -1, -1, 12, 9) for n in range(12)]
    locator = Locator(model, site(zones=zones), "average:window=50")
    fixes, track = follow(locator, [radio.scan(at(5, 3), rng) for _ in range(6)])
    assert len(track) <= MAX_TRACK_BYTES
    assert {fix.room for fix in fixes} == {"Reception"}


@pytest.mark.parametrize("mode", ["track", "smooth"])
def test_tracks_use_doors(model, radio, rng, mode):
    scans = walks(radio, rng, devices=10, length=80)
    free, walled = (Locator(model, s).locate(scans, mode) for s in (None, radio.building.site))
    assert through_walls(walled, scans) < through_walls(free, scans) / 3
    assert errors(walled, scans).mean() < 1.1 * errors(free, scans).mean()


def test_a_wall_holds_a_wobble_but_not_a_real_move(model, radio, at, rng):
    scans = record(radio, [[at(17, 3)] * 60 + [at(23, 3)] * 6], rng)
    x = points(Locator(model).locate(scans, "track"))[:, 0]
    middle = float(np.median(x[:60]))
    wall = LineString(coordinates=[(middle, -50), (middle, 50)])
    east = points(Locator(model, site(walls=[wall])).locate(scans, "track"))[:, 0] > middle
    assert len(changes(x > middle)) > 3 >= len(changes(east))
    assert east[-1]


@pytest.mark.parametrize("mode", ["single", "track", "smooth"])
def test_every_fix_is_on_walkable_ground(model, radio, at, rng, mode):
    scans = record(radio, [[at(x, 3 + x / 3) for x in range(1, 31)]], rng)
    fixes = Locator(model, site(walkable=[box(0, 7, 20, 9), box(20, 7, 32, 9)])).locate(scans, mode)
    assert shapely.contains_xy(shapely.box(0, 7, 32, 9), *points(fixes).T).all()
    assert np.abs(points(fixes) - scans.xy)[:, 0].mean() < 2


@pytest.mark.parametrize("mode", ["single", "track"])
def test_a_fix_moved_far_to_walkable_ground_keeps_a_true_radius(model, radio, at, rng, mode):
    scans = record(radio, [[at(28, 3)] * 5], rng)
    fixes = Locator(model, site(walkable=[box(0, 0, 10, 9)])).locate(scans, mode)
    assert (errors(fixes, scans) < [fix.radius95 for fix in fixes]).all()


def test_smoothed_rooms_are_not_late(rooms_model, radio, rng):
    scans = walks(radio, rng, devices=6, length=100)
    locator = Locator(rooms_model)
    single, smoothed = (
        ([fix.room for fix in locator.locate(scans, mode)] == scans.room).mean()
        for mode in ("single", "smooth")
    )
    assert smoothed > max(0.9, single - 0.02)  # single scans are never late


def test_crossed_and_flat_outlines_do_no_harm(model, radio, at, rng):
    bow = Polygon(coordinates=[[(-1, -9), (20, 16), (20, -9), (-1, 16), (-1, -9)]])
    flat = Polygon(coordinates=[[(0, 0), (1, 1), (2, 2), (0, 0)]])
    rooms = [Area(name="Bow", geometry=bow), Area(name="Flat", geometry=flat)]
    for walkable in ([bow, flat], [flat]):
        locator = Locator(model, site(rooms=rooms, walkable=walkable))
        assert follow(locator, [radio.scan(at(3, 3), rng) for _ in range(3)])[0][-1].room == "Bow"
