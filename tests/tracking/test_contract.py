"""What every tracker in the table must do."""

from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.core.fixes import Fix
from radiofix_estimator.tracking import make_tracker, track_places
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.tracking.trackers import TRACKERS
from radiofix_estimator.tracking.trackers.base import Measurement
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.limits import MAX_TRACK_BYTES
from tests.support.tracks import errors, follow, points, record, walks


@pytest.fixture(params=[*TRACKERS, "average:window=50"])
def locator(request, model, radio):
    return Locator(model, radio.building.site, request.param)


def measurement(rng, gap):
    point, variance = rng.normal(0, 1, (5, 2)) @ [1, 1j], rng.uniform(1, 4, 5)
    return Measurement(point, variance, np.full(5, gap), np.zeros(5))


@pytest.mark.parametrize("name", TRACKERS)
def test_a_new_device_starts_at_its_measurement_predicted_or_not(name, rng):
    tracker, measured = make_tracker(name), measurement(rng, 3.0)
    new = np.zeros(5, tracker.layout)
    states, estimate = tracker.update(new, measured)
    np.testing.assert_allclose(estimate.point, measured.point)
    assert (estimate.kalman_gain == 1).all()
    assert (
        tracker.update(tracker.predict(new, measured.gap), measured)[0].tobytes()
        == states.tobytes()
    )


@pytest.mark.parametrize("name", TRACKERS)
def test_predict_and_update_return_states_and_leave_their_input_alone(name, rng):
    tracker = make_tracker(name)
    states = np.zeros(5, tracker.layout)
    for gap in (0.0, 1.0, 2.0, 5.0):
        measured = measurement(rng, gap)
        states.flags.writeable = False
        predicted = tracker.predict(states, measured.gap)
        predicted.flags.writeable = False
        states, estimate = tracker.update(predicted, measured)
        assert predicted.dtype == states.dtype == tracker.layout
        assert predicted.shape == states.shape == (5,)
    assert ((estimate.kalman_gain > 0) & (estimate.kalman_gain < 1)).all()


@pytest.mark.parametrize("name", TRACKERS)
def test_a_longer_prediction_never_trusts_the_old_state_more(name, rng):
    tracker = make_tracker(name)
    states = np.zeros(5, tracker.layout)
    for _ in range(4):
        states, _ = tracker.step(states, measurement(rng, 1.0))
    measured = measurement(rng, 1.0)
    soon, late = (
        tracker.update(tracker.predict(states, np.full(5, gap)), measured)[1]
        for gap in (1.0, 600.0)
    )
    assert (late.kalman_gain >= soon.kalman_gain).all()


def test_a_track_starts_at_its_single_scan_fix(locator, radio, rng):
    scans = walks(radio, rng, devices=6, length=1)
    fixes = locator.locate(scans, "track")
    assert fixes == locator.locate(scans)
    assert all(fix[:5] == fix.scan and fix.speed is None for fix in fixes)


def test_live_steps_of_one_device_equal_a_recorded_batch_of_many(locator, radio, rng):
    scans = walks(radio, rng, devices=5, length=25)
    live, track = follow(locator, [scans.readings(row) for row in range(50, 75)])
    assert live == locator.locate(scans, "track")[50:75]
    assert len(track) <= MAX_TRACK_BYTES


def test_no_later_scan_is_used(locator, radio, rng):
    scans = walks(radio, rng, devices=1, length=20)
    assert locator.locate(scans.take(slice(12)), "track") == locator.locate(scans, "track")[:12]


def test_rows_may_come_in_any_order(locator, radio, rng):
    scans = walks(radio, rng, devices=3, length=10)
    order = rng.permutation(len(scans))
    for mode in ("track", "smooth"):
        fixes = locator.locate(scans, mode)
        assert locator.locate(scans.take(order), mode) == [fixes[row] for row in order]


def test_a_still_device_settles_inside_its_radius(locator, radio, rng):
    scans = record(radio, [[spot] for spot in radio.building.grid(7.0, 3.0)], rng, repeats=30)
    single, tracked = locator.locate(scans), locator.locate(scans, "track")

    def jitter(fixes):
        return np.linalg.norm(np.diff(points(fixes).reshape(-1, 30, 2)[:, 15:], axis=1), axis=2)

    assert jitter(tracked).mean() < jitter(single).mean() / 4
    assert errors(tracked, scans).mean() < errors(single, scans).mean()
    assert (errors(tracked, scans) <= [fix.radius95 for fix in tracked]).mean() > 0.9


