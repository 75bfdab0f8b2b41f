import numpy as np
import pytest

from radiofix.simulation import HELD, Radio, office
from radiofix_estimator.methods import METHODS, method_class
from radiofix_estimator.methods.tuning import Tuned
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError


def survey(fading=HELD):
    radio = office()
    radio = Radio(radio.building, radio.transmitters, fading=fading)
    return radio.survey(np.random.default_rng(0), spacing=3.0, repeats=2)


def settings(scans, method):
    return fit(scans, method).summary["settings"]


def test_a_noisier_survey_gets_more_neighbours():
    assert settings(survey(fading=12), "knn")["k"] > settings(survey(), "knn")["k"]


def test_a_scan_is_never_tested_against_its_twin():
    # Without fading, the twin would make k = 1 look perfect.
    assert settings(survey(fading=0), "knn")["k"] > 2


def test_a_given_setting_is_kept_and_the_others_are_chosen():
    assert settings(survey(), "knn:k=99")["k"] == 99
    chosen = settings(survey(fading=12), "propagation:law=linear")
    assert chosen["law"] == "linear"
    assert chosen["noise"] > method_class("propagation").options().noise


@pytest.mark.parametrize("name", [m for m in METHODS if issubclass(method_class(m), Tuned)])
def test_every_choice_is_a_valid_setting(name):
    method = method_class(name)
    for setting, values in method.choices.items():
        for value in values:
            assert getattr(method.options.checked({setting: value}, name), setting) == value


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("knn:k=0", "knn: k: must be at least 1"),
        ("knn:k=2.5", "knn: k: must be a whole number"),
        ("knn:n=3", "knn has no setting 'n'. It has k, unheard"),
        ("kernel:sigma=0", "kernel: sigma: must be at least"),
        ("kernel:sigma=nan", "kernel: sigma: .* finite"),
        ("kernel:point=middle", "'mean' or 'mode'"),
        ("histogram:bins=1000000", "must be at most 1000"),
        ("propagation:law=cubic", "'log' or 'linear'"),
    ],
)
def test_a_bad_setting_is_explained(method, message):
    with pytest.raises(RadiofixError, match=message):
        fit(survey(), method)
