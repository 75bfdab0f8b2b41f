"""The default method, on the simulated office and on real scans."""

import json
from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.core.places import Places
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.diagnostics.explain import explain
from radiofix_estimator.methods.auto import Auto
from radiofix_estimator.methods.auto.cache_lag import correct_cache_lag
from radiofix_estimator.methods.base import batched_posterior
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError

pytestmark = pytest.mark.slow


def errors(model, scans):
    return np.linalg.norm(model.locate(scans).posterior.best.xy - scans.xy, axis=1)


def room_hit(model, scans):
    return (model.locate(scans).posterior.best.room_names == scans.room).mean()


def with_columns(scans, names, levels):
    wider = Scans.from_dense(np.column_stack([scans.dense(), levels]), scans.transmitters + names)
    return replace(wider, xy=scans.xy, floor=scans.floor, room=scans.room)


def without_xy(scans, rows):
    xy = scans.xy.copy()
    xy[rows] = np.nan
    return replace(scans, xy=xy)


def test_it_beats_tuned_knn(model, survey, scans):
    assert errors(model, scans).mean() < 0.95 * errors(fit(survey, "knn"), scans).mean()


@pytest.mark.parametrize("offset", [-10, 10])
def test_a_device_may_read_high_or_low(model, scans, offset):
    shifted = replace(scans, levels=scans.levels + offset)
    assert errors(model, shifted).mean() < 1.25 * errors(model, scans).mean()
    assert not model.locate(shifted).outside.any()


def test_transmitters_may_move(model, scans):
    first, *others, last = scans.transmitters
    swapped = replace(scans, transmitters=(last, *others, first))
    assert errors(model, swapped).mean() < 2 * errors(model, scans).mean()


def test_the_surveyors_hotspot_is_dropped_and_nothing_else(survey):
    levels = np.random.default_rng(0).normal(-40, 4, (len(survey), 2)) * [1, np.nan]
    model = fit(with_columns(survey, ("phone", "dead"), levels))
    assert model.transmitters == tuple(sorted(survey.transmitters))
    assert "hotspot" in model.summary["dropped"]["phone"]
    assert model.summary["dropped"]["dead"] == "never heard"


def test_new_transmitters_neither_move_a_fix_nor_put_it_outside(model, scans):
    crowd = with_columns(scans, tuple(map(str, range(40))), np.full((len(scans), 40), -50))
    np.testing.assert_array_equal(errors(model, crowd), errors(model, scans))
    assert not model.locate(crowd).outside.any()


@pytest.mark.parametrize("method", ["auto", "knn:k=3"])
def test_another_building_is_outside_though_some_ids_coincide(survey, scans, method):
    model = fit(survey, method)
    names = [name if i < 2 else f"other {i}" for i, name in enumerate(scans.transmitters)]
    assert model.locate(replace(scans, transmitters=tuple(names))).outside.mean() > 0.95
    assert not model.locate(scans).outside.any()


def test_silence_is_located_only_where_the_survey_found_it(model, survey):
    silence = Scans.from_readings([{}, {"stranger": -60}])
    assert model.locate(silence).fixed.tolist() == [False, False]
    _, place = Places.of(survey).distinct()
    located = fit(survey.keep(place[survey.rows] != 7)).locate(silence)
    assert located.fixed.tolist() == [True, False]
    assert located.posterior.best.xy[0] == pytest.approx(survey.xy[place == 7][0], abs=1.5)


def test_some_rows_may_have_only_a_room(survey, scans):
    model = fit(without_xy(survey, slice(0, None, 2)))
    assert errors(model, scans).mean() < 2
    assert room_hit(model, scans) > 0.9


def test_some_rooms_may_have_no_coordinates(survey, scans):
    model = fit(without_xy(survey, survey.floor == "2"))
    assert (np.isnan(errors(model, scans)) == (scans.floor == "2")).mean() > 0.98
    assert room_hit(model, scans) > 0.9


def test_a_room_gains_nothing_by_being_scanned_more(survey, scans):
    crowded = np.flatnonzero((survey.room == survey.room[0]) & (survey.floor == survey.floor[0]))
    uneven = survey.take(np.concatenate([np.arange(len(survey)), np.tile(crowded, 40)]))
    assert errors(fit(uneven), scans).mean() < 1.1 * errors(fit(survey), scans).mean()
    assert room_hit(fit(without_xy(uneven, slice(None))), scans) > 0.9


