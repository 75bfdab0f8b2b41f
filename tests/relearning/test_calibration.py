"""A model of positions that learns from unlabelled scans. All but tetam's are simulated."""

import functools
from dataclasses import replace

import numpy as np
import pytest

import radiofix
from radiofix_estimator.core import Places
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.model import Model
from radiofix_estimator.model.relabelling import relabelled
from radiofix_estimator.radio_map.walls import walls_between
from radiofix_estimator.relearning.relearn import relearn
from radiofix_estimator.relearning.replacing import with_replacements
from radiofix_estimator.relearning.wording import describe
from radiofix_estimator.surveys import read_scans
from radiofix_estimator.training.fitting import fit
from radiofix_estimator.training.layouts import layout_of
from radiofix_estimator.training.placed import is_placed
from tests.support import placed
from tests.support.changing import renamed
from tests.support.placed import NO_SURVEY, joined, tracked

RADIO = placed.block()
SITE, LAYOUT = placed.described(RADIO), placed.layout(RADIO)


@functools.cache
def recent():
    return placed.walks(RADIO, 1)


@functools.cache
def scored():
    return placed.walks(RADIO, 2, devices=8, each=100)


@functools.cache
def first():
    return fit(NO_SURVEY, kind="heard", layout=LAYOUT)


@functools.cache
def learnt():
    return relearn(first(), recent(), layout=LAYOUT).update


def test_two_floors_are_located_at_once_and_better_after_use():
    before, after = (tracked(model, scored(), SITE) for model in (first(), learnt()))
    assert before[0] < 4
    assert before[1] > 0.9
    assert after[0] < 0.9 * before[0]
    assert after[1] > 0.95
    assert after[2] > before[2]


@pytest.mark.parametrize("drawn", [LAYOUT, replace(LAYOUT, walls={})], ids=["walls", "rooms"])
def test_a_ray_loses_the_walls_that_it_crosses(drawn):
    xy, floors = np.array([[4, 3], [7, 3], [12, 3], [12, 3]]), np.array([*"1112"], object)
    ends = Places.named(xy, floors, floors * 0)  # from gw-1-0, at (2, 3) in a room 5 m long
    assert walls_between(drawn, np.zeros(4, int), ends).round().tolist() == [0, 1, 2, 0]


def test_a_real_hall_learns_from_half_of_its_walks(shared):
    model = radiofix.fit(shared / "data/tetam/receivers.csv", kind="heard")
    walks = read_scans(shared / "data/tetam/test.csv.gz")
    half = np.isin(walks.device, np.unique(walks.device)[::2])
    outcome = relearn(model, walks.take(~half))
    assert next(describe(outcome)).startswith("Calibrated from 265 scans")
    assert tracked(outcome.update, walks.take(half))[0] < 0.9 * tracked(model, walks.take(half))[0]


def test_the_true_places_of_recent_scans_are_not_used():
    blind = replace(recent(), xy=recent().xy * np.nan, floor=recent().floor * 0)
    assert relearn(first(), blind, layout=LAYOUT).update.id == learnt().id


@pytest.mark.parametrize("others", [placed.at_rest, placed.outside])
def test_an_hour_of_tags_at_rest_or_outside_does_not_bend_the_map(others):
    model = relearn(first(), joined(recent(), others(RADIO, devices=1)), layout=LAYOUT).update
    errors = [tracked(one, scored())[0] for one in (model, learnt())]
    assert errors[0] == pytest.approx(errors[1], rel=0.02)


def test_tags_at_rest_alone_teach_nothing():
    outcome = relearn(first(), placed.at_rest(RADIO, each=300), layout=LAYOUT)
    assert outcome.update is None
    assert "moved about" in outcome.caveat


def test_a_model_is_not_tested_on_what_it_learnt_from():
    assert relearn(learnt(), recent(), layout=LAYOUT).update is None


def test_a_few_more_scans_do_not_displace_what_many_taught():
    assert relearn(learnt(), placed.walks(RADIO, 3, devices=1), layout=LAYOUT).update is None


def test_stops_on_one_floor_help_and_leave_the_other_mapped():
    stops = RADIO.scans(RADIO.building.grid(8, 3)[:8], np.random.default_rng(0), repeats=10)
    layout = layout_of(stops, SITE, None, pytest.fail)
    model = fit(stops, kind="heard", layout=layout)
    assert is_placed(model)
    assert model.floors == ("1", "2")
    assert {room for _, room in model.rooms} == set(stops.room)
    assert tracked(model, scored())[0] < tracked(first(), scored())[0]
    both = relearn(model, recent(), stops, layout=layout).update
    assert tracked(both, scored())[0] < 1.02 * tracked(learnt(), scored())[0]
    assert "not at hand" in relearn(model, recent(), layout=layout).caveat


@pytest.mark.parametrize("x", [3, 12, 27])
def test_the_fading_at_one_stop_changes_the_map_only_around_it(x):
    stop = RADIO.scans([RADIO.building.position(x, 5, "1")], np.random.default_rng(0), 30)
    faded = replace(stop, levels=stop.levels + np.resize([8, -8], 10)[stop.columns])
    model = fit(faded, kind="heard", layout=LAYOUT)
    assert model.id != first().id
    assert tracked(model, scored())[0] < 1.03 * tracked(first(), scored())[0]


def test_lone_scans_leave_a_map_that_suits_a_device_of_another_power():
    lone = replace(recent(), time=recent().time * np.nan)
    model = relearn(first(), lone, layout=LAYOUT).update
    louder = replace(scored(), levels=scored().levels + 10)
    assert tracked(model, louder)[0] < tracked(first(), louder)[0]


def test_a_full_survey_is_mapped_as_a_survey():
    survey = RADIO.survey(np.random.default_rng(0), spacing=3, repeats=1)
    assert not is_placed(fit(survey, layout=layout_of(survey, SITE, None, pytest.fail)))


def test_it_is_saved_relabelled_and_calibrated_again():
    model = Model.from_bytes(first().to_bytes())
    names = {"1": "Ground", "2": "Attic"}
    model = relabelled(model, {(floor, room): (names[floor], room) for floor, room in model.labels})
    swap = {"gw-1-0": "spare"}
    model = with_replacements(model, [*swap.items()])
    update = relearn(
        model, renamed(recent(), swap), layout=Layout(floors=(*names.values(),))
    ).update
    update = Model.from_bytes(update.to_bytes())
    test = renamed(scored(), swap)
    test = replace(test, floor=np.array([names[floor] for floor in test.floor], object))
    error, floor, _ = tracked(update, test)
    assert error < tracked(first(), scored())[0]
    assert floor > 0.95


def test_a_receiver_that_was_off_meanwhile_keeps_its_map():
    others = recent().select(name for name in recent().transmitters if name != "gw-1-2")
    update = relearn(first(), others, layout=LAYOUT).update
    assert tracked(update, scored())[0] < tracked(first(), scored())[0]
