from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import radiofix
from radiofix_estimator.core.fixes import Fix
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.evaluation import areas, curves, weak_spots
from radiofix_estimator.evaluation.plan import SplitPlan
from radiofix_estimator.evaluation.scores import mean_interval, score_fixes, summarise
from radiofix_estimator.methods.knn import Knn

pytestmark = pytest.mark.slow


def scans_at(xy, **labels):
    return Scans.from_readings([{"a": -50}] * len(xy), xy=xy, **labels)


def test_figures_worked_out_on_paper():
    truth = scans_at([(0, 0)] * 4, floor="1111", room="rrrr")
    fixes = [Fix(3, 4, "1", "r", 5), Fix(0, 1, "2", "r", 0.5), Fix(0, 3, "1", "s", 9.5), Fix()]
    assert summarise(score_fixes(truth, fixes)) == pytest.approx(
        {"scans": 4, "no_fix": 0.25, "mean": 3, "p50": 3, "p67": 3.68, "p90": 4.6, "p95": 4.8}
        | {"floor_hit": 2 / 3, "room_hit": 1 / 3, "radius_hit": 2 / 3, "radius95": 5}
    )


def test_copies_of_a_scan_do_not_narrow_an_interval():
    values = pd.Series([1.0, 2.0, 4.0, 7.0, 8.0])
    copies = values.repeat(10)
    _, *interval = mean_interval(copies.reset_index(drop=True), pd.Series(copies.index))
    assert interval == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_the_running_mean_worked_out_on_paper():
    truth = scans_at([(0, 0), (9, 0), (0, 0), (9, 0), (5, 5)])
    fixes = [Fix(4, 0), Fix(9, 2), Fix(-2, 0), Fix(9, 2), Fix(99, 99)]
    curve = curves.by_scans(score_fixes(truth, fixes))
    assert curve[["scans", "runs", "mean"]].to_numpy().tolist() == [[1, 2, 3], [2, 2, 1.5]]


def test_a_test_file_is_scored_as_locate_would_be(survey, later):
    fixes = radiofix.locate(radiofix.fit(survey, "knn:k=3"), later)
    result = radiofix.evaluate(survey, "knn:k=3", test=later)
    error = np.linalg.norm(fixes[["x", "y"]].to_numpy() - later.xy, axis=1)
    assert result.summary["mean"].item() == pytest.approx(error.mean())
    assert result.by_scans["mean"].iloc[-1] < result.by_scans["mean"].iloc[0]


def test_methods_share_seeded_folds_of_whole_places(survey):
    errors = radiofix.evaluate(survey, ["nearest", "knn:k=3"], folds=3).errors
    assert len(errors) == 2 * len(survey)
    places = errors.groupby(["true_floor", "true_x", "true_y"])["fold"]
    assert (places.min() == places.max()).all()
    again, other = (radiofix.evaluate(survey, "nearest", folds=3, seed=n).errors for n in (0, 1))
    assert again.equals(errors[: len(survey)])
    assert not other["fold"].equals(again["fold"])


def test_a_large_survey_skips_folds_unless_they_are_asked_for(survey):
    large = survey.take(np.arange(20_000) % len(survey))
    assert len(SplitPlan.cross_validation(large, None, 0).folds) == 2
    assert len(SplitPlan.cross_validation(large, 5, 0).folds) == 5


def test_tuning_never_sees_a_folds_test_scans(survey, monkeypatch):
    tuned_on = []

    def tune(scans, *_):
        tuned_on.append(set(map(tuple, np.column_stack([scans.xy, scans.floor]))))
        return {"k": 3}

    monkeypatch.setattr(Knn, "tune", tune)
    errors = radiofix.evaluate(survey, "knn", folds=2).errors
    for (_, tested), seen in zip(errors.groupby("fold"), tuned_on, strict=True):
        assert not seen & set(map(tuple, tested[["true_x", "true_y", "true_floor"]].to_numpy()))


def test_leave_one_out_flatters_and_says_so(survey):
    twice = survey.take(np.repeat(np.arange(0, 40, 2), 2))
    result = radiofix.evaluate(twice, "nearest", leave_one_out=True)
    assert result.summary["mean"].item() == 0
    assert "flatters" in repr(result)
    assert radiofix.evaluate(twice, "nearest").summary["mean"].item() > 2
    assert (
        radiofix.evaluate(twice.take(slice(0, None, 2)), "nearest", leave_one_out=True)
        .summary["mean"]
        .item()
        > 2
    )


def test_differences_are_paired_and_curves_agree_with_the_table(survey, later):
    result = radiofix.evaluate(survey, ["knn:k=200", "knn:k=3"], test=later)
    worse, best = result.summary["mean"]
    (pair,) = result.differences.itertuples()
    assert (result.best, pair.against) == ("knn:k=3", "knn:k=3")
    assert 0 < pair.low < pair.difference == pytest.approx(worse - best)
    assert list(result.by_setting("knn", "k", [3, 200])["mean"]) == pytest.approx([best, worse])
    fewest, *_, every = result.by_transmitters.query("method == 'knn:k=3'").itertuples()
    assert every.mean == pytest.approx(best)
    assert best < fewest.least < fewest.mean < fewest.most


def test_an_unsurveyed_corner_needs_surveying_most(survey, later):
    thinned = survey.take((survey.floor == "1") | (survey.xy[:, 0] < 20))
    neediest = radiofix.evaluate(thinned, "knn:k=3", test=later).areas[0]
    assert (neediest.floor, neediest.scans, neediest.need) == ("2", 0, 1)
    assert neediest.x > 20


def test_coverage_needs_no_model_and_rooms_need_no_coordinates(survey):
    assert sum(area.scans for area in areas(survey)) == len(survey)
    rooms = replace(survey, xy=np.full_like(survey.xy, np.nan))
    spots = weak_spots(rooms, radiofix.fit(rooms, "knn:k=3"))
    assert {(a.floor, a.room) for a in spots} == set(zip(survey.floor, survey.room, strict=True))
    assert spots[0].room_hit == min(area.room_hit for area in spots)
    assert spots[0].taken_for in set(survey.room)


def test_what_cannot_be_evaluated_is_refused(survey, later):
    strangers = replace(later, transmitters=tuple(f"x{name}" for name in later.transmitters))
    with pytest.raises(radiofix.RadiofixError, match="no transmitter in common"):
        radiofix.evaluate(survey, test=strangers)
    with pytest.raises(radiofix.RadiofixError, match="too small"):
        radiofix.evaluate(survey.take([0]))
    with pytest.raises(radiofix.RadiofixError, match="names no method"):
        radiofix.evaluate(survey, ["auto", "kmn"])
