"""The default tracker on simulated walks."""

from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.tracking import default_parameters, smooth_history, track_places
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.trackers.base import Measurement
from radiofix_estimator.tracking.trackers.imm import ImmTracker
from radiofix_estimator.tracking.trackers.kalman import Gaussian, Motion
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.site import Site
from tests.support.tracks import errors, follow, points, record, walks


@pytest.fixture
def locator(model):
    return Locator(model)


def test_one_step_of_the_kalman_filter_equals_many_short_ones():
    mean, spread = np.array([1 + 2j, 0.5 - 1j]), np.array([[3.0, 0.4], [0.4, 0.8]])
    state = Gaussian(mean, spread)
    tick, pace, persistence = 1e-4, 0.7, 10.0
    move = np.array([[1, tick], [0, 1 - tick / persistence]])
    for _ in range(20_000):
        mean = move @ mean
        spread = move @ spread @ move.T + np.diag([0, 2 * pace**2 / persistence * tick])
    observe = np.array([1, -1.5])
    gain = spread @ observe / (observe @ spread @ observe + 2.0)
    mean += gain * (4 - 1j - observe @ mean)
    spread -= np.outer(gain, observe @ spread)

    after, *_ = state.predict(Motion.over(2.0, pace, persistence)).update(4 - 1j, 2.0, 1.5)
    np.testing.assert_allclose(after.mean, mean, rtol=1e-3)
    np.testing.assert_allclose(after.covariance, spread, rtol=1e-3)


@pytest.mark.parametrize(("gap", "at_most"), [(0.3, 0.98), (1.0, 1.0), (5.0, 1.03), (120.0, 1.03)])
def test_tracks_beat_single_scans_and_smoothing_beats_both(locator, radio, rng, gap, at_most):
    scans = walks(radio, rng, devices=12, length=80, gap=gap)
    fixes = {mode: locator.locate(scans, mode) for mode in ("single", "track", "smooth")}
    single, tracked, smoothed = (errors(each, scans) for each in fixes.values())
    assert tracked.mean() < at_most * single.mean()
    assert smoothed.mean() < max(at_most, 1) * tracked.mean()
    for mode, error in (("track", tracked), ("smooth", smoothed)):
        assert (error <= [fix.radius95 for fix in fixes[mode]]).mean() > 0.9


@pytest.mark.parametrize("mode", ["track", "smooth"])
def test_speed_and_heading(locator, radio, at, rng, mode):
    east = [at(x, 8) for x in np.arange(3, 30, 1.2)]
    fixes = locator.locate(record(radio, [east, east[::-1], [at(5, 3)] * 23], rng, 1.0), mode)
    for part, heading in ((fixes[8:20], 90), (fixes[31:43], 270)):
        assert np.median([fix.speed for fix in part]) == pytest.approx(1.2, abs=0.4)
        assert np.median([fix.heading for fix in part]) == pytest.approx(heading, abs=20)
    assert fixes[-1].speed < 0.1
    assert fixes[-1].heading is None


def test_a_noisy_device_at_rest_is_not_taken_for_a_walker(rng):
    noise = rng.normal(0, 1, (200, 40, 2)) @ [1, 1j]  # all of each scan's variance
    tracker, ones = ImmTracker(Parameters()), np.ones(40)
    states, found = np.zeros(40, tracker.layout), []
    for point in noise:
        states, estimate = tracker.step(states, Measurement(point, ones, 2 * ones, 0 * ones))
        found.append(estimate.point)
    assert np.abs(found[100:]).mean() < 0.2 * np.abs(noise).mean()


def test_one_outlier_is_ignored_and_two_restart_the_track(locator, radio, at, rng):
    here, there = at(5, 3), at(28, 13)
    scans = record(radio, [[here] * 20 + [there] + [here] * 5 + [there] * 2], rng)
    fixes = locator.locate(scans, "track")
    assert np.linalg.norm(points(fixes[20:22]) - points(fixes[19:20]), axis=1).max() < 1
    assert fixes[20].room == here.room
    assert errors(fixes, scans)[20] < 1.05 * fixes[20].radius95
    assert fixes[-1][:2] == fixes[-1].scan[:2]
    assert fixes[-1].room == there.room


def test_a_cached_scan_from_a_new_place_is_followed(locator, radio, at, rng):
    old, new = radio.scan(at(5, 3), rng), radio.scan(at(10, 4), rng)
    fixes, _ = follow(locator, [old] * 30 + [new] * 15)
    assert fixes[29][:2] == pytest.approx(fixes[0][:2], abs=0.002)
    assert fixes[-1][:2] == pytest.approx(fixes[-1].scan[:2], abs=0.5)