def test_repeats_of_a_cached_scan_do_not_shrink_the_radius(locator, radio, at, rng):
    scans = [radio.scan(at(5, 3), rng) for _ in range(3)]
    fixes, _ = follow(locator, scans + scans[-1:] * 20)
    assert (np.diff([fix.radius95 for fix in fixes[2:]]) >= 0).all()
    assert fixes[-1].radius95 < 2 * fixes[-1].scan.radius95


@pytest.mark.parametrize("gap", [0.0, -5.0, 0.3, 1e9])
def test_any_gap_gives_finite_numbers(locator, radio, at, rng, gap):
    fixes, _ = follow(locator, [radio.scan(at(5 + x, 3), rng) for x in range(4)], gap)
    assert np.isfinite([(fix.x, fix.y, fix.radius95, fix.speed) for fix in fixes[1:]]).all()


def test_a_scan_with_no_fix_only_passes_time(locator, radio, at, rng):
    first, second = radio.scan(at(5, 3), rng), radio.scan(at(7, 4), rng)
    fixes, _ = follow(locator, [{}, first, {"stranger": -50.0}, second], gap=3.0)
    assert fixes[0] == Fix()
    assert fixes[2] == Fix(outside=True)
    assert fixes[3] == follow(locator, [first, second], gap=6.0)[0][1]


def test_an_unreadable_track_starts_afresh(locator, radio, at, rng):
    _, track = follow(locator, [radio.scan(at(5, 3), rng)])
    damaged = [None, b"", b"junk", track[:-1], b"\x7f" + track[1:], track[:40] + b"?" + track[41:]]
    fixes, _ = locator.step([radio.scan(at(7, 4), rng)] * 6, [2.0] * 6, damaged)
    assert fixes == [fixes[0]] * 6
    assert track_places(b"junk") == []


def test_another_tracker_can_take_over(locator, model, radio, at, rng):
    _, track = follow(Locator(model, tracker="average:window=7"), [radio.scan(at(5, 3), rng)])
    (fix,), _ = locator.step([radio.scan(at(7, 4), rng)], [2.0], [track])
    assert fix[:2] == pytest.approx(fix.scan[:2], abs=0.002)


def test_an_empty_batch(locator, survey):
    assert locator.step([], [], []) == ([], [])
    assert locator.locate(survey.take(slice(0)), "smooth") == []


@pytest.mark.parametrize(("tracker", "window"), [("mean", 12), ("Average: window=4", 4)])
def test_means_are_those_of_the_single_scans(model, radio, rng, tracker, window):
    scans = walks(radio, rng, devices=1, length=12)
    single = points(Locator(model).locate(scans))
    expected = [single[max(0, end - window) : end].mean(axis=0) for end in range(1, 13)]
    tracked = Locator(model, tracker=tracker).locate(scans, "track")
    np.testing.assert_allclose(points(tracked), expected, atol=0.002)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kalman", "one of bayes, mean, average"),
        ("mean:window=3", "takes no settings"),
        ("average:size=3", "takes window=NUMBER"),
        ("average:window=2.5", "takes window=NUMBER"),
        ("average:window=0", "from 1 to 50"),
        ("average:window=51", "from 1 to 50"),
    ],
)
def test_a_bad_name_or_setting_is_refused(text, cause):
    with pytest.raises(RadiofixError, match=cause):
        make_tracker(text)


def test_rows_with_no_time_or_no_device_stand_alone(model, radio, rng):
    scans, locator = walks(radio, rng, devices=1, length=6), Locator(model)
    nameless = replace(scans, device=np.full(6, "", object))
    assert locator.locate(nameless, "track") == locator.locate(scans, "track")
    scans.time[2], scans.device[4] = np.nan, ""
    alone = [fix.speed is None for fix in locator.locate(scans, "track")]
    assert alone == [True, False, True, False, True, False]
