import numpy as np
import pytest

from radiofix.simulation import Radio, office
from radiofix_estimator.diagnostics.drift import drift
from radiofix_estimator.training.fitting import fit

RADIO = office()
CHANGED = RADIO.transmitters[5]


@pytest.fixture(scope="module")
def model():
    return fit(RADIO.survey(np.random.default_rng(0), repeats=2))


def sample(radio=RADIO):
    rng = np.random.default_rng(1)
    return [radio.scan(at, rng) for at in radio.building.grid(2.5, 0.7)]


def found(model, scans):
    changes, caveat = drift(model, scans)
    assert caveat is None
    return [change[:2] for change in changes]


def test_nothing_is_reported_of_an_unchanged_site_or_a_deaf_device(model):
    assert found(model, sample()) == []
    deaf = [{name: level - 10 for name, level in scan.items() if level > -80} for scan in sample()]
    assert found(model, deaf) == []


def test_a_device_at_rest_is_not_enough_to_blame_a_transmitter(model):
    odd = sample()[40] | {CHANGED.id: -30}
    assert drift(model, [odd] * 200) == ([], "Recent scans come from too few places to be sure.")


def test_a_replaced_access_point_has_vanished_and_appeared(model):
    scans = [
        {"new" if name == CHANGED.id else name: level for name, level in scan.items()}
        for scan in sample()
    ]
    scans[0]["a passing hotspot"] = -50
    assert found(model, scans) == [(CHANGED.id, "vanished"), ("new", "appeared")]


def test_a_louder_or_moved_access_point_has_shifted(model):
    louder = [
        {name: level + 12 * (name == CHANGED.id) for name, level in scan.items()}
        for scan in sample()
    ]
    assert found(model, louder) == [(CHANGED.id, "shifted")]
    moved = [each._replace(x=3, y=8) if each == CHANGED else each for each in RADIO.transmitters]
    assert found(model, sample(Radio(RADIO.building, moved))) == [(CHANGED.id, "shifted")]


def test_it_says_when_it_cannot_tell(model):
    assert "there are 5" in drift(model, sample()[:5]).caveat
    assert "No recent scan" in drift(model, [{"stranger": -50}] * 50).caveat
