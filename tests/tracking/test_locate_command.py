import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.api import to_dataframe
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit
from tests.support.processes import run_radiofix
from tests.support.tracks import points, record, walks


@pytest.fixture
def locate(tmp_path, model):
    def run(scans, *options, model=model, status=0):
        model.save(tmp_path / "site.model")
        to_dataframe(scans).to_csv(tmp_path / "scans.csv", index=False)
        done = run_radiofix(
            "locate", "site.model", "scans.csv", *options, status=status, cwd=tmp_path
        )
        return done.stderr if status else list(csv.DictReader(io.StringIO(done.stdout)))

    return run


def test_a_row_for_each_scan_and_text_stays_text(locate, survey, radio, at, rng, tmp_path):
    rooms = np.where(survey.room == "Reception", "=cmd(), é", survey.room)
    model = fit(replace(survey, room=rooms), "knn:k=5")
    readings = [radio.scan(at(5, 3), rng), {"stranger": -50}, {}, radio.scan(at(28, 3), rng)]
    scans = survey.from_readings(readings, device=["@a", "b", "c", "d"])
    assert locate(scans, "-o", "fixes.csv", model=model) == []
    rows = list(csv.DictReader(io.StringIO((tmp_path / "fixes.csv").read_text("utf-8"))))
    assert [row["room"] for row in rows] == ["'=cmd(), é", "", "", "Kitchen"]
    assert [row["device"] for row in rows] == ["'@a", "b", "c", "d"]
    assert [row["outside"] for row in rows] == ["false", "true", "false", "false"]
    assert {rows[1][name] for name in ("x", "y", "floor", "radius95")} == {""}


@pytest.mark.parametrize(
    ("options", "mode", "tracker"),
    [(["--smooth"], "smooth", "bayes"), (["--tracker", "mean"], "track", "mean")],
)
def test_tracks_in_a_site(locate, model, radio, rng, tmp_path, options, mode, tracker):
    scans = walks(radio, rng, devices=2, length=15).take(rng.permutation(30))
    (tmp_path / "site.json").write_text(radio.building.site.model_dump_json())
    rows = locate(scans, *options, "--site-file", "site.json")
    fixes = Locator(model, radio.building.site, tracker).locate(scans, mode)
    np.testing.assert_allclose([[float(row[n]) for n in "xy"] for row in rows], points(fixes))
    assert [row["speed"] and float(row["speed"]) for row in rows] == [
        "" if fix.speed is None else fix.speed for fix in fixes
    ]


def test_a_prior_and_an_explanation(locate, radio, at, rng, tmp_path):
    (tmp_path / "prior.csv").write_text("device,room,weight\ndevice-1,Reception,0\n")
    scans = record(radio, [[at(8, 3)], [at(8, 3)]], rng)
    odd = scans.transmitters[8]
    scans.levels[scans.columns == 8] = -35
    rows = locate(scans, "--prior", "prior.csv", "--explain")
    assert [row["room"] == "Reception" for row in rows] == [True, False]
    assert f"{odd} -35 dBm (expected" in rows[0]["against"]
    assert "dBm" in rows[0]["for"]
    plain = locate(scans, "--explain")
    assert [a["for"] == b["for"] for a, b in zip(rows, plain, strict=True)] == [True, False]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--track"], "--column time=NAME"),
        (["-o", "scans.csv"], "is an input, and would be overwritten"),
        (["--prior", "prior.csv"], "no room named 'Attic'"),
        (["--prior", "floors.csv"], "no floor named '8'"),
        (["--site-file", "site.json"], "(Ground) are not the survey's (1, 2)"),
    ],
)
def test_refusals_name_the_cause(locate, survey, tmp_path, options, cause):
    (tmp_path / "prior.csv").write_text("room,weight\nAttic,2\n")
    (tmp_path / "floors.csv").write_text("room,floor,weight\nReception,8,2\n")
    (tmp_path / "site.json").write_text('{"floors": [{"name": "Ground"}]}')
    assert cause in locate(survey.take(slice(3)), *options, status=1)
