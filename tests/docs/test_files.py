"""The examples that need no server: surveying into a file, fitting, locating and evaluating."""

import io
import logging
import re
import shutil

import numpy as np
import pandas as pd

import radiofix
from tests.docs.pages import examples
from tests.support.live import OFFICE, office_scan

MAX_ERROR = 5.0  # metres; guessing the middle of the office is off by about 9
QUICK = {"RADIOFIX_FOLDS": 2}


def mean_error(sandbox, fixes):
    truth = pd.read_csv(sandbox.folder / "truth.csv")
    assert len(fixes) == len(truth)
    return np.hypot(fixes.x - truth.x, fixes.y - truth.y).mean(skipna=False)


def printed_table(job):
    return pd.read_csv(io.StringIO(job.stdout))


@examples("README.md", example="radiofix evaluate")
def test_a_survey_that_you_already_have(sandbox, example):
    evaluate, fit, locate = example.commands
    assert "knn" in sandbox.run(evaluate, **QUICK).stdout
    assert "knn" in (sandbox.folder / "report.html").read_text()
    sandbox.run(fit)
    assert mean_error(sandbox, printed_table(sandbox.run(locate))) < MAX_ERROR


@examples("docs/guide/evaluation.md", example="radiofix evaluate")
def test_evaluating(sandbox, example):
    plain, every_method, report = example.commands
    assert {"auto", "knn"} <= set(sandbox.run(plain, **QUICK).stdout.split())
    compared = set(sandbox.run(every_method).stdout.split())
    assert {
        "auto",
        "nearest",
        "knn",
        "kernel",
        "histogram",
        "mlp",
        "svr",
        "propagation",
    } <= compared
    sandbox.run(report, **QUICK)
    assert "auto" in (sandbox.folder / "site.html").read_text()


@examples("docs/guide/fitting.md", example="radiofix locate")
def test_locating(sandbox, site_file, example):
    shutil.copy(sandbox.folder / "given.model", sandbox.folder / "site.model")
    single, tracked = example.commands
    sandbox.run(single)
    assert mean_error(sandbox, pd.read_csv(sandbox.folder / "fixes.csv")) < MAX_ERROR
    track = printed_table(sandbox.run(tracked))
    assert mean_error(sandbox, track) < MAX_ERROR
    assert track.speed.max() > 0


@examples("docs/reference/methods.md", example="--method knn")
def test_fitting_other_methods(sandbox, example):
    knn, kernel = example.commands
    for command, settings in ((knn, {"k"}), (kernel, {"sigma", "point"})):
        sandbox.run(command)
        model = radiofix.Model.load(sandbox.folder / "site.model")
        assert settings <= set(model.summary["settings"])
        assert mean_error(sandbox, radiofix.locate(model, sandbox.folder / "scans.csv")) < MAX_ERROR
    assert float(model.summary["settings"]["sigma"]) == 4


@examples("docs/reference/methods.md", table="id,x,y", example="transmitters.csv")
def test_fitting_without_a_survey(sandbox, table, example):
    (sandbox.folder / "transmitters.csv").write_text(table.text)
    sandbox.run(example.text)
    transmitters = pd.read_csv(io.StringIO(table.text))
    for near in transmitters.itertuples():
        scan = dict.fromkeys(transmitters.id, -78) | {near.id: -50}
        assert radiofix.locate(sandbox.folder / "site.model", scan).room.item() == near.room


@examples("docs/reference/methods.md", example="class Loudest")
def test_adding_a_method(sandbox, example):
    (sandbox.folder / "mine.py").write_text(example.text)
    job = sandbox.run("radiofix evaluate survey.csv --method mine:Loudest --errors errors.csv")
    errors = pd.read_csv(sandbox.folder / "errors.csv")
    assert "Loudest" in job.stdout
    assert errors.error.mean() < 1.5 * MAX_ERROR


