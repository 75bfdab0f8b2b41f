from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.core.folds import folds, groups
from radiofix_estimator.core.scans import Scans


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


def test_a_dense_grid_is_held_out_in_squares_and_floors_together():
    x, y, floor = np.indices((20, 20, 2)).reshape(3, -1)
    order = np.random.default_rng(0).permutation(len(x))
    xy, floors = np.column_stack([x, y])[order] / 2, floor[order].astype(str)
    survey = Scans.from_readings([{"a": -60}] * len(x), xy=xy, floor=floors)
    assert np.bincount(groups(survey)).tolist() == [8] * 100
