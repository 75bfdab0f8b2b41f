from dataclasses import replace

import numpy as np

from radiofix_estimator.core.scans import Scans
from radiofix_estimator.evaluation.comparison import compare
from radiofix_estimator.model import Model
from radiofix_estimator.surveys import from_frames, to_frames
from radiofix_estimator.training.fitting import fit


def pushed(survey, method="nearest"):
    """A model that gives no error at all on the scans that it learnt from."""
    return Model.from_bytes(fit(survey, method).to_bytes())


def refit(stored, active, method=None):
    survey, visits = from_frames(stored), [frame.visit for _, frame in stored]
    model = fit(survey, method or active.method)
    return compare(model, active, survey, visits, strict=bool(method))


def test_the_active_model_is_not_tested_on_its_own_scans(survey):
    result = refit(to_frames(survey), pushed(survey))
    assert result.before == result.after
    assert result.before["mean"] > 2
    assert not result.objections


def test_filling_a_gap_is_better(survey):
    result = refit(to_frames(survey), pushed(survey.take(survey.xy[:, 0] < 20)))
    assert result.after["mean"] < result.before["mean"]
    assert not result.objections


def test_mislabelled_scans_are_held_back_even_if_they_outnumber_the_good(survey, later):
    survey, later = (replace(scans, room=scans.device) for scans in (survey, later))  # no rooms
    mirrored = replace(later, xy=[32, 16] - later.xy)
    result = refit(to_frames(survey) + to_frames(mirrored), pushed(survey, "knn:k=3"))
    assert "mean error on the scans of the earlier survey rises" in result.verdict


def test_a_worse_method_is_held_back(survey):
    result = refit(to_frames(survey), pushed(survey, "knn:k=3"), method="knn:k=200")
    assert result.after["mean"] > result.before["mean"]
    assert result.objections


def test_a_model_from_elsewhere_is_tested_as_it_is(survey, later):
    result = refit(to_frames(survey), pushed(replace(later, xy=later.xy + 3)))
    assert "the active model itself" in result.basis
    assert result.after["mean"] < result.before["mean"]


def test_a_corner_does_not_replace_a_building(survey, later):
    corner = later.take((later.floor == "1") & (later.xy[:, 0] < 12))
    verdict = refit(to_frames(corner), pushed(survey)).verdict
    assert "lacks floors that the active model has: 2" in verdict
    assert "have no stored scan within" in verdict


def test_a_model_may_be_worse_only_by_a_figure_that_is_given(survey):
    active = pushed(survey, "knn:k=3")
    untested = refit(to_frames(survey.take([0])), pushed(survey.take([1])))
    assert untested.verdict.startswith("The new model needs your decision: ")
    worse = refit(to_frames(survey), active, method="knn:k=200")
    rise = worse.after["mean"] / worse.before["mean"] - 1
    assert worse.verdict.startswith(f"The new model may be worse: mean error rises by {rise:.1%}")


def test_with_nothing_to_hold_out_no_accuracy_is_claimed(survey):
    result = refit(to_frames(survey.take([0])), pushed(survey.take([1])))
    assert result.before is result.after is None
    assert "could not be compared" in result.verdict


def test_a_second_visit_to_each_room_flatters_neither_side():
    rng = np.random.default_rng(0)

    def visit(time):
        levels = np.repeat([[-40, -80], [-80, -40]], 10, axis=0) + rng.normal(size=(20, 2))
        return Scans.from_dense(levels, "ab", room="r" * 10 + "s" * 10, time=time + np.arange(20))

    first = visit(1e9)
    result = refit(to_frames(first) + to_frames(visit(2e9)), pushed(first))
    assert result.before["room_hit"] == result.after["room_hit"] == 1


def test_a_first_model_has_no_before(survey):
    result = refit(to_frames(survey), None, "nearest")
    assert (result.before, result.objections) == (None, ())
    assert result.after["scans"] == len(survey)


def test_the_same_scans_under_corrected_labels_lose_nothing(survey):
    corrected = replace(survey, xy=survey.xy + 100, room=survey.room + " East")
    assert not refit(to_frames(corrected), pushed(survey)).objections


def test_a_survey_of_another_building_loses_nothing(survey):
    other = replace(survey, transmitters=tuple(f"new-{name}" for name in survey.transmitters))
    assert not refit(to_frames(other.take(other.floor == "1")), pushed(survey)).objections


def test_a_new_room_is_welcome_though_its_neighbour_loses_a_little():
    rng = np.random.default_rng(0)
    means = np.repeat([[-40, -80], [-80, -40], [-45, -77]], 40, axis=0)
    house = Scans.from_dense(rng.normal(means, 3), "ab", room="r" * 40 + "s" * 40 + "t" * 40)
    result = refit(to_frames(house), pushed(house.take(house.room != "t")))
    assert result.before["room_hit"] < result.after["room_hit"] < 0.95
    assert not result.objections


def test_a_mistyped_point_does_not_hide_a_worse_model(survey):
    xy = survey.xy.copy()
    xy[0] = 500_000
    result = refit(to_frames(replace(survey, xy=xy)), pushed(survey, "knn:k=3"), "knn:k=200")
    assert result.before["mean"] < result.after["mean"] < 20
