"""The tracked room is steady, yet follows the evidence. All is simulated."""

from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest
import shapely

from radiofix_estimator.core.fixes import ScanFix
from radiofix_estimator.tracking.areas import AreaIndex
from radiofix_estimator.tracking.floors_and_rooms import filter_rooms, smooth_floors, smooth_rooms
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.tracking.output import OutputFilter
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.track import Belief, Output
from radiofix_estimator.tracking.walls import Walls
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.geometry import Polygon
from radiofix_schemas.site import Area, Floor, Site
from tests.support.house import heard_at, house
from tests.support.tracks import follow, walks

PARAMS = Parameters()
HALL, DEN = ("", "hall"), ("", "den")


def zones(count, name="zone"):
    boxes = [shapely.box(-1, -1, 33 - n % 20, 17) for n in range(count)]
    shapes = [Polygon(**shapely.geometry.mapping(box)) for box in boxes]
    areas = [Area(name=f"{name} {n}", geometry=shape) for n, shape in enumerate(shapes)]
    return Site(floors=[Floor(name="1", zones=areas)])


@pytest.mark.parametrize("method", ["auto", "kernel:sigma=12"])
def test_a_tag_that_rests_just_past_a_wall_is_followed_there(method):
    xy = np.repeat([(2.0, 5.0), (2.0, 3.3)], [60, 120], axis=0)
    scans = heard_at(xy, np.random.default_rng(0), noise=0.7, time=5.0 * np.arange(len(xy)))
    fixes = Locator(fit(house(seed=0), method, kind="heard")).locate(scans, "track")
    assert np.mean([fix.scan.room == "pantry" for fix in fixes[60:]]) > 0.95
    assert (
        np.median([fix.rooms[0][2] for fix in Locator(fit(house(0), method)).locate(scans)]) < 0.8
    )
    assert [room for room, _ in groupby(fix.room for fix in fixes)] == ["attic", "pantry"]
    assert fixes[60 + 25].room == "pantry"


def test_with_coordinates_a_small_lead_wins_if_it_lasts_and_not_otherwise():
    output = OutputFilter(AreaIndex([HALL, DEN], {}), Walls({}, PARAMS), PARAMS)

    def last_room(chances):
        last = Output(0.0, 0.0, 1.0, "", "hall", dwell=600.0)
        for den in chances:
            areas = dict(sorted({HALL: 1 - den, DEN: den}.items(), key=lambda pair: -pair[1]))
            belief = Belief(0.0, 0.0, 0.0, 0.0, noise=1.0, bias=1.0, floors={"": 1.0}, areas=areas)
            last = output.step(belief, last, ScanFix(), 2.0, 0.0)
        return last.room

    assert last_room([0.65] * 12) == "den"
    assert last_room([0.65, 0.65, 0.65, 0.45] * 50) == "hall"


@pytest.mark.parametrize("gap", [0.0, 0.1, 1.0, 30.0, 1e9])
def test_slight_evidence_adds_up_at_any_pace(gap):
    rooms = {HALL: 1.0}
    for _ in range(400):
        rooms = filter_rooms(rooms, {DEN: 0.6, HALL: 0.4}, gap, 3, PARAMS)
    assert next(iter(rooms)) == DEN


def test_a_few_scans_that_hear_one_receiver_move_no_track_and_as_many_full_ones_do():
    def after(heard):
        rooms = {HALL: 1.0}
        for _ in range(4):
            rooms = filter_rooms(rooms, {DEN: 0.95, HALL: 0.05}, 1.0, heard, PARAMS)
        return next(iter(rooms))

    assert (after(1), after(10)) == (HALL, DEN)


@pytest.mark.parametrize("mode", ["track", "smooth"])
def test_a_zone_changes_no_room(model, radio, rng, mode):
    scans = walks(radio, rng, devices=6, length=60)
    plain, zoned = (Locator(model, site).locate(scans, mode) for site in (None, zones(5)))
    assert [fix.room for fix in zoned] == [fix.room for fix in plain]
    assert [fix.rooms[0][2] for fix in zoned] == pytest.approx(
        [fix.rooms[0][2] for fix in plain], abs=0.02
    )


def test_more_zones_than_a_track_can_store_change_no_room(model, radio, at, rng):
    scans = [radio.scan(at(x, 3), rng) for x in np.linspace(6, 13, 30)]
    plain, zoned = (follow(Locator(model, site), scans)[0] for site in (None, zones(80, "z" * 40)))
    assert [fix.rooms[0][2] for fix in zoned] == pytest.approx(
        [fix.rooms[0][2] for fix in plain], abs=0.02
    )


@pytest.mark.parametrize("count", [2, 5])
def test_floors_are_smoothed_with_the_chain_that_filtered_them(count):
    params = replace(PARAMS, negligible=0.0)
    now, seen = np.random.default_rng(0).dirichlet(np.ones(count), 2)
    change = 1 - np.exp(-10 / params.floor_time)
    joint = now[:, None] * ((1 - change) * np.eye(count) + change / count) * seen
    joint /= joint.sum()
    now, later, exact = (dict(enumerate(p)) for p in (now, joint.sum(axis=0), joint.sum(axis=1)))
    found = smooth_floors(Belief(floors=now), Belief(floors=later), 10.0, count, params)
    assert found == pytest.approx(exact)


def test_rooms_are_smoothed_with_the_chain_that_filtered_them():
    now, seen, gap = {HALL: 0.7, DEN: 0.3}, {HALL: 0.1, DEN: 0.9}, 20.0
    exact = dict.fromkeys(now, 0.0)
    for first, second in product(now, seen):
        exact[first] += now[first] * ((first == second) + gap / PARAMS.room_stay) * seen[second]
    found = smooth_rooms(now, filter_rooms(now, seen, gap, 6, PARAMS), gap, PARAMS)
    assert found[HALL] == pytest.approx(exact[HALL] / sum(exact.values()))
