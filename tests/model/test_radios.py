"""Transmitters that are names of one radio."""

from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.constants import Aliasing
from radiofix_estimator.core import Scans
from radiofix_estimator.methods.base import Expectation
from radiofix_estimator.radio_map.radios import Radios
from radiofix_estimator.training.fitting import fit


def with_names(scans, count, seed):
    """Each transmitter under several names, which read a dB apart and are sometimes missed."""
    random, levels = np.random.default_rng(seed), np.tile(scans.dense(), count)
    levels += random.normal(0, 0.7, levels.shape) + random.choice(
        [0, np.nan], levels.shape, p=[0.9, 0.1]
    )
    names = [f"{name}/{n}" for n in range(count) for name in scans.transmitters]
    return Scans.from_dense(levels, names, xy=scans.xy, floor=scans.floor, room=scans.room)


@pytest.fixture(scope="module")
def aliased(survey):
    return fit(with_names(survey, 4, 0))


def test_names_of_one_radio_are_merged_and_no_others(aliased, survey):
    radio_of = aliased.fitted.database.radios.of_transmitter
    pairs = {
        (name.split("/")[0], radio)
        for name, radio in zip(aliased.transmitters, radio_of, strict=True)
    }
    assert len(pairs) == len({radio for _, radio in pairs}) == len(survey.transmitters)


def test_faint_transmitters_are_not_merged_for_being_faint():
    levels = np.random.default_rng(0).normal(-90, 1, (200, 5))
    assert len(Radios.find(Scans.from_dense(levels, "abcde"), Aliasing()).names) == 5


def error(model, scans):
    return np.linalg.norm(model.locate(scans).posterior.best.xy - scans.xy, axis=1).mean()


def test_many_names_locate_as_well_as_one_and_any_one_will_do(aliased, model, scans):
    assert error(aliased, with_names(scans, 4, 1)) == pytest.approx(error(model, scans), rel=0.1)
    last = replace(scans, transmitters=tuple(f"{name}/3" for name in scans.transmitters))
    assert error(aliased, last) < 1.3 * error(model, scans)
    assert not aliased.locate(last).outside.any()


def test_a_name_that_has_moved_does_not_speak_for_the_others(aliased, scans):
    named = with_names(scans, 4, 1)
    count = len(scans.transmitters)
    moved = (*np.roll(named.transmitters[:count], 5).tolist(), *named.transmitters[count:])
    assert error(aliased, replace(named, transmitters=moved)) < 1.15 * error(aliased, named)


def test_what_is_expected_of_a_scan_is_part_of_the_whole_prediction(aliased, scans):
    some = with_names(scans.take(slice(20)), 4, 1).select(aliased.transmitters)
    method, places = aliased.fitted, aliased.locate(some).posterior.best
    offline = np.arange(len(some.transmitters)) % 3 == 0
    whole = Expectation.of(some, method.predict_rssi(places), offline)
    for part, expected in zip(method.predict_readings(some, places, offline), whole, strict=True):
        np.testing.assert_allclose(part, expected, rtol=1e-4)
