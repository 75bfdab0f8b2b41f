"""The radius and what `fit` promises, on simulated scans."""

from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.constants import Calibration
from radiofix_estimator.core import Places, Posterior
from radiofix_estimator.model.calibration import Radius
from radiofix_estimator.model.summary import describe
from radiofix_estimator.training.fitting import fit

pytestmark = pytest.mark.slow


def holds_and_width(model, scans):
    located = model.locate(scans)
    error = np.linalg.norm(located.posterior.best.xy - scans.xy, axis=1)
    return (error <= located.radius95).mean(), located.radius95.mean() / error.mean()


def at_spreads(spread):
    nowhere = np.full(len(spread), "", object)
    return Posterior.at(Places.named(np.zeros((len(spread), 2)), nowhere, nowhere), spread)


def test_a_calibrated_radius_holds_on_new_errors_and_follows_the_spread():
    random = np.random.default_rng(0)
    spread = random.uniform(0.5, 5, (2, 4000))
    error, heard = 3 * random.rayleigh(spread), np.full(4000, 20)
    radius = Radius.conformal(at_spreads(spread[0]), error[0], heard, Calibration(margin=1))
    assert 0.94 < (error[1] <= radius(at_spreads(spread[1]), heard)).mean() < 0.96
    sharp, vague, short = radius(at_spreads(np.array([1, 5, 1])), np.array([20, 20, 5]))
    assert vague > 2 * sharp
    assert short == pytest.approx(2 * sharp)


def test_it_holds_for_another_phone_after_a_dense_survey_in_one_sitting(radio):
    random = np.random.default_rng(0)
    spots = [at for at in radio.building.grid(0.5, 0.25) if at.floor == "1" and at.x < 9]
    survey = radio.scans(spots, random)
    model, later = fit(survey), radio.scans(spots[::3], random)
    gains = random.normal(-6, 3, len(later.transmitters))
    later = replace(later, levels=later.levels + gains[later.columns])
    assert holds_and_width(model, later)[0] > 0.92
    error = np.linalg.norm(model.locate(later).posterior.best.xy - later.xy, axis=1).mean()
    assert model.summary["expected"]["mean"] == pytest.approx(error, rel=0.25)


@pytest.mark.parametrize("method", ["auto", "knn:k=3"])
def test_it_holds_when_the_same_few_points_are_surveyed_on_each_floor(radio, scans, method):
    survey = radio.survey(np.random.default_rng(0), spacing=10.0)
    model = fit(survey, method)
    assert holds_and_width(model, scans)[0] > 0.92
    assert model.summary["expected"]["floor_hit"] > 0.9
    assert any("few places" in line for line in describe(model))


def test_it_stays_useful_on_a_thin_survey(radio, scans):
    assert holds_and_width(fit(radio.survey(np.random.default_rng(0), spacing=8.0)), scans)[1] < 3.5


def test_it_grows_for_a_scan_that_fits_badly(model, scans):
    noise = np.random.default_rng(0).normal(0, 12, len(scans.levels))
    noisy = replace(scans, levels=scans.levels + noise)
    assert model.locate(noisy).radius95.mean() > 1.25 * model.locate(scans).radius95.mean()
    assert holds_and_width(model, noisy)[0] > 0.85


@pytest.mark.parametrize("method", ["knn:k=3", "kernel:sigma=2"])
def test_it_is_useful_for_a_method_whose_neighbours_are_all_one_point(radio, scans, method):
    survey = radio.survey(np.random.default_rng(0), spacing=3.0, repeats=8)
    holds, width = holds_and_width(fit(survey, method), scans)
    assert (holds > 0.92, width < 4) == (True, True)


def test_it_holds_in_a_wing_that_the_survey_missed(survey, scans):
    model = fit(survey.take(survey.xy[:, 0] < 24))
    inside, beyond = (scans.take(rows) for rows in (scans.xy[:, 0] < 22, scans.xy[:, 0] > 26))
    assert holds_and_width(model, beyond)[0] > 0.85
    assert holds_and_width(model, inside)[1] < 3.8
