"""Locating by ranges, in a simulated hall."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from radiofix_estimator.core import Scans
from radiofix_estimator.evaluation import evaluate
from radiofix_estimator.model import Model
from radiofix_estimator.model.relabelling import relabelled
from radiofix_estimator.model.summary import describe, describe_ranges
from radiofix_estimator.relearning.refitting import Refit
from radiofix_estimator.relearning.relearn import relearn
from radiofix_estimator.relearning.replacing import with_replacements
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.prior import PlaceWeight, Prior
from tests.support.ranges import Hall, judged

BIASES = (0.5, -0.8, 0.3, 1.0, -0.4, 0.2)
NONE = Scans.from_readings([])


@cache
def surveyed(*, rssi=True):
    return Model.from_bytes(fit(Hall(bias=BIASES).survey(rssi=rssi)).to_bytes())


@cache
def placed(floors=("1",)):
    return Model.from_bytes(fit(NONE, layout=Hall(floors=floors).layout).to_bytes())


def hall(seed=1, **changes):
    return Hall(**{"bias": BIASES, "rng": np.random.default_rng(seed)} | changes)


def ranged(*ranges):
    return Scans.from_readings([{}] * len(ranges)).with_ranges(ranges)


def renamed(scans, names):
    def own(table):
        return replace(table, transmitters=tuple(names.get(id_, id_) for id_ in table.transmitters))

    return replace(own(scans), ranges=own(scans.ranges))


def assert_sharp(model, scans, within=0.15):
    error, covered, radius = judged(model, scans)
    assert error < within
    assert covered > 0.95
    assert 0.5 <= radius < 0.6


@pytest.mark.parametrize("rssi", [True, False])
def test_a_survey_gives_each_anchors_position_and_bias(rssi):
    model, site = surveyed(rssi=rssi), hall()
    assert_sharp(model, site.anywhere(rssi=rssi))
    found = model.ranging.map.anchors.xy - [at[:2] for at in site.positions.values()]
    assert np.abs(found).mean() < 0.4
    assert model.summary["expected"]["mean"] < 0.2


def test_one_model_suits_scans_with_any_number_of_ranges():
    scans, errors = hall().anywhere(300, rssi=True), []
    for count in range(4):
        some = replace(scans, ranges=scans.ranges.select(["a10", "a14", "a12"][:count]))
        error, covered, radius = judged(surveyed(), some)
        assert covered > 0.9
        assert radius < max(3.2 * error, 0.6)
        errors.append(error)
    assert errors == sorted(errors, reverse=True)


def test_a_scan_without_ranges_gets_the_answer_of_a_model_without_them():
    survey, scans = Hall(bias=BIASES).survey(rssi=True), hall().anywhere(9, rssi=True)
    plain = fit(replace(survey, ranges=None))
    mixed = replace(scans, ranges=scans.ranges.keep(scans.ranges.rows % 3 == 0))
    was, now = plain.locate(scans), surveyed().locate(mixed)
    assert now.ranged.tolist() == [True, False, False] * 3
    assert np.array_equal(now.posterior.best.xy[~now.ranged], was.posterior.best.xy[~now.ranged])
    assert np.array_equal(now.radius95[~now.ranged], was.radius95[~now.ranged])
    assert "not used" in next(describe_ranges(plain, scans))


def test_the_radius_widens_with_the_noise_of_wi_fi():
    site = hall(noise=1.0)
    for model in (fit(site.survey()), placed()):
        error, covered, radius = judged(model, site.anywhere(300))
        assert (error < 1, covered > 0.92, radius < 3.5 * error) == (True, True, True)


@pytest.mark.parametrize("excess", [1.0, 4.0, 12.0])
def test_a_blocked_path_does_not_drag_the_fix(excess):
    for model, site in ((surveyed(), hall()), (placed(), hall(bias=(0,) * 6))):
        scans = site.anywhere(100)
        longer = scans.ranges.levels + excess * (scans.ranges.columns == 1)
        assert judged(model, replace(scans, ranges=replace(scans.ranges, levels=longer)))[0] < 0.2


def test_blocked_paths_in_the_survey_do_not_bend_the_map():
    assert_sharp(fit(hall(blocked=0.15).anywhere(150)), hall(2).anywhere())


def test_an_impossible_range_moves_nothing():
    good = hall().scans([(4, 5)]).ranges.readings(0)
    del good["a13"]
    scans = ranged(good, good | {"a13": -9.0}, good | {"a13": 900.0}, {"a13": -9.0}, {"b": 3.0})
    located = surveyed().locate(scans)
    assert located.fixed.tolist() == [True, True, True, False, False]
    assert np.ptp(located.posterior.best.xy[:3], axis=0).max() == 0
    assert [line[-3:] for line in describe_ranges(surveyed(), scans)] == [": b", ": 3"]


def test_a_negative_range_within_the_bias_is_used():
    site = hall(bias=(-3.0,) * 6, height=0.5)
    scans = site.scans([(9.5, 1)] * 5)
    assert scans.ranges.levels.min() < -1
    model = fit(site.survey())
    assert model.ranging.map.possible(scans.ranges).all()
    assert_sharp(model, scans)


def test_beyond_the_survey_and_outside():
    assert_sharp(surveyed(), hall().scans([(25, 6)] * 20), within=0.3)
    far = surveyed().locate(hall().scans([(45, 6)] * 5))
    assert far.outside.all()
    assert (far.radius95 > 10).all()
    assert not surveyed().locate(hall().anywhere(rssi=True)).outside.any()


def test_floors_and_rooms():
    site = hall(floors=("1", "2"), bias=(0,) * 6)
    scans, model = site.anywhere(), fit(site.survey())
    best = model.locate(scans).posterior.best
    clear = abs(scans.xy[:, 0] - 10) > 2
    assert (best.room_names == scans.room)[clear].all()
    for each in (model, placed(site.floors)):
        assert (each.locate(scans).posterior.best.floor_names == scans.floor).mean() > 0.98
    labels = {old: ({"1": "Ground"}.get(old[0], old[0]), old[1].upper()) for old in model.labels}
    now = relabelled(model, labels).locate(scans).posterior.best
    assert np.array_equal(now.xy, best.xy)
    assert [*zip(now.floor_names, now.room_names, strict=True)] == [
        labels[old] for old in zip(best.floor_names, best.room_names, strict=True)
    ]


def test_positions_serve_with_no_survey_or_one_of_rssi():
    site = hall(bias=(0,) * 6)
    by_rssi = fit(replace(site.survey(2.0, rssi=True), ranges=None), layout=site.layout)
    for model in (placed(), by_rssi):
        assert_sharp(model, site.anywhere(rssi=True))


def test_a_few_stops_give_the_biases():
    stops = hall().scans(np.repeat([(3, 3), (16, 4), (14, 9), (6, 8)], 3, axis=0))
    model = fit(stops, layout=hall().layout)
    assert "calibration" in model.summary
    assert judged(placed(), hall(2).anywhere())[0] > 0.25
    assert_sharp(model, hall(2).anywhere())


def test_unlabelled_scans_give_the_biases_once():
    recent = hall(blocked=0.1).anywhere(300)
    outcome = relearn(placed(), replace(recent, xy=recent.xy * np.nan))
    assert (outcome.caveat, outcome.unrepaired) == (None, [])
    model = Model.from_bytes(outcome.update.to_bytes())
    assert model.ranging.map.anchors.bias == pytest.approx(BIASES, abs=0.12)
    assert_sharp(model, hall(2).anywhere())
    assert relearn(model, hall(3).anywhere(300)).update is None


def test_tags_at_rest_teach_no_bias_and_a_survey_needs_none():
    still = hall().scans(np.repeat([(3, 3), (16, 4), (14, 9)], 200, axis=0))
    assert relearn(placed(), still).update is None
    assert relearn(surveyed(rssi=False), hall().anywhere(rssi=True)).update is None


def test_a_successor_takes_over_an_anchor_also_through_a_refit():
    model, names = with_replacements(surveyed(rssi=False), [("a10", "new")]), {"a10": "new"}
    assert not model.locate(ranged({"a10": 3.0})).fixed[0]
    scans = renamed(hall().anywhere(), names)
    three = replace(scans, ranges=scans.ranges.select(["new", "a12", "a14"]))
    assert judged(model, three)[0] < 0.2
    refit = Refit(model, renamed(hall().survey(), names))
    again = refit.repaired(fit(refit.survey))
    assert (again.anchors[0], again.surveyed[0]) == ("new", "a10")
    assert judged(again, three)[0] < 0.2


def test_rssi_that_the_survey_never_had_gives_no_fix():
    scans = replace(hall().anywhere(3, rssi=True), ranges=None)
    assert not surveyed(rssi=False).locate(scans).fixed.any()


def test_an_offline_receiver_and_a_prior():
    scans = hall().anywhere(50, rssi=True).among(["a10", "a12", "a13", "a15"])
    located = surveyed().locate(scans, offline={"a11", "a14"})
    assert np.linalg.norm(located.posterior.best.xy - scans.xy, axis=1).mean() < 0.15
    mirrored = hall().scans([(5, 3)] * 2).among(["a11", "a14"])
    priors = [Prior(places=(PlaceWeight(x=x, y=3, radius=3, weight=100),)) for x in (5, 15)]
    x = surveyed().locate(mirrored, priors=priors).posterior.best.xy[:, 0]
    assert x == pytest.approx([5, 15], abs=1)


def test_a_track_is_not_delayed_by_rssi_that_is_cached():
    time = np.arange(40.0)
    xy = np.column_stack([10 + 8 * np.cos(time / 6), 6 + 4 * np.sin(time / 6)])
    walk = hall().scans(xy, rssi=True, time=time)
    walk = replace(walk, levels=np.tile(walk.levels.reshape(40, -1)[0], 40))
    fixes = Locator(surveyed()).locate(walk, "track")
    assert np.linalg.norm([(fix.x, fix.y) for fix in fixes] - xy, axis=1).mean() < 0.25


def test_other_methods_say_that_they_ignore_ranges():
    survey = hall().survey(rssi=True)
    model = fit(survey, "knn:k=3")
    assert any("knn goes by RSSI alone" in line for line in describe(model))
    assert not model.locate(survey.select(())).fixed.any()
    with pytest.raises(RadiofixError, match="knn goes by RSSI alone"):
        fit(survey.select(()), "knn")


def test_ranges_that_cannot_be_mapped_are_refused_with_the_cause():
    survey = hall().survey()
    centimetres = replace(survey.ranges, levels=survey.ranges.levels * 100)
    for bad, cause in (
        (replace(survey, xy=survey.xy * np.nan), "no x and y"),
        (survey.take(slice(6)), "three different places"),
        (replace(survey, ranges=centimetres), "not in metres"),
    ):
        with pytest.raises(RadiofixError, match=cause):
            fit(bad)


def test_evaluation_keeps_the_ranges():
    result = evaluate(hall().survey(4.0), test=hall(2).anywhere(40))
    assert result.summary["mean"].to_dict() == {"auto": pytest.approx(0.1, abs=0.08)}
