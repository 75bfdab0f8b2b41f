"""The bounds are those of the recordings, as `python -m benchmarks.fading` prints them."""

import math

import numpy as np
import pytest

from radiofix.simulation import HELD, PLACED, WORN, Device, Radio, office
from tests.support.fading import between_visits, simulated_stays, statistics

RADIO = office()
SPOT = RADIO.building.position(16, 8, "1")


def at_rest(fading, count, length, gap, lags):
    rng = np.random.default_rng(0)
    return statistics(simulated_stays(office(fading=fading), rng, count, length, gap), lags)


def test_a_held_phone_drifts_within_seconds_and_loses_readings_in_runs():
    found = at_rest(HELD, 400, 6, 2.0, [1, 5])
    assert 1.75 < found.spread < 2.45
    assert 1.5 < found.change[1] < 2.15
    assert 1.2 < found.change[5] / found.change[1] < 1.6
    assert 0.01 < found.shared < 0.07
    assert 0.015 < found.lost < 0.036
    assert 0.15 < found.lost_again < 0.35


def test_a_placed_tag_does_not_drift_but_has_deep_fades_and_uneven_links():
    found = at_rest(PLACED, 60, 60, 2.0, [1, 30])
    assert 1.7 < found.spread < 3.1
    assert found.change[30] == pytest.approx(found.change[1], rel=0.05)
    assert -0.6 < found.skew < -0.25
    assert found.rough > 3 * found.calm


def test_a_wristband_wanders_widely():
    found = at_rest(WORN, 40, 110, 1.0, [2, 10])
    assert found.spread == pytest.approx(7.1, abs=0.8)
    assert found.correlation == pytest.approx({2: 0.40, 10: 0.12}, abs=0.08)


def test_a_second_visit_to_a_spot_differs_however_long_a_device_rests():
    radio, rng = office(fading=PLACED), np.random.default_rng(0)
    away = radio.building.position(3, 3, "1")
    stays = np.array([radio.scans([SPOT, away, SPOT], rng, 20).dense() for _ in range(40)])
    assert 3.4 < between_visits(stays[:, :20], stays[:, 40:]) < 5.4
    assert between_visits(stays[:, :10], stays[:, 10:20]) < 1


def test_fading_goes_by_the_time_that_is_given_and_not_by_the_count_of_scans():
    soon, later = (at_rest(HELD, 150, 4, gap, [1]).change[1] for gap in (0.1, 600.0))
    assert soon == pytest.approx(HELD.fast, rel=0.1)
    assert later == pytest.approx(math.hypot(HELD.fast, HELD.slow), rel=0.1)


@pytest.mark.parametrize(("fading", "spread"), [(HELD, math.hypot(HELD.fast, HELD.slow)), (2, 2)])
def test_first_scans_are_spread_about_the_mean_level(fading, spread):
    radio, rng = Radio(RADIO.building, RADIO.transmitters, fading=fading), np.random.default_rng(0)
    means = radio.mean_levels(SPOT)
    nearest = radio.transmitters[means.argmax()].id
    levels = [radio.scan(SPOT, rng).get(nearest, np.nan) for _ in range(800)]
    assert np.nanmean(levels) == pytest.approx(means.max(), abs=0.5)
    assert np.nanstd(levels) == pytest.approx(spread, rel=0.1)
    assert 0.01 < np.isnan(levels).mean() < 0.05


def test_a_seed_fixes_a_devices_scans():
    def scans(seed):
        device = Device(RADIO, np.random.default_rng(seed))
        return [device.scan(SPOT, time) for time in range(5)]

    assert scans(1) == scans(1) != scans(2)
