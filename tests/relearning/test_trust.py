"""What must not move a model."""

from dataclasses import replace

import numpy as np
import pytest

from radiofix.simulation import PLACED, Radio
from radiofix_estimator.constants import Relearning
from radiofix_estimator.core import Scans
from radiofix_estimator.relearning.assignment import Assignment
from radiofix_estimator.relearning.checks import Checks
from radiofix_estimator.relearning.new_maps import with_new_maps
from radiofix_estimator.relearning.relearn import relearn
from radiofix_estimator.relearning.replacing import with_replacements
from radiofix_estimator.relearning.sample import Sample
from tests.support.changing import (
    IDS,
    OFFICE,
    by,
    louder,
    new_ids,
    renamed,
    surveyed,
    together,
    told,
    walks,
    without,
)

pytestmark = pytest.mark.slow

DAY = 8_640  # scans, 10 s apart
LIES = {
    "new ids": lambda scans: renamed(scans, new_ids(IDS[::2])),
    "swaps": lambda scans: renamed(scans, dict(zip(IDS[:4], IDS[3::-1], strict=True))),
    "a mirror image": lambda scans: renamed(scans, dict(zip(IDS, IDS[::-1], strict=True))),
    "gains": lambda scans: louder(louder(scans, IDS[2], 25), IDS[11], -12),
    "silence": lambda scans: without(scans, IDS[:6]),
    "noise": lambda scans: replace(
        scans, levels=np.random.default_rng(0).permutation(scans.levels)
    ),
}


@pytest.fixture(scope="module")
def all_day():
    return by("liar", walks(seed=7, devices=1, each=DAY))


def at_rest(x, y, device, seed=0):
    radio = Radio(OFFICE.building, OFFICE.transmitters, fading=PLACED)
    spot = radio.building.position(x, y, "1")
    return by(device, radio.scans([spot], np.random.default_rng(seed), repeats=1_500))


@pytest.mark.parametrize(("lie", "honest"), [("new ids", 0), ("swaps", 5), *((n, 1) for n in LIES)])
def test_one_device_that_lies_all_day_changes_nothing(model, all_day, lie, honest):
    others = [walks(devices=honest)] if honest else []
    assert relearn(model, together(LIES[lie](all_day), *others)).update is None


@pytest.mark.parametrize("lie", ["a mirror image", "gains", "noise"])
def test_nor_does_it_stop_or_bend_a_repair(model, all_day, lie):
    names = new_ids(IDS[5:6])
    outcome = relearn(model, together(LIES[lie](all_day), renamed(walks(), names)))
    assert told(outcome.repaired) == [(names[IDS[5]], "replaced")]


def test_nor_can_it_fill_the_place_of_one_that_has_really_gone(model, all_day):
    scans = together(renamed(all_day, {IDS[5]: "planted"}), without(walks(), IDS[5:6]))
    assert "planted" not in (relearn(model, scans).update or model).transmitters


def test_what_one_device_finds_is_told_all_the_same(model):
    outcome = relearn(model, renamed(walks(devices=1, each=500), {IDS[5]: "new"}))
    assert (outcome.update, told(outcome.unrepaired)) == (None, [("new", "replaced")])
    assert "One device" in outcome.caveat


@pytest.mark.parametrize("seed", range(2))
def test_devices_at_rest_change_nothing_however_odd_their_spots(model, seed):
    nameless = louder(at_rest(20, 4, "", seed), IDS[5], 12)
    assert "too few places" in relearn(model, nameless).caveat
    two = together(by("desk", nameless), louder(at_rest(25, 12, "shelf", seed), IDS[5], 12))
    assert relearn(model, two).update is None
    assert relearn(model, together(by("desk", nameless), walks())).update is None


@pytest.mark.parametrize("carriers", [1, 6])
def test_a_hotspot_that_travels_gets_no_map(model, carriers):
    scans, rng = without(walks(), IDS[5:6]), np.random.default_rng(0)
    readings = [scans.readings(row) for row in range(len(scans))]
    for row, scan in enumerate(readings):
        if row < 100 * carriers:
            scan["hotspot"] = rng.normal(-45, 4)
        elif (metres := np.linalg.norm(scans.xy[row] - scans.xy[row % 100])) < 15:
            scan["hotspot"] = rng.normal(-45 - 2.5 * metres, 4)
    outcome = relearn(model, Scans.from_readings(readings, device=scans.device))
    assert told(outcome.repaired) == [(IDS[5], "vanished")]


@pytest.mark.parametrize("at_hand", [True, False])
def test_an_update_is_refused_if_it_fits_held_out_scans_or_the_survey_worse(model, at_hand):
    rule, rng, scans = Relearning(), np.random.default_rng(0), walks()
    ghosts = [f"ghost {name}" for name in IDS]
    ids = Assignment.of(model, ghosts)
    held_out = Sample.of(scans.select(ids.ids), ids, rule)
    survey = surveyed()[1] if at_hand else None
    checks = Checks(held_out, np.arange(len(ids.ids)) % 4, survey, rule, rng)
    swapped = with_replacements(model, [(IDS[0], IDS[8]), (IDS[8], IDS[0])])
    assert "no better" in checks.of_matches(model, swapped)
    assert checks.of_matches(swapped, model) is None

    # Maps of transmitters that are heard in the wrong places, and that the survey lacks.
    wrong = renamed(scans, dict(zip(IDS, ghosts, strict=True)))
    haunted = with_new_maps(model, replace(wrong, levels=wrong.levels + 40))
    lenient = replace(checks, rule=replace(rule, new_map_referee_z=-np.inf, min_effect=-np.inf))
    assert "on the survey" in lenient.of_new_maps(model, haunted)
