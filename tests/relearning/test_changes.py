from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.core import Scans
from radiofix_estimator.diagnostics.explain import explain
from radiofix_estimator.model import Model
from radiofix_estimator.relearning.changes import repairs_of
from radiofix_estimator.relearning.relearn import relearn
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError
from tests.support.changing import (
    IDS,
    by,
    error,
    louder,
    moved,
    new_ids,
    renamed,
    surveyed,
    together,
    told,
    walks,
    without,
)
from tests.support.house import ROOMS, hits, house

pytestmark = pytest.mark.slow

ONE, OTHER = IDS[5], IDS[1]


@pytest.fixture(scope="module")
def recent():
    return walks()


@pytest.fixture(scope="module")
def later():
    return walks(seed=2, devices=3)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_an_unchanged_site_is_left_alone(model, seed):
    outcome = relearn(model, walks(seed=seed))
    assert (outcome.update, outcome.unrepaired, outcome.caveat) == (None, [], None)


def test_deaf_devices_change_nothing(model, recent):
    deaf = replace(recent, levels=recent.levels - 10).keep(recent.levels > -80)
    assert relearn(model, deaf).update is None


@pytest.mark.parametrize("count", [1, 12])
def test_replaced_access_points_get_their_predecessors_maps(model, recent, later, count):
    names = new_ids(np.random.default_rng(0).permutation(IDS)[:count].tolist())
    outcome = relearn(model, renamed(recent, names))
    assert {(one.former, one.transmitter) for one in outcome.repaired} == set(names.items())
    assert {one.what for one in outcome.repaired} == {"replaced"}
    assert error(outcome.update, renamed(later, names)) == pytest.approx(error(model, later))


def test_the_places_of_recent_scans_are_not_used(model, recent):
    scans = renamed(recent, new_ids([ONE]))
    blank = np.full(len(scans), "", object)
    unplaced = replace(scans, xy=scans.xy * np.nan, floor=blank, room=blank)
    assert relearn(model, unplaced).update.id == relearn(model, scans).update.id


def test_two_that_swap_places_swap_maps(model, recent, later):
    names = {ONE: OTHER, OTHER: ONE}
    outcome = relearn(model, renamed(recent, names))
    assert told(outcome.repaired) == [(OTHER, "moved"), (ONE, "moved")]
    assert error(outcome.update, renamed(later, names)) == pytest.approx(error(model, later))


@pytest.mark.parametrize("gain", [8, -8])
def test_a_change_of_power_is_taken_off_and_put_back(model, recent, later, gain):
    outcome = relearn(model, louder(recent, ONE, gain))
    assert told(outcome.repaired) == [(ONE, "shifted")]
    assert outcome.update.repairs.gain[ONE] == pytest.approx(gain, abs=1.5)
    scan = louder(later, ONE, gain).take([int(later.rows[later.columns == 5][0])])
    (evidence,) = (one for one in explain(outcome.update, scan)[0] if one.transmitter == ONE)
    assert evidence.rssi == scan.readings(0)[ONE]
    assert relearn(outcome.update, recent).update.repairs.gain == {}


def test_a_removed_one_is_no_longer_missed_and_can_return(model, recent):
    outcome = relearn(model, without(recent, [ONE]))
    assert told(outcome.repaired) == [(ONE, "vanished")]
    assert relearn(outcome.update, without(walks(seed=3), [ONE])).update is None
    back = relearn(outcome.update, recent)
    assert told(back.repaired) == [(ONE, "returned")]
    assert (back.update.absent, back.update.summary["repairs"]) == (frozenset(), [])


def test_one_that_moves_to_a_new_spot_leaves_its_map(model):
    radio = moved(ONE, 3, 8)
    outcome = relearn(model, walks(radio))
    assert told(outcome.repaired) == [(ONE, "moved")]
    assert outcome.update.transmitters[5] == ""
    later = walks(radio, seed=2)
    assert error(outcome.update, later) < 0.9 * error(model, later)


@pytest.fixture(scope="module")
def grown(recent):
    added = tuple(IDS[::3])
    before, survey = surveyed(without=added)
    return added, before, relearn(before, recent, survey)


def test_added_ones_are_mapped_and_the_surveys_maps_stay_as_they_were(grown, later):
    added, before, outcome = grown
    assert told(outcome.repaired) == [(name, "appeared") for name in added]
    update = Model.from_bytes(outcome.update.to_bytes())
    assert error(update, later) < 0.97 * error(before, later)
    places = before.fitted.database.places
    was, now = (each.fitted.predict_rssi(places).rssi for each in (before, update))
    assert np.array_equal(was, now[:, : was.shape[1]])


def test_a_learnt_map_is_not_learnt_again_from_fixes_that_it_helped_to_make(grown):
    assert relearn(grown[2].update, walks(seed=3)).update is None