@examples("docs/guide/surveying.md", example="--walk")
def test_surveying_into_a_file(sandbox, example):
    room, point, walk, fit = example.commands
    sandbox.run(room)
    assert list(read(sandbox, "home.csv").room) == ["kitchen"] * 10
    sandbox.carry_to(12.5, 3, "2")
    sandbox.run(point)
    places = read(sandbox, "office.csv")[["x", "y", "floor", "room"]]
    assert places.to_numpy().tolist() == [[12.5, 3, "2", "lab"]] * 10

    sandbox.carry_to(20, 8, "2")
    walking = sandbox.start(walk, terminal=True)
    for number in (1, 2, 3):
        walking.wait_for(f"point {number} of 3")
        sandbox.wait_for_scans(5)
        walking.press_enter()
    assert walking.wait() == 0, walking.output
    walked = read(sandbox, "office.csv")[10:]
    assert set(zip(walked.y == 0, walked.x == 20, strict=True)) >= {(True, False), (False, True)}
    sandbox.run(fit)
    assert (
        radiofix.locate(sandbox.folder / "office.model", office_scan(12.5, 3, "2")).floor.item()
        == "2"
    )


@examples("docs/guide/surveying.md", example="radiofix here")
def test_private_mode(open_site, sandbox, example):
    shutil.copy(sandbox.folder / "given.model", sandbox.folder / "office.model")
    alone, sharing = example.commands
    here = sandbox.start(alone)
    here.wait_for(r'"room": ?"Reception"')
    assert here.stop() == 0
    site = open_site()
    here = sandbox.start(sharing)
    location = site.wait("location", 1, "phone-1")[0]
    assert (location["room"], location["x"]) == ("Reception", None)
    assert here.stop() == 0


def read(sandbox, name):
    return radiofix.to_dataframe(radiofix.read_survey(sandbox.folder / name))


@examples("docs/reference/survey-files.md", example="x,y,floor,room")
def test_the_wide_form(sandbox, example):
    (sandbox.folder / "wide.csv").write_text(example.text)
    written = pd.read_csv(io.StringIO(example.text), dtype={"floor": str})
    pd.testing.assert_frame_equal(read(sandbox, "wide.csv"), written, check_dtype=False)


@examples("docs/reference/survey-files.md", example="Not heard:")
def test_what_is_understood_of_a_file_like_ujiindoorloc(sandbox, example):
    survey = radiofix.to_dataframe(OFFICE.survey(np.random.default_rng(0), 8, repeats=1))
    rssi = survey.drop(columns=["x", "y", "floor", "room"]).fillna(100)
    rssi.iloc[0], rssi.iloc[1, 0] = 100, 0
    labels = {"LONGITUDE": survey.x * 12, "LATITUDE": survey.y * 12, "FLOOR": survey.floor}
    labels |= dict.fromkeys(["BUILDINGID", "SPACEID", "RELATIVEPOSITION", "USERID", "PHONEID"], 1)
    name = example.text.partition(":")[0]
    rssi.assign(**labels, TIMESTAMP=1_371_713_733).to_csv(sandbox.folder / name, index=False)
    printed = sandbox.run(f"radiofix surveys import {name}").output

    def without_numbers(text):
        return re.sub(r"\d+(, ?\d+)*", "N", text).replace("N scan ", "N scans ")

    assert without_numbers(example.text) in without_numbers(printed)


@examples("docs/reference/survey-files.md", example="Not heard:")
def test_what_is_understood_of_the_real_ujiindoorloc(shared, caplog, example):
    (file,) = shared.rglob(example.text.partition(":")[0])
    with caplog.at_level(logging.INFO):
        radiofix.read_survey(file)
    assert example.text.strip() in "\n".join(caplog.messages)


@examples("docs/guide/relearning.md", example="--recent")
def test_relearning(sandbox, example):
    fit, push, replace, listing, rollback = example.commands
    assert "Wrote model" in sandbox.run(fit).stdout
    first = sandbox.run(push).stdout.split()[1]
    sandbox.run(replace)
    assert "1 replaced" in sandbox.run(listing).stdout
    assert first in sandbox.run(rollback).stdout


@examples("docs/guide/no-survey.md", example="radiofix plan")
def test_planning(sandbox, site_file, example):
    assert re.search(r"With 2 more, at \(.*\), expect", sandbox.run(*example.commands).stdout)
