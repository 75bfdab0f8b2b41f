"""Places are put in drawn rooms and zones exactly, whatever else is drawn."""

import tracemalloc

import numpy as np
import pytest
import shapely

from radiofix_estimator.core import Places
from radiofix_estimator.tracking import shapes
from radiofix_estimator.tracking.areas import AreaIndex
from radiofix_estimator.tracking.locator import Locator
from radiofix_schemas.geometry import Polygon
from radiofix_schemas.site import Area, Floor, Site


def area(name, *bounds):
    return Area(name=name, geometry=Polygon(**shapely.geometry.mapping(shapely.box(*bounds))))


def index(surveyed=(), **parts):
    return AreaIndex(surveyed, {"1": Floor(name="1", **parts)})


def places(xy, room=""):
    xy = np.asarray(xy, float)
    codes = np.zeros(xy.shape[:-1], int)
    return Places(xy, codes, codes, ("1",), (("1", room),))


def overlapping(count):
    corners = np.random.default_rng(0).uniform(0, 20, (count, 2))
    return [area(f"z{n}", x, y, x + 20, y + 20) for n, (x, y) in enumerate(corners)]


ROOMS = [area("West", 0, 0, 10, 16), area("East", 10, 0, 20, 16)]
HUGE = area("Campus", -1e4, -1e4, 1e4, 1e4)


@pytest.mark.parametrize(
    ("parts", "around"),
    [
        ({"rooms": ROOMS, "zones": [HUGE]}, ""),
        ({"rooms": [*ROOMS, HUGE]}, "Campus"),
        ({"rooms": [*ROOMS, area("Lodge", 2e4, 2e4, 2e4 + 5, 2e4 + 5)]}, ""),
    ],
)
def test_what_is_huge_or_far_off_changes_no_room(parts, around):
    found = index(**parts).room_names(places([(x, 5) for x in (-0.001, 0, 9.999, 10.001, 20, 21)]))
    assert found == [around, "West", "West", "East", "East", around]


def test_a_published_room_agrees_with_its_position_under_a_zone_of_20_km(model, radio, rng):
    site = Site(floors=[Floor(name="1", rooms=ROOMS, zones=[HUGE])])
    scans = radio.scans([radio.building.position(x, 3, "1") for x in range(3, 18)], rng)
    fixes = [fix for fix in Locator(model, site).locate(scans) if 0 < fix.x < 20 and fix.x != 10]
    assert {(fix.room, fix.x < 10) for fix in fixes} == {("West", True), ("East", False)}


def test_each_zone_gets_the_weight_inside_it_and_rooms_keep_theirs(monkeypatch, rng):
    monkeypatch.setattr(shapes, "_MAX_PAIRS", 4_000)  # so that the points come in several parts
    zones, xy = overlapping(100), rng.integers(0, 40, (5, 32, 2))
    weight = rng.dirichlet(np.ones(32), 5)
    plain = index(rooms=ROOMS).totals(places(xy), weight, 0)
    zoned = index(rooms=ROOMS, zones=zones).totals(places(xy), weight, 0)
    for rooms, found, points, weights in zip(plain, zoned, xy, weight, strict=True):
        inside = {z.name: shapely.intersects_xy(shapes.shape_of(z.geometry), points) for z in zones}
        by_zone = {("1", name): weights[held].sum() for name, held in inside.items() if held.any()}
        assert found == pytest.approx(rooms | by_zone)


def test_memory_is_in_step_with_overlapping_zones(rng):
    xy, weight = rng.uniform(0, 40, (16, 32, 2)), np.full((16, 32), 1 / 32)

    def peak(zones):
        tracemalloc.start()
        try:
            index(zones=zones).totals(places(xy), weight, 0.002)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    few, many = peak(overlapping(100)), peak(overlapping(400))
    assert many < 5 * few
    assert many < 20e6


def test_a_surveyed_room_gives_way_to_its_drawing_only_where_there_are_coordinates():
    areas = index([("1", "West")], rooms=ROOMS)
    assert areas.room_names(places([(50, 50), (np.nan, np.nan)], "West")) == ["", "West"]
    assert areas.room_names(places([(50, 50), (15, 5)], "Hall")) == ["Hall", "East"]