def test_a_learnt_map_gives_way_to_that_of_a_predecessor_who_leaves(model, recent):
    new = new_ids([ONE])
    rng = np.random.default_rng(0)
    readings = [recent.readings(row) for row in range(len(recent))]
    both = [
        scan | ({new[ONE]: scan[ONE] + rng.normal(0, 3)} if ONE in scan else {})
        for scan in readings
    ]
    located = Scans.from_readings(both, xy=recent.xy, floor=recent.floor).select(new.values())
    beside = replace(
        model,
        fitted=model.fitted.with_maps(np.arange(len(IDS)), located),
        transmitters=(*model.transmitters, new[ONE]),
        repairs=replace(model.repairs, surveyed=model.transmitters),
    )
    outcome = relearn(beside, renamed(walks(seed=3), new))
    assert told(outcome.repaired) == [(new[ONE], "replaced")]
    assert outcome.update.transmitters == tuple(new.get(name, name) for name in IDS)


@pytest.mark.parametrize("names", [{"lounge": "esp-7"}, {"nook": "pantry", "pantry": "nook"}])
def test_receivers_of_a_model_of_rooms_are_repaired_too(names):
    model = fit(house(0), kind="heard")
    recent = by(np.resize(["keys", "watch", "dog"], 600), renamed(house(1), names))
    update = relearn(model, recent).update
    assert hits(update, renamed(house(2), names)) == hits(model, house(2))
    gone = relearn(model, by(recent.device, house(1).select(ROOMS[1:])))
    assert told(gone.repaired) == [("pantry", "vanished")]


def test_a_receiver_that_returns_while_another_is_replaced_is_no_swap():
    model, devices = fit(house(0), kind="heard"), np.resize(["keys", "watch", "dog"], 600)
    outage = relearn(model, by(devices, without(house(1), ["nook"]))).update
    outcome = relearn(outage, by(devices, renamed(house(3), {"pantry": "esp-7"})))
    assert told(outcome.repaired) == [("esp-7", "replaced"), ("nook", "returned")]


def test_a_successor_is_still_listed_after_an_outage(model, recent):
    scans = renamed(recent, {ONE: "new"})
    for each in (scans, without(scans, ["new"]), scans):
        model = relearn(model, each).update
    assert told(repairs_of(model)) == [("new", "replaced")]


def test_a_few_scans_of_other_devices_neither_confirm_nor_hinder(model, recent):
    scans = renamed(recent, {ONE: "new"})
    assert relearn(model, by(["visitor"] + [""] * 599, scans)).update
    assert "One device" in relearn(model, by(["visitor"] * 4 + ["mine"] * 596, scans)).caveat


def test_a_receiver_that_is_added_to_a_model_of_rooms_gets_a_map():
    model = fit(house(0).select(ROOMS[1:]), kind="heard")
    outcome = relearn(model, by(np.resize(["keys", "watch", "dog"], 600), house(1)))
    assert told(outcome.repaired) == [("pantry", "appeared")]
    assert hits(Model.from_bytes(outcome.update.to_bytes()), house(2)) > hits(model, house(2))


def test_it_says_where_too_little_is_left_of_the_survey(model, recent):
    east = [one for one in IDS[:9] if one not in IDS[:3]] + IDS[14:]
    areas = relearn(model, without(recent, east)).needs_survey
    assert any(area.startswith("Storeroom on floor 1, where ") for area in areas)
    assert not any(area.startswith("Open office") for area in areas)


def test_it_says_when_it_cannot_tell(model, recent):
    assert "there are 5" in relearn(model, recent.take(slice(5))).caveat
    assert "there are 0" in relearn(model, recent.take(slice(0))).caveat
    assert "transmitter replace" in relearn(model, renamed(recent, new_ids(IDS))).caveat
    with pytest.raises(RadiofixError, match="knn keeps no radio map"):
        relearn(fit(surveyed()[1], "knn:k=3"), recent)


def test_scans_from_before_a_change_delay_its_repair_but_do_not_spoil_it(model, recent, later):
    names = new_ids(IDS[::2])
    mixed = together(recent.take(slice(0, None, 2)), renamed(recent.take(slice(1, None, 2)), names))
    first = relearn(model, mixed).update or model
    second = relearn(first, renamed(walks(seed=3), names)).update or first
    assert second.transmitters == tuple(names.get(name, name) for name in IDS)


def test_a_device_that_hears_enough_known_ones_is_inside_before_any_repair(model, later):
    changed = renamed(later, new_ids(np.random.default_rng(0).permutation(IDS)[:12].tolist()))
    enough = model.known(changed).counts >= 4
    assert enough.mean() > 0.5
    assert model.locate(changed.take(enough)).outside.mean() < 0.02
