"""Files in degrees place a site on Earth, and all land in its one frame."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

import radiofix as library
from radiofix.fitting import fit_survey_file
from radiofix_estimator.model import Model
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import Site, SiteFile
from radiofix_site.modelling.earth import push_model
from radiofix_site.modelling.fitting import refit
from radiofix_site.modelling.imports import add_import, remove_import
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.plans.description import drawing_doubts, import_site
from radiofix_site.plans.renaming import rename_floor
from radiofix_store import open_store
from radiofix_store.backup.file import write_backup
from radiofix_store.backup.restore import restore_backup
from tests.support.geography import HALL, RADIOS, radiofix, survey_text

NEAREST = "--method", "nearest"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    """`east.csv` would choose another origin than `hall.csv`."""
    monkeypatch.chdir(tmp_path)
    Path("hall.csv").write_text(survey_text())
    Path("east.csv").write_text(survey_text([24, 27, 30]))
    Path("metres.csv").write_text(survey_text(degrees=False))
    Path("site.json").write_text(Site(floors=[], earth=HALL).model_dump_json())
    assert read_survey("hall.csv").earth != read_survey("east.csv").earth


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as opened:
        yield opened


def add(store, name):
    return add_import(store, read_survey(name), "scan", name)


def in_hall(store):
    earth = store.site.get().earth
    points = (HALL.xy(*earth.lat_lon(frame.x, frame.y)) for _, frame in store.surveys.scans())
    return {(round(x, 1), round(y, 1)) for x, y in points}


def located(*options):
    return pd.read_csv(io.StringIO(radiofix("locate", "m", "east.csv", *options).stdout))


def test_locate_writes_degrees_and_evaluate_tests_in_the_same_frame():
    radiofix("fit", "hall.csv", "-o", "m", *NEAREST)
    truth = pd.read_csv("east.csv")[["lat", "lon"]].to_numpy()
    assert located()[["lat", "lon"]].to_numpy() == pytest.approx(truth, abs=3e-7)
    radiofix("evaluate", "hall.csv", "--test", "east.csv", *NEAREST, "--errors", "errors.csv")
    assert pd.read_csv("errors.csv").error.max() < 0.01
    with pytest.raises(RadiofixError, match=r"but site\.json has"):
        located("--site-file", "site.json")

    for survey in "hall.csv", "metres.csv":
        radiofix("fit", survey, "-o", "m", *NEAREST, "--site-file", "site.json")
        fixes = located("--site-file", "site.json")
        assert (fixes.x[0], fixes.y[1]) == pytest.approx((24, 4), abs=0.01)
        assert fixes[["lat", "lon"]].to_numpy() == pytest.approx(truth, abs=3e-7)
    assert "lat" not in located()


def test_the_library_keeps_to_one_frame_too():
    truth, hall = pd.read_csv("east.csv"), pd.read_csv("hall.csv")
    for site_file in None, "site.json":
        model = library.fit(hall, "nearest", site_file=site_file)
        assert (model.earth == HALL) == bool(site_file)
        degrees = library.locate(model, truth)[["lat", "lon"]].to_numpy()
        assert degrees == pytest.approx(truth[["lat", "lon"]].to_numpy(), abs=3e-7)
    result = library.evaluate(hall, "nearest", test=truth)
    assert result.trials["nearest"].scored.error.max() < 0.01


def test_push_and_evaluate_take_the_frame_of_a_model_or_a_site_file(store, tmp_path):
    radiofix("fit", "hall.csv", "-o", "m", *NEAREST, "--site-file", "site.json")
    radiofix("model", "push", "m", "--data-dir", tmp_path)
    assert store.site.get().earth == HALL
    options = "--test", "east.csv", "--site-file", "site.json", "--errors", "errors.csv"
    radiofix("evaluate", "metres.csv", *NEAREST, *options)
    assert pd.read_csv("errors.csv").error.max() < 0.01


def test_positions_in_degrees_place_a_model_or_join_its_survey():
    rows = ("{},{},{}\n".format(name, *HALL.lat_lon(*at, 9)) for name, at in RADIOS.items())
    Path("radios.csv").write_text("id,lat,lon\n" + "".join(rows))
    for arguments in ["radios.csv"], ["east.csv", "--positions", "radios.csv", *NEAREST]:
        radiofix("fit", *arguments, "-o", "m")
        model = Model.load("m")
        for name, (x, y, _) in model.summary["positions"].items():
            assert HALL.xy(*model.earth.lat_lon(x, y)) == pytest.approx(RADIOS[name], abs=0.02)
    with pytest.raises(RadiofixError, match=r"metres\.csv is in metres"):
        radiofix("fit", "metres.csv", "--positions", "radios.csv", "-o", "m")


def test_a_later_import_shares_the_frame_also_after_a_restore(store, redis, tmp_path):
    assert add(store, "east.csv").scans == 12
    earth = store.site.get().earth
    write_backup(store, tmp_path / "backup")
    with open_store(redis.url) as other:
        restore_backup(other, tmp_path / "backup")
        assert add(other, "hall.csv").scans == 32  # the others are there already
        assert in_hall(other) == {(x, y) for x in range(0, 31, 3) for y in range(0, 13, 4)}
        remove_import(other, "east.csv")
        assert other.site.get().earth == earth


def test_a_placed_site_keeps_its_frame(store):
    store.site.put(Site(earth=HALL))
    add(store, "hall.csv")
    assert add(store, "metres.csv") is None  # the very same scans
    remove_import(store, "hall.csv")
    assert store.site.get().earth == HALL


def test_removing_a_swapped_import_takes_back_its_place(store):
    Path("swapped.csv").write_text(survey_text().replace("lat,lon", "lon,lat"))
    add(store, "swapped.csv")
    with pytest.raises(RadiofixError, match="swapped"):
        add(store, "hall.csv")
    remove_import(store, "swapped.csv")
    add(store, "hall.csv")
    assert store.site.get().earth.distance(HALL.lat, HALL.lon) < 100


@pytest.mark.parametrize("what", ["survey", "model", "drawing"])
def test_a_site_in_metres_is_not_mixed_with_degrees(store, what):
    if what == "survey":
        add(store, "metres.csv")
    elif what == "model":
        push_model(store, fit(read_survey("metres.csv"), "nearest"))
    else:
        store.site.put(Site(floors=[{"name": "1", "transmitters": [{"id": "a", "x": 0, "y": 0}]}]))
    before, survey = store.revisions(), read_survey("hall.csv")
    for attempt in (
        lambda: add(store, "hall.csv"),
        lambda: fit_survey_file(store, survey, "scan"),
        lambda: push_model(store, fit(survey, "nearest")),
    ):
        with pytest.raises(RadiofixError, match=f"site's {what} is in metres and has no place"):
            attempt()
    assert store.revisions() == before


def test_a_pushed_model_places_the_site_and_no_other_frame_gets_in(store):
    first = Model.from_bytes(fit(read_survey("east.csv"), "nearest").to_bytes())
    push_model(store, first)
    with pytest.raises(RadiofixError, match="but the site has"):
        push_model(store, fit(read_survey("hall.csv"), "nearest"))
    add(store, "hall.csv")
    refit(store, force=True)
    rename_floor(store, "1", "Ground")
    store.models.rollback()
    assert ActiveModels(store).portable("scan").earth == store.site.get().earth == first.earth
    assert (0, 0) in in_hall(store)


def test_a_site_file_keeps_the_place_or_says_that_it_does_not(store):
    add(store, "hall.csv")
    earth = store.site.get().earth
    for fields, now, notes in (
        ({}, earth, 0),
        ({"earth": dict(HALL)}, HALL, 1),
        ({"earth": None}, None, 1),
    ):
        import_site(store, SiteFile.parse(json.dumps({"floors": [], **fields}).encode(), "file"))
        assert (store.site.get().earth, len(drawing_doubts(store, ActiveModels(store)))) == (
            now,
            notes,
        )
