"""What every method in the table must do."""

import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from radiofix.simulation import office
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.methods import METHODS
from radiofix_estimator.model import Model
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.prior import Prior, RoomWeight

# Given settings spare the slow learners their search, which test_tuning.py covers.
QUICK = {"mlp": "mlp:hidden=16,penalty=0.03", "propagation": "propagation:law=log,noise=4"}
VARIANTS = [
    "nearest:average=yes",
    "kernel:grouped=yes,sigma=4",
    "kernel:point=mode,sigma=4",
    "histogram:smoothing=none,bins=3",
    "propagation:law=linear,noise=4,point=mode",
]
EVERY = [QUICK.get(name, name) for name in METHODS] + VARIANTS
NEED_XY = ("mlp", "svr", "propagation")
WITHOUT_POSTERIOR = ("nearest", "knn", "mlp", "svr")

RADIO = office()
SURVEY = RADIO.survey(np.random.default_rng(0), spacing=3.0, repeats=4)
TEST = RADIO.scans(RADIO.building.grid(2.7, 1.3), np.random.default_rng(1))
SMALL = SURVEY.take(slice(0, None, 8))

every_method = pytest.mark.parametrize("method", EVERY)


@cache
def fitted(method):
    return fit(SURVEY, method)


def errors(model, scans, **options):
    return np.linalg.norm(model.locate(scans, **options).posterior.best.xy - scans.xy, axis=1)


@every_method
def test_it_finds_the_position_floor_and_room_within_its_radius(method):
    located = fitted(method).locate(TEST)
    best, error = located.posterior.best, errors(fitted(method), TEST)
    assert located.fixed.all()
    assert error.mean() < 3.5  # guessing the centre gives 9 m
    assert (best.floor_names == TEST.floor).mean() > 0.95
    assert (best.room_names == TEST.room).mean() > 0.65
    assert (error <= located.radius95).mean() > 0.85


@every_method
def test_any_scan_gets_weights_that_sum_to_one(method):
    names = SURVEY.transmitters
    odd = [{}, {"stranger": -50}, {names[0]: -150}, dict.fromkeys(names, 20), TEST.readings(0)]
    located = fitted(method).locate(Scans.from_readings(odd))
    assert located.fixed.tolist() == [False, False, True, True, True]
    assert (located.posterior.weight >= 0).all()
    np.testing.assert_allclose(located.posterior.weight.sum(axis=1), 1, rtol=1e-5)
    assert np.isfinite(located.posterior.best.xy[2:]).all()
    assert np.isfinite(located.radius95[2:]).all()


@every_method
def test_a_saved_model_answers_alike(method):
    model = fitted(method)
    opened = Model.from_bytes(model.to_bytes())
    np.testing.assert_array_equal(errors(opened, TEST), errors(model, TEST))


@every_method
def test_a_live_scan_is_answered_as_in_any_batch(method):
    model = fitted(method)
    together = model.locate(TEST).posterior.best
    for row in range(0, len(TEST), 20):
        backwards = dict(reversed(TEST.readings(row).items()))
        (fix,), _ = Locator(model).step([backwards], [0.0], [None])
        assert (fix.x, fix.y) == pytest.approx(together.xy[row], abs=0.011)
        assert fix.floor == together.floor_names[row]


@every_method
def test_the_silence_of_offline_transmitters_is_no_evidence(method):
    model, down = fitted(method), SURVEY.transmitters[::2]
    scans = TEST.select(SURVEY.transmitters[1::2])
    assert errors(model, scans, offline=down).mean() < errors(model, scans).mean()


@pytest.mark.parametrize("method", [m for m in EVERY if not m.startswith(WITHOUT_POSTERIOR)])
def test_a_prior_moves_only_its_own_scan(method):
    at_door = RADIO.building.position(17, 6.6, "1")
    scans = RADIO.scans([at_door], np.random.default_rng(2)).take([0, 0])
    plain = fitted(method).locate(scans).posterior.best
    prior = Prior(rooms=[RoomWeight(room=plain.room_names[0], weight=0)])
    best = fitted(method).locate(scans, priors=[prior, None]).posterior.best
    assert best.room_names[0] != plain.room_names[0] == best.room_names[1]


@every_method
def test_a_seed_fixes_the_model_and_a_distant_origin_changes_nothing(method):
    model = fit(SMALL, method)
    assert fit(SMALL, method).id == model.id
    origin = np.array([-7_600.0, 4_860_000.0])
    moved = fit(replace(SMALL, xy=SMALL.xy + origin), method)
    far = errors(moved, replace(TEST, xy=TEST.xy + origin))
    assert far.mean() == pytest.approx(errors(model, TEST).mean(), abs=0.15)


@every_method
@pytest.mark.parametrize("count", [1, 4, 5])
def test_the_smallest_surveys_fit(method, count):
    survey = SURVEY.take(slice(count))
    assert errors(fit(survey, method), survey).max() < 4


@every_method
def test_a_survey_of_rooms_gives_rooms_or_is_refused(method):
    survey = replace(SURVEY, xy=np.full_like(SURVEY.xy, np.nan))
    if method.startswith(NEED_XY):
        with pytest.raises(RadiofixError, match=r"needs coordinates.*only a room.*knn"):
            fit(survey, method)
    else:
        best = fit(survey, method).locate(TEST).posterior.best
        assert np.isnan(best.xy).all()
        assert (best.room_names == TEST.room).mean() > 0.65


@pytest.mark.parametrize("name", METHODS)
def test_an_unknown_setting_is_named(name):
    with pytest.raises(RadiofixError, match="colour"):
        fit(SURVEY, f"{name}:colour=red")


def test_locating_loads_no_training_library(tmp_path):
    for name in METHODS:
        fitted(QUICK.get(name, name)).save(tmp_path / name)
    program = f"""
import sys
from radiofix_estimator.model import Model
from radiofix_estimator.core.scans import Scans
for path in sys.argv[1:]:
    assert Model.load(path).locate(Scans.from_readings([{TEST.readings(0)}])).fixed.all()
assert not {{"sklearn", "pandas"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, *tmp_path.iterdir()], check=True)