def test_a_mistyped_place_spoils_nothing_else(model, survey, scans):
    xy = survey.xy.copy()
    xy[5] += 4e6
    mistyped = fit(replace(survey, xy=xy))
    assert np.percentile(errors(mistyped, scans), 95) < 4
    assert mistyped.locate(scans).radius95.mean() < 1.5 * model.locate(scans).radius95.mean()


def test_one_transmitter_places_a_device_along_a_line():
    xs = np.arange(1.0, 30)
    levels = -40 - 25 * np.log10(xs)
    line = Scans.from_dense(levels[:, None], ["a"], xy=np.column_stack([xs, 0 * xs]))
    model = fit(line)
    assert errors(model, line).mean() < 2
    assert model.floors == model.rooms == ()


def test_no_accuracy_is_claimed_that_could_not_be_checked(survey):
    assert fit(survey.take([0, 1, 2])).summary["expected"] is None
    _, one_each = np.unique(Places.of(survey).room, return_index=True)
    assert "room_hit" not in fit(survey.take(one_each)).summary["expected"]


def test_cached_readings_are_moved_back_along_a_walk():
    fresh, other = {"a": -50, "b": -60}, {"a": -55, "b": -65}
    xy = [(0, 0), (2, 0), (4, 0), (6, 0)]
    walk = Scans.from_readings([fresh, other, other, other], xy=xy, time=[0, 2, 4, 500])
    assert correct_cache_lag(walk).xy[:, 0].tolist() == [0, 2, 2, 6]


def test_given_settings_are_kept(survey):
    settings = fit(survey, "auto:cell=3,temperature=2").summary["settings"]
    assert (settings["cell"], settings["temperature"]) == (3, 2)


@pytest.mark.parametrize(
    ("survey", "cause"),
    [
        (Scans.from_readings([{"a": -60}]), "no scan with a place"),
        (Scans.from_readings([{}], room=["hall"]), "nothing was heard"),
    ],
)
def test_a_survey_with_nothing_to_learn_is_refused(survey, cause):
    with pytest.raises(RadiofixError, match=cause):
        fit(survey)


def test_a_transmitter_that_reads_wrong_speaks_against_the_fix(model, scans):
    scan = scans.readings(100)
    loudest = max(scan, key=scan.get)
    faulty = scan | {loudest: -90}
    silent = {name: level for name, level in scan.items() if name != loudest}
    good, bad, missed, none = explain(model, Scans.from_readings([scan, faulty, silent, {}]))
    scores = [{each.transmitter: each for each in evidence} for evidence in (good, bad, missed)]
    assert scores[0][loudest].score > 0 > scores[1][loudest].score
    assert scores[2][loudest].rssi is None
    assert none == []


@pytest.mark.parametrize("name", ["dsi1", "tut5", "library-month-14"])
def test_real_scans_beat_the_tuned_reference_within_the_radius(shared, name):
    folder = shared / "data" / name
    model, scans = fit(read_survey(folder / "survey.csv.gz")), read_survey(folder / "test.csv.gz")
    located, error = model.locate(scans), errors(model, scans)
    assert error.mean() < json.loads((folder / "set.json").read_text())["reference"]
    assert (error <= located.radius95).mean() > 0.9
    assert located.outside.mean() < 0.01


def test_real_rooms_are_right_98_times_in_100(shared):
    survey, scans = (read_survey(shared / f"data/rooms/{part}.csv") for part in ("survey", "test"))
    assert room_hit(fit(survey), scans) >= 0.98


@pytest.mark.parametrize(("name", "tuned_knn"), [("sod-hcxy", 2.03), ("tut7", 2.04)])
def test_corridors_and_dense_surveys_are_near_tuned_knn(shared, name, tuned_knn):
    survey, test = (
        read_survey(shared / f"data/{name}/{part}.csv.gz") for part in ("survey", "test")
    )
    test = test.take(slice(0, None, 1 + len(test) // 2_000))
    best = batched_posterior(Auto.fit(survey, {}, 0), test.select(survey.transmitters)).best
    assert np.linalg.norm(best.xy - test.xy, axis=1).mean() < 1.1 * tuned_knn
