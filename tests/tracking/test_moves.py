"""Tracks of devices that say how far they have moved."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.rooms import through_walls
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.surveys import read_scans
from radiofix_estimator.tracking import track_places
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.tracking.moves.compass import Compass, learn_compass
from radiofix_estimator.tracking.moves.parameters import MAX_UNFIXED, MAX_UNTOLD
from radiofix_estimator.tracking.track import decode
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.earth import Earth
from radiofix_schemas.limits import MAX_MOVE, MAX_TRACK_BYTES
from radiofix_schemas.site import Floor, Site
from tests.support.tracks import counting_steps, errors, points, record, throttled, walks
from tests.tracking.test_site import area, box, changes, names

QUARTER_TURN = np.array([[0, 1], [-1, 0]])


@pytest.fixture(scope="module")
def locator(model, radio):
    return Locator(model, radio.building.site)


@pytest.fixture(scope="module")
def walking(radio):
    rng = np.random.default_rng(1)
    return counting_steps(walks(radio, rng, devices=12, length=60), rng)


@pytest.fixture(scope="module")
def plain_error(locator, walking):
    return error(locator, replace(walking, moves=None))


def error(locator, scans, mode="track"):
    return errors(locator.locate(scans, mode), scans).mean()


def live(locator, rows, track=None):
    """The fix of each gap, RSSI and move, as a worker takes them, and the last track."""
    fixes = []
    for gap, rssi, move in rows:
        alone = locator.locate_alone(Scans.from_readings([rssi]).with_moves([move]), (), None)
        ((fix, track),) = locator.track(alone, [0], [gap], [track])
        fixes.append(fix)
    return fixes, track


@pytest.fixture
def settled(radio, at, rng):
    return lambda x, y, floor="1": [(2, radio.scan(at(x, y, floor), rng), (0, 0)) for _ in range(8)]


def test_moves_lower_the_error_and_smoothing_lowers_it_again(locator, walking, plain_error):
    fixes = locator.locate(walking, "track")
    tracked = errors(fixes, walking)
    assert error(locator, walking, "smooth") < 0.9 * tracked.mean() < 0.9 * 0.7 * plain_error
    assert (tracked <= [fix.radius95 for fix in fixes]).mean() > 0.92


def test_the_drawing_takes_part_in_the_estimate(locator, model, walking):
    sparse = throttled(walking, 5)
    drawn, bare = (each.locate(sparse, "track") for each in (locator, Locator(model)))
    assert errors(drawn, sparse).mean() < errors(bare, sparse).mean()
    assert through_walls(drawn, sparse) < through_walls(bare, sparse) / 2


def test_a_device_is_followed_between_its_scans(locator, walking):
    sparse = throttled(walking)
    last_scan = points(locator.locate(walking))[::15].repeat(15, axis=0)
    standing = np.linalg.norm(last_scan - walking.xy, axis=1).mean()
    assert error(locator, sparse, "smooth") < error(locator, sparse) < standing / 3


@pytest.mark.parametrize("wrong", [QUARTER_TURN, -np.eye(2), 0.7 * np.eye(2), 1.4 * np.eye(2)])
def test_a_turned_compass_or_another_stride_is_learnt(locator, walking, plain_error, wrong):
    assert error(locator, replace(walking, moves=walking.moves @ wrong)) < 0.85 * plain_error


@pytest.mark.parametrize("junk", [np.zeros_like, np.random.default_rng(0).permutation])
def test_moves_that_say_nothing_lose_no_device(locator, walking, plain_error, junk):
    fixes = locator.locate(replace(walking, moves=junk(walking.moves)), "track")
    assert errors(fixes, walking).mean() < 1.25 * plain_error
    assert (errors(fixes, walking) <= [fix.radius95 for fix in fixes]).mean() > 0.92


def test_a_device_that_reports_no_movement_is_steadier_and_no_further_off(locator, radio, rng):
    still = record(radio, [[spot] for spot in radio.building.grid(7.0, 3.0)], rng, repeats=150)
    plain, told = (locator.locate(each, "track") for each in (still, counting_steps(still, rng)))

    def wander(fixes):
        return np.linalg.norm(np.diff(points(fixes).reshape(-1, 150, 2)[:, 75:], axis=1), axis=2)

    assert wander(told).mean() < 0.7 * wander(plain).mean()
    assert errors(told, still).mean() < 1.05 * errors(plain, still).mean()


def test_live_steps_of_one_device_equal_a_recorded_batch_of_many(locator, walking):
    sparse = throttled(walking, 3)
    moves = sparse.moves.copy()
    moves[120:] = np.nan  # the batch has devices with no moves too
    sparse = replace(sparse, moves=moves)
    rows = [(2.0, sparse.readings(row), sparse.move(row)) for row in range(60, 120)]
    fixes, track = live(locator, rows)
    recorded = locator.locate(sparse, "track")
    np.testing.assert_allclose(points(fixes), points(recorded[60:120]), atol=0.002)
    assert [fix.room for fix in fixes] == [fix.room for fix in recorded[60:120]]
    assert recorded[120:] == locator.locate(replace(sparse, moves=None), "track")[120:]
    assert len(track) <= MAX_TRACK_BYTES
    assert sum(weight for *_, weight in track_places(track)) == pytest.approx(1, abs=0.01)


def test_single_scans_and_other_trackers_take_no_moves(locator, model, walking):
    without = replace(walking, moves=None)
    assert locator.locate(walking) == locator.locate(without)
    other = Locator(model, tracker="mean")
    assert other.locate(walking, "track") == other.locate(without, "track")


def test_a_move_alone_changes_room_and_zone_and_keeps_the_floor(model, radio, settled):
    floors = [
        floor.model_copy(update={"zones": [area("East", 20, 0, 32, 16)]})
        for floor in radio.building.site.floors
    ]
    rows = [*settled(12, 8, "2"), *[(1, {}, (1, 0))] * 16]
    fixes, _ = live(Locator(model, Site(floors=floors)), rows)
    assert fixes[-1].x - fixes[7].x == pytest.approx(16, abs=2)
    assert (fixes[-1].speed, fixes[-1].heading) == pytest.approx((1, 90), rel=0.2)
    assert {fix.floor for fix in fixes} == {"2"}
    assert changes("East" in names(fix) for fix in fixes) == [False, True]
    assert fixes[-1].radius95 > fixes[7].radius95


def test_a_scan_from_another_floor_or_far_away_is_believed(locator, settled):
    fixes, _ = live(locator, settled(4, 3) + settled(28, 13, "2"))
    assert fixes[-1].floor == "2"
    assert math.dist(fixes[-1][:2], (28, 13)) < fixes[-1].radius95 < 6


def test_moves_alone_place_a_device_only_after_a_scan_and_for_a_while(locator, settled):
    waiting = [(MAX_UNFIXED / 4, {}, (0, 0))] * 5
    fixes, _ = live(locator, [(0, {}, (1, 0)), *settled(4, 3), *waiting, *settled(20, 3)])
    assert changes(fix.x is not None for fix in fixes) == [False, True, False, True]
    assert fixes[13].x is None
    assert math.dist(fixes[-1][:2], (20, 3)) < 3


def test_a_device_whose_moves_cease_goes_back_to_the_other_filter(locator, radio, at, rng, settled):
    _, track = live(locator, settled(4, 3))
    rows = [(MAX_UNTOLD / 10, radio.scan(at(4 + step, 3), rng), None) for step in range(14)]
    assert decode(live(locator, rows[:5], track)[1]).belief.tracker == "moves"
    fixes, track = live(locator, rows, track)
    assert decode(track).belief.tracker == "bayes"
    assert max(math.dist(fix[:2], (4 + step, 3)) for step, fix in enumerate(fixes)) < 4


def test_an_absurd_move_moves_no_track(locator, settled):
    fixes, _ = live(locator, [*settled(4, 3), (1, {}, (1000, 0)), (1, {}, (0, 0))])
    assert fixes[8][:4] == fixes[7][:4]
    assert math.dist(fixes[9][:2], fixes[7][:2]) < 0.1


def test_a_files_absurd_moves_are_counted(tmp_path):
    path, told = tmp_path / "walk.csv", []
    path.write_text("time,dx,dy,a,b\n0,0,0,-50,-60\n1,1000,0,-51,-61\n2,1,0,,\n")
    read_scans(path, log=told.append)
    assert "Moves over 50 m/s, which a track leaves out: 1" in told[0]


def test_a_model_of_rooms_alone_keeps_its_room_through_moves(rooms_model, settled):
    fixes, _ = live(Locator(rooms_model), [*settled(4, 3), *[(1, {}, (1, 0))] * 20])
    assert {(fix.x, fix.room) for fix in fixes[3:]} == {(None, "Reception")}


def test_a_wrong_drawing_traps_nobody(model, walking, plain_error):
    wrong = Site(floors=[Floor(name=name, walkable=[box(0, 0, 32, 9)]) for name in "12"])
    inside = walking.xy[:, 1] < 8
    fixes = Locator(model, wrong).locate(walking, "track")
    assert errors(fixes, walking)[inside].mean() < plain_error


@pytest.mark.parametrize("bearing", [0, 30, 200])
def test_north_comes_from_the_sites_place_on_earth(model, settled, bearing):
    earth = Earth(lat=0, lon=0, bearing=bearing)
    fixes, _ = live(Locator(model, Site(earth=earth)), [*settled(16, 8), *[(1, {}, (0, 1))] * 5])
    start, end = (earth.lat_lon(fix.x, fix.y) for fix in (fixes[7], fixes[-1]))
    assert np.subtract(end, start) * 110_600 == pytest.approx((5, 0), abs=0.6)


def test_north_and_stride_come_from_the_surveys_walks_before_that(walking):
    learnt = fit(replace(walking, moves=2 * walking.moves @ QUARTER_TURN), "knn:k=5").tracking
    assert Compass.of(learnt, Earth(lat=0, lon=0)).factor == pytest.approx(-0.5j, abs=0.05)


def test_a_survey_whose_moves_are_few_or_disagree_teaches_no_north(rng):
    steps = np.exp(2j * np.pi * rng.random(200))
    assert learn_compass(steps, steps) == {"stride": 1, "turn": 0}
    assert learn_compass(np.append(steps, [900, np.nan]), np.append(steps, [1, 1]))["stride"] == 1
    assert learn_compass(steps[:20], steps[:20]) == learn_compass(steps[::-1], steps) == {}


_METRES = st.sampled_from([0, 1e-9, 1, -3, 45, MAX_MOVE, -MAX_MOVE])
_ROW = st.tuples(
    st.sampled_from([0, -5, 0.001, 1, 29, 100, 1e9]),
    st.sampled_from([None, "stranger", (4, 3, "1"), (28, 13, "2")]),
    st.none() | st.tuples(_METRES, _METRES),
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(_ROW, min_size=1, max_size=12))
def test_any_gaps_and_moves_give_finite_numbers(locator, radio, rows):
    rng = np.random.default_rng(0)

    def heard(where):
        if isinstance(where, tuple):
            return radio.scan(radio.building.position(*where), rng)
        return {where: -50.0} if where else {}

    rows = [(gap, heard(where), move) for gap, where, move in [(0, (9, 3, "1"), (0, 0)), *rows]]
    gaps, readings, moves = zip(*rows, strict=True)
    scans = Scans.from_readings(readings, time=np.cumsum(np.abs(gaps))).with_moves(moves)
    fixes, track = live(locator, rows)
    for fix in fixes + locator.locate(scans, "smooth"):
        assert fix.x is None or np.isfinite([fix.x, fix.y, fix.radius95, fix.speed or 0]).all()
    assert len(track) <= MAX_TRACK_BYTES
