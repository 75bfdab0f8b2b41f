"""A repair must beat its rivals: another place, another kind of device, and devices at rest."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import radiofix
from radiofix_estimator.constants import Relearning
from radiofix_estimator.relearning.relearn import relearn
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.training.fitting import fit
from tests.support.changing import (
    IDS,
    OFFICE,
    by,
    louder,
    new_ids,
    one_floor,
    renamed,
    surveyed,
    together,
    told,
    walks,
    without,
)

pytestmark = pytest.mark.slow

UNSURVEYED = "a place that was not surveyed"


@cache
def real(folder):
    return read_survey(folder / "survey.csv.gz"), read_survey(folder / "test.csv.gz")


def some(scans, count, devices=6):
    scans = scans.take(np.random.default_rng(0).permutation(len(scans))[:count])
    return by(np.resize([f"device-{n}" for n in range(devices)], len(scans)), scans)


@pytest.mark.parametrize("floors", ["12", "2"])
def test_people_on_a_floor_that_was_not_surveyed_change_nothing_and_are_told_of(floors):
    (model, survey), scans = one_floor(), walks(devices=12, each=50)
    outcome = relearn(model, scans.take(np.isin(scans.floor, list(floors))), survey)
    assert (outcome.update, outcome.unrepaired) == (None, [])
    (area,) = outcome.needs_survey
    assert area.startswith(UNSURVEYED)
    assert area.endswith("on floor 1")


def test_a_replacement_is_repaired_all_the_same():
    (model, survey), names = one_floor(), new_ids(IDS[2:5])
    outcome = relearn(model, renamed(walks(devices=12, each=50), names), survey)
    assert {one.former: one.transmitter for one in outcome.repaired} == names


def test_nothing_is_told_of_a_site_that_is_all_surveyed(model):
    assert relearn(model, renamed(walks(), new_ids(IDS[::2]))).needs_survey == []


@pytest.mark.parametrize(
    "other_kind",
    [
        lambda scans: without(scans, IDS[::3]),
        lambda scans: louder(louder(scans, IDS[1], -10), IDS[12], -10),
    ],
    ids=["deaf to one band", "weak in one band"],
)
def test_devices_of_another_kind_change_nothing_while_some_hear_as_surveyed(model, other_kind):
    others = other_kind(walks(devices=6))
    usual = walks(seed=5, devices=3)
    assert relearn(model, together(others, by(usual.device + " of old", usual))).update is None


def test_a_given_position_is_not_overruled_unasked(tmp_path):
    rows = [("id", "x", "y", "floor"), *OFFICE.transmitters]
    positions = tmp_path / "positions.csv"
    positions.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    swapped = renamed(walks(), {IDS[1]: IDS[5], IDS[5]: IDS[1]})
    outcome = relearn(radiofix.fit(surveyed()[1], positions=positions), swapped)
    assert (outcome.update, told(outcome.unrepaired)) == (
        None,
        [(IDS[1], "moved"), (IDS[5], "moved")],
    )
    assert "position was given" in outcome.caveat


@pytest.mark.parametrize("floor", ["3", "5"])
def test_a_real_library_with_one_floor_surveyed_keeps_its_model(shared, floor):
    survey, test = real(shared / "data/lib1")
    survey = survey.take(survey.floor == floor)
    outcome = relearn(fit(survey), some(test, 500), survey)
    assert outcome.update is None
    assert outcome.needs_survey[0].startswith(UNSURVEYED)


def test_a_swap_in_a_real_hall_is_repaired_or_else_told_of(shared):
    survey, test = real(shared / "data/tetam")
    model, pair = fit(survey, kind="heard"), ("rx-b827eb4521b4", "rx-b827ebfd7811")
    swapped = renamed(test, dict(zip(pair, pair[::-1], strict=True)))
    assert told(relearn(model, swapped).repaired) == [(name, "moved") for name in pair]
    doubted = relearn(model, swapped, rule=Relearning(few_min_fit=1.0))
    assert doubted.update is None
    assert doubted.caveat.startswith(f"{', '.join(pair)} may have moved")


def test_a_real_house_without_its_stairs_keeps_its_model(shared):
    survey, test = real(shared / "data/room-sets/house")
    model = fit(survey.take(survey.room != "stairs"), kind="heard")
    stairs = some(test.take(test.room == "stairs"), 500)
    for recent in (some(test, 1_000), together(some(test, 300), stairs)):
        assert (outcome := relearn(model, recent)).update is None
    assert outcome.needs_survey[0].startswith(UNSURVEYED)


@pytest.mark.parametrize("offsets", [(9, -9, 9, -9), (-9, 9, 9, -9), (9, 9, -9, -9)])
def test_devices_at_rest_on_its_stairs_change_nothing(shared, offsets):
    survey, test = real(shared / "data/room-sets/house")
    resting = some(test.take(test.room == "stairs"), 480, devices=4)
    resting = replace(resting, levels=resting.levels + np.array(offsets)[resting.columns])
    recent = together(by(resting.device + " at rest", resting), some(test, 500, devices=4))
    assert relearn(fit(survey, kind="heard"), recent).update is None