def test_a_floor_changes_for_two_scans_but_not_for_one(locator, radio, at, rng):
    below, above = at(2, 12), at(2, 12, "2")
    scans = record(radio, [[below] * 40 + [above] + [below] * 5 + [above] * 3], rng, gap=1.0)
    floors = [fix.floor for fix in locator.locate(scans, "track")]
    assert floors[:46] == ["1"] * 46
    assert floors[47:] == ["2"] * 2


def test_a_track_outlives_its_model(locator, survey, radio, at, rng):
    before, track = follow(locator, [radio.scan(at(5, 3), rng) for _ in range(20)])
    other = Locator(fit(survey.take(survey.floor == "1"), "knn:k=5"))
    (after,), _ = follow(other, [radio.scan(at(5, 3), rng)], track=track)
    assert after[:2] == pytest.approx(before[-1][:2], abs=0.4)
    assert after.room == before[-1].room


def test_coordinates_in_the_millions_lose_nothing(survey, radio, rng):
    scans, shift = walks(radio, rng, devices=1, length=20), np.array([-7e3, 4.86e6])
    near, far = (Locator(fit(replace(survey, xy=survey.xy + by), "knn:k=5")) for by in (0, shift))
    np.testing.assert_allclose(
        points(far.locate(scans, "track")) - shift, points(near.locate(scans, "track")), atol=0.02
    )


def test_a_stored_track_gives_places_for_a_heat_map(locator, radio, at, rng):
    fixes, track = follow(locator, [radio.scan(at(20, 12, "2"), rng) for _ in range(5)])
    x, y, floors, weight = zip(*track_places(track), strict=True)
    assert set(floors) == {"2"}
    assert sum(weight) == pytest.approx(1, abs=0.05)
    assert np.average([x, y], axis=1, weights=weight) == pytest.approx(fixes[-1][:2], abs=1.5)


@pytest.mark.parametrize("drawn", [False, True])
def test_stored_fixes_are_smoothed_as_scans_are(model, radio, rng, drawn):
    site = radio.building.site if drawn else Site()
    scans = walks(radio, rng, devices=3, length=150, gap=1.0)
    smoothed = Locator(model, site).locate(scans, "smooth")
    stored = [fix.scan._replace(floor=fix.floor) for fix in smoothed]
    played = smooth_history(stored, np.ones(len(scans)), scans.time == 0, model.tracking, site)
    apart = np.linalg.norm(points(played) - points(smoothed), axis=1)
    assert apart.mean() < 0.15
    assert apart.max() < 1.5


def test_prediction_widens_every_mode_and_moves_a_walker_on():
    tracker, one = ImmTracker(Parameters()), np.ones(1)
    states = np.zeros(1, tracker.layout)
    for x in np.arange(0, 24, 1.2):
        states, _ = tracker.step(states, Measurement(x * one + 0j, one, one, 0 * one))
    predicted = tracker.predict(states, 2 * one)
    assert (predicted["xx"] > states["xx"]).all()
    assert 1 < (predicted["point"] - states["point"])[0, 2].real < 2.4
    assert predicted["probability"].sum() == pytest.approx(1)


def test_a_survey_of_walks_teaches_how_far_cached_scans_trail(model, radio, rng):
    def cached(scans):
        levels = scans.dense()
        for row in np.flatnonzero(scans.time > 0):
            kept = rng.random(levels.shape[1]) < 0.6
            levels[row, kept] = levels[row - 1, kept]
        labels = {name: getattr(scans, name) for name in ("xy", "floor", "time", "device")}
        return scans.from_dense(levels, scans.transmitters, **labels)

    east = [radio.building.position(x, 8, "1") for x in np.arange(1, 31, 1.2)]
    survey, test = (cached(record(radio, [east, east[::-1]] * 10, rng, 1.0)) for _ in range(2))
    taught = fit(survey, "kernel:sigma=8")
    assert model.tracking == default_parameters()
    assert taught.tracking.keys() == default_parameters().keys()
    assert taught.tracking["delay"] + taught.tracking["lag"] > default_parameters()["lag"]
    learnt, untaught = (
        errors(Locator(each).locate(test, "track"), test).mean()
        for each in (taught, replace(taught, tracking={}))
    )
    assert learnt < 0.9 * untaught
