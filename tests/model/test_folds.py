from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.core.folds import folds, groups
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.model.calibration import Radius


def along(xs, **labels):
    return Scans.from_readings([{"a": -60}] * len(xs), xy=[(x, 0) for x in xs], **labels)


def test_each_scan_is_tested_once_and_never_beside_its_own_place(survey):
    splits = folds(survey)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(survey)))
    places = np.array([f"{floor} {xy}" for floor, xy in zip(survey.floor, survey.xy, strict=True)])
    assert not any(set(places[learn]) & set(places[test]) for learn, test in splits)


def test_the_seed_decides_the_folds(survey):
    first, again, other = (folds(survey, seed=seed)[0][1].tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_short_walks_are_held_out_whole():
    walk, step = np.divmod(np.arange(400), 20)
    survey = along(2 * step + walk / 100, time=walk * 1000 + step)
    assert len(set(zip(walk, groups(survey), strict=True))) == len(set(groups(survey))) == 20


@pytest.mark.parametrize("time", [np.arange(200), None])
def test_one_long_walk_is_cut_into_stretches_with_or_without_times(time):
    assert np.bincount(groups(along(np.arange(200), time=time))).tolist() == [8] * 25


def test_a_grid_surveyed_in_order_is_not_a_walk():
    assert len(set(groups(along(np.arange(50) * 3)))) == 50


def test_a_room_with_no_coordinates_is_never_held_out_whole():
    rooms = ["a"] * 20 + ["b"] * 2 + ["c"]
    survey = replace(along([np.nan] * 23), room=np.array(rooms, object))
    splits = folds(survey)
    assert all(set(survey.room[learn]) == set(rooms) for learn, _ in splits)
    assert splits[0][1][:4].tolist() == [0, 1, 2, 3]


def test_one_place_leaves_nothing_to_hold_out():
    assert folds(along([5] * 10)) == []


def test_a_calibrated_radius_holds_on_new_errors_and_follows_the_spread():
    random = np.random.default_rng(0)
    spread = random.uniform(0.5, 5, (2, 4000))
    error, heard = 3 * random.rayleigh(spread), np.full(4000, 20)
    radius = Radius.calibrate(spread[0], error[0], heard)
    assert 0.94 < (error[1] <= radius(spread[1], heard)).mean() < 0.98
    sharp, vague, short = radius(np.array([1, 5, 1]), np.array([20, 20, 10]))
    assert vague > 2 * sharp
    assert short == pytest.approx(2 * sharp)
