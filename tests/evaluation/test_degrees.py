"""The library and `evaluate` on surveys in latitude and longitude, which must share one frame."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import radiofix
from radiofix_schemas.earth import Earth
from tests.support import geography
from tests.support.geography import HALL, RADIOS

KNN = "knn:k=2"


def hall(xs=range(0, 31, 3), *, degrees=True):
    return pd.read_csv(io.StringIO(geography.survey_text(xs, degrees=degrees)))


@pytest.fixture(scope="module")
def error():
    """In metres throughout, on scans at the end of the hall."""
    result = radiofix.evaluate(hall(degrees=False), KNN, test=hall([28, 29], degrees=False))
    return pytest.approx(result.summary["mean"].item(), abs=0.01)


@pytest.fixture
def site_file(tmp_path):
    (path := tmp_path / "site.json").write_text(json.dumps({"earth": HALL.model_dump()}))
    return path


def test_a_test_is_scored_in_the_surveys_frame(error):
    survey, test = hall(), hall([28, 29])
    far = pd.concat([test, *[test.assign(lat=test.lat + 0.002)] * 2])
    assert radiofix.read_survey(far).earth != radiofix.read_survey(survey).earth
    errors = radiofix.evaluate(survey, KNN, test=far).errors["error"]
    assert errors[: len(test)].mean() == error
    with pytest.raises(radiofix.RadiofixError, match="cannot be lined up"):
        radiofix.evaluate(survey, KNN, test=hall(degrees=False))


def test_a_site_file_gives_the_frame(error, site_file, tmp_path):
    test = hall([28, 29], degrees=False)
    assert (
        radiofix.evaluate(hall(), KNN, test=test, site_file=site_file).errors.error.mean() == error
    )
    hall().to_csv(survey := tmp_path / "survey.csv", index=False)
    test.to_csv(later := tmp_path / "test.csv", index=False)
    options = "--method", KNN, "--site-file", site_file, "--json"
    printed = geography.radiofix("evaluate", survey, "--test", later, *options).stdout
    assert json.loads(printed)["methods"][0]["mean"] == error
    fixes = radiofix.fit(hall(), KNN, site_file=site_file).locate(test)
    assert np.hypot(fixes.x - test.x, fixes.y - test.y).mean() == error
    with pytest.raises(radiofix.RadiofixError, match="the model has"):
        radiofix.locate(radiofix.fit(hall(), KNN), test, site_file=site_file)


@pytest.mark.parametrize("placed", [False, True])
def test_a_localizer_answers_in_degrees(error, site_file, placed):
    survey, test = hall(), hall([28, 29])
    localizer = radiofix.Localizer(KNN, site_file=site_file if placed else None)
    found = localizer.fit(survey[[*RADIOS]], survey[["lat", "lon"]]).predict(test[[*RADIOS]])
    pairs = zip(test.lat, test.lon, found, strict=True)
    assert np.mean([Earth(lat=lat, lon=lon).distance(*fix) for lat, lon, fix in pairs]) == error
    assert radiofix.mean_error(test[["lat", "lon"]], found) == error
    assert radiofix.mean_error(test[["lat", "lon"]], localizer.locate(test)) == error
    assert localizer.locate([{}])[["lat", "lon"]].isna().all(axis=None)


def test_a_pushed_model_places_the_site_and_another_frame_is_refused(site_file, tmp_path):
    radiofix.fit(hall(), KNN).save(tmp_path / "own")
    radiofix.fit(hall(), KNN, site_file=site_file).save(tmp_path / "other")
    store = "--store", f"sqlite:///{tmp_path}/store.db"
    assert geography.radiofix("model", "push", tmp_path / "own", *store).exit_code == 0
    with pytest.raises(radiofix.RadiofixError, match="but the site has"):
        geography.radiofix("model", "push", tmp_path / "other", *store)
