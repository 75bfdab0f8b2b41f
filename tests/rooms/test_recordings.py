"""Tracked rooms on real Bluetooth recordings."""

import numpy as np
import pytest

from benchmarks.real_rooms import POCKET, measure
from benchmarks.room_sites import weakened
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.training.fitting import fit


@pytest.mark.parametrize(
    ("name", "usual", "in_pocket"),
    [("hall-6", 0.70, 0.66), ("house", 0.97, 0.95), ("house-3", 0.92, 0.76)],
)
def test_real_rooms_are_tracked_steadily_and_promptly_even_from_a_pocket(
    shared, name, usual, in_pocket
):
    folder = shared / "data/room-sets" / name
    model = fit(read_survey(folder / "survey.csv.gz"), kind="heard")
    test = read_survey(folder / "test.csv.gz")
    found, weak = measure(model, test, quick=True), weakened(test, POCKET)
    assert found.tracked >= usual
    assert found.missed == 0
    assert found.flaps <= 7
    assert found.delay90 < 30
    pocket = measure(model, weak, quick=name != "house-3")  # where many scans are empty
    assert pocket.tracked >= in_pocket
    assert pocket.flaps <= 20
    assert model.locate(weak).outside.mean() < 0.01
    some = test.take(np.arange(600))
    assert measure(model, some, quick=True).tracked == measure(model, some).tracked
