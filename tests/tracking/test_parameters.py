"""The tracking parameters that a model file carries."""

from dataclasses import fields, replace

import numpy as np
import pytest

from radiofix_estimator.migrations.tracker_parameters import (
    from_version_1,
    from_version_2,
    from_version_4,
)
from radiofix_estimator.tracking import default_parameters
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.geometry import Polygon
from radiofix_schemas.site import Area, Site
from tests.support.tracks import walks


def test_every_field_has_a_key_of_its_own():
    assert len(default_parameters()) == len(fields(Parameters))
    assert Parameters.read(default_parameters()) == Parameters()


def test_a_missing_key_takes_its_default_and_an_unknown_one_is_ignored():
    assert Parameters.read({"pace": 0.5, "later": 1.0}) == Parameters(stroll_speed=0.5)


def test_a_version_1_model_gets_every_key_and_keeps_what_it_learnt():
    assert from_version_4(from_version_2(from_version_1({}))).keys() == default_parameters().keys()
    assert from_version_1({"pace": 0.5}) == from_version_1({}) | {"pace": 0.5}
    assert from_version_1({})["pace"] == 0.28


@pytest.mark.slow
def test_answers_follow_every_parameter_in_the_model(survey, rooms_model, radio, rng):
    scans, model = walks(radio, rng, devices=12, length=25), fit(survey, "kernel:sigma=8")
    rows = np.arange(len(scans))
    rows -= np.maximum(rows % 9 - 5, 0)  # cached scans
    rows[::23] = rows[::23][::-1]  # outliers
    time = rng.choice([0.1, 1.0, 2.0, 6.0, 15.0], len(scans)).cumsum()
    scans = replace(scans.take(rows), time=time, device=scans.device)
    west = Polygon(coordinates=[[(2, 2), (16, 2), (16, 14), (2, 14), (2, 2)]])
    ground, upper = radio.building.site.floors
    ground = ground.model_copy(update={"rooms": [], "zones": [Area(name="W", geometry=west)]})
    site = Site(floors=[ground, upper.model_copy(update={"rooms": [], "walkable": [west]})])

    # So that short tracks measure their noise, and a small office has outliers.
    stored = default_parameters() | {"noise_scans": 5.0, "gate": 2.0}

    def answers(change, fitted, mode, tracker):
        return Locator(replace(fitted, tracking=stored | change), site, tracker).locate(scans, mode)

    def matters(key, value):
        others = (value / 20 + 0.01, value * 20, value * 1.2)
        return any(answers({key: v}, *run) != usual[run] for v in others for run in usual)

    runs = [(model, "track", "bayes"), (model, "smooth", "bayes"), (model, "track", "mean")]
    runs.append((rooms_model, "track", "bayes"))
    usual = {run: answers({}, *run) for run in runs}
    assert all(answers({}, *run) == usual[run] for run in runs)
    assert [key for key, value in stored.items() if not matters(key, value)] == []
