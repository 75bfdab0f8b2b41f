"""Played-back tracks obey the site, and presence, as live ones do."""

import numpy as np
import pytest
import shapely

from radiofix_schemas.geometry import LineString, Polygon
from radiofix_schemas.site import Floor, Site
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.reports.playback import play_back, stored_playback
from radiofix_store import TrackPoint, open_store
from tests.support.stored import NOON
from tests.support.timeline import Timeline

WALL = Site(floors=[Floor(name="1", walls=[LineString(coordinates=[(0, -50), (0, 50)])])])


@pytest.fixture
def site(tmp_path):
    with open_store(f"sqlite:///{tmp_path / 'store.db'}") as store:
        yield Timeline(store)


def stored(xs, floor="1", device="a", noise=1.0):
    """A point each second, whose single-scan fix is scattered about (x, 0)."""
    xy = np.random.default_rng(0).normal(0, noise, (len(xs), 2)) + np.outer(xs, [1, 0])
    return [
        TrackPoint(device, t, t, x, y, floor, "Lab", 4.0, x, y, floor, 4.0)
        for t, (x, y) in enumerate(xy.tolist())
    ]


def played(points, site, learnt=None, device="a"):
    steps = play_back(iter(points), lambda _: learnt or {}, site).tracks[device]
    return np.array([step[1:3] for step in steps])


def crossings(xy):
    return np.count_nonzero(np.diff(xy[:, 0] > 0))


@pytest.mark.parametrize("floor", ["1", None])
def test_every_step_is_on_walkable_ground(floor):
    corridor = shapely.box(0, 3, 40, 5)
    site = Site(floors=[Floor(name="1", walkable=[Polygon(**shapely.geometry.mapping(corridor))])])
    points = stored(np.arange(40), floor)
    assert not shapely.contains_xy(corridor, *played(points, Site()).T).any()
    assert shapely.contains_xy(corridor, *played(points, site).T).all()


def test_a_wall_stops_noise_but_not_a_real_move():
    points = stored([-3] * 5 + [*(0.3 * np.sin(np.arange(300) / 10))] + [6] * 20, noise=0.1)
    eager = {"rest": 0.1, "min_rest": 1.0, "max_rest": 1.0, "still_speed": 0.1}
    assert crossings(played(points, Site(), eager)) > 5
    walled = played(points, WALL, eager)
    assert crossings(walled) == 1
    assert walled[-1, 0] == pytest.approx(6, abs=0.5)


def test_a_wall_on_another_floor_changes_nothing():
    points = stored(np.arange(-10, 10), floor="2")
    assert (played(points, WALL) == played(points, Site())).all()


def test_one_device_is_not_held_back_by_where_another_ended():
    west, east = stored([-3] * 10), stored([3] * 10, device="b")
    assert (played(west + east, WALL, device="b") == played(east, WALL, device="b")).all()


def test_one_scan_on_another_floor_does_not_change_the_floor():
    points = stored([5] * 10)
    points[1] = points[1]._replace(scan_floor="2")
    steps = play_back(iter(points), lambda _: {}, Site()).tracks["a"]
    assert {step[3:5] for step in steps} == {("1", "Lab")}


def test_a_point_with_no_single_scan_fix_stays_as_it_was_published():
    points = stored([5] * 10)
    points[4] = TrackPoint("a", 4, 4, -9.0, 9.0, "1", "Hall", 2.0, None, None, None, None)
    steps = play_back(iter(points), lambda _: {}, WALL).tracks["a"]
    assert steps[4] == (4, -9.0, 9.0, "1", "Hall", 2.0, True)


def test_a_slow_scanner_stays_and_one_that_went_away_ends_at_its_last_scan(site):
    store = site.store
    for number in range(25):
        site.fix("Lab", x=number, y=0)
        last = site.now
        site.wait(150)
    site.wait(3_600)
    assert site.presence("cart") == "away"
    site.fix("Lab", x=0, y=0)
    found = stored_playback(store, ActiveModels(store), None, NOON, NOON + last + 1_800)
    ((_, room, in_use, _),) = found.rooms
    assert (room, in_use) == ("Lab", pytest.approx(last, abs=150))
    times, *_, follows = zip(*found.tracks["cart"], strict=True)
    assert all(follows[2:])
    assert times[-1] == pytest.approx(NOON + last)
    assert sum(square[-1] for square in found.dwell.squares) == pytest.approx(in_use, abs=150)
