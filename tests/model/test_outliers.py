"""Surveys with labelling mistakes in them, and what `fit` then claims."""

from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.core.scans import Scans
from radiofix_estimator.evaluation.plan import SplitPlan
from radiofix_estimator.evaluation.trial import run_trial
from radiofix_estimator.model.summary import describe
from radiofix_estimator.training import held_out
from radiofix_estimator.training.fitting import fit
from radiofix_estimator.training.outliers import misplaced, with_rooms_filled
from radiofix_schemas.progress import no_progress


def test_an_outlier_is_left_out_and_named(survey):
    small = survey.take(slice(0, None, len(survey) // 14))
    xy = small.xy + np.array([5e5, 5e6])
    xy[3] = 0
    model = fit(replace(small, xy=xy))
    assert model.summary["misplaced"] == [[0, 0]]
    assert model.summary["expected"]["radius95"] < 100
    assert any(line.endswith("(0, 0)") for line in describe(model))


def test_a_far_building_and_a_long_range_are_no_outliers(survey):
    assert not misplaced(replace(survey, xy=survey.xy * 1000)).any()
    readings = [{"a": -50, "b": -60}] * 9 + [{"gate": -50}]
    xy = [(x, 0) for x in (*range(9), 3000)]
    assert not misplaced(Scans.from_readings(readings, xy=xy)).any()
    twins = [(x + 3000 * (x > 5), 0) for x in range(9)]
    assert not misplaced(Scans.from_readings(readings[:9], xy=twins)).any()


def test_a_room_named_once_holds_for_its_point():
    xy = [(0, 0), (0, 0), (0, 0), (5, 0), (np.nan, np.nan), (np.nan, np.nan)]
    rooms = ["", "hall", "", "", "den", ""]
    scans = Scans.from_readings([{}] * 6, xy=xy, floor=list("112111"), room=rooms)
    assert with_rooms_filled(scans).room.tolist() == ["hall", "hall", "", "", "den", ""]


def test_one_point_with_a_wobble_claims_no_accuracy(survey):
    xy = np.random.default_rng(0).normal(5, 0.02, (20, 2))
    assert fit(replace(survey.take(slice(20)), xy=xy)).summary["expected"] is None


def test_fit_counts_hits_as_evaluate_does(survey, monkeypatch):
    monkeypatch.setattr(held_out, "degrade", lambda scans, *_: scans)
    sparse = survey.take(slice(0, None, 9))
    room = sparse.room.copy()
    room[::3] = [f"booth {n}" for n in range(len(room[::3]))]
    odd = replace(sparse, room=room, floor=np.where(sparse.xy[:, 0] < 10, "", sparse.floor))
    plan = SplitPlan.cross_validation(odd, 5, 0)
    scored = run_trial(plan, "knn:k=3", "single", no_progress).scored
    expected = fit(odd, "knn:k=3").summary["expected"]
    for hit in ("floor_hit", "room_hit"):
        assert expected[hit] == pytest.approx(scored[hit].mean(), abs=0.01)
