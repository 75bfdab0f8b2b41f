import base64
import json
import re
import subprocess
import sys
from xml.dom import minidom

import pandas as pd
import pytest
from typer.testing import CliRunner

import radiofix
from radiofix.commands.evaluate import evaluate
from radiofix_broker.commands import App
from tests.support.processes import run_radiofix

RIDGE = "sklearn.linear_model:Ridge:alpha=9"
OWN_METHOD = """
from radiofix_estimator.methods.base import Method, Places, Posterior

class First(Method):
    @classmethod
    def fit(cls, survey, settings, seed):
        method = cls()
        method.places = Places.of(survey)
        return method

    def weigh(self, scans, offline, priors):
        return Posterior.at(self.places[[0] * len(scans)])
"""


@pytest.fixture
def folder(tmp_path, survey, later):
    radiofix.to_dataframe(survey).to_csv(tmp_path / "survey.csv", index=False)
    radiofix.to_dataframe(later).to_csv(tmp_path / "test.csv", index=False)
    return tmp_path


def figures(page):
    urls = re.findall(r'<img src="data:image/svg\+xml;base64,([^"]+)" alt="([^"]+)"', page)
    return {title: base64.b64decode(svg).decode() for svg, title in urls}


def test_json_errors_and_report_with_a_researchers_method(folder, later):
    (folder / "mine.py").write_text(OWN_METHOD)
    arguments = (
        "evaluate survey.csv --test test.csv --method mine:First --method knn:k=3 --json "
        "--vary knn:k=1,3 --remove-transmitters --errors errors.csv --report report.html"
    )
    arguments += f" --method {RIDGE}"
    document = json.loads(run_radiofix(*arguments.split(), cwd=folder).stdout)
    assert document["best"] == "knn:k=3"
    assert (document["methods"][2]["method"], document["methods"][2]["settings"]) == (
        RIDGE,
        [{"alpha": 9}],
    )
    assert all(document[key] for key in ("by_scans", "by_setting", "by_transmitters", "areas"))
    errors = pd.read_csv(folder / "errors.csv").groupby("method")["error"]
    for method in document["methods"]:
        assert errors.size()[method["method"]] == len(later)
        assert errors.mean()[method["method"]] == pytest.approx(method["mean"], abs=0.001)
    page = (folder / "report.html").read_text("utf-8")
    assert "http" not in re.sub(r'"data:[^"]*"|http-equiv', "", page)
    titles = " | ".join(figures(page))
    for title in (
        *("within a distance", "Errors of", "confuse", "of knn:k=3, floor 2"),
        *("Where to survey, floor 1", "more scans", "How many transmitters", "k matter"),
        *("Signal of", "against distance"),
    ):
        assert title in titles


def test_the_terminal_table_and_early_refusals(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", [*sys.path])
    app = App()
    app.command()(evaluate)

    def run(arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    printed = run("survey.csv --method nearest --method knn:k=3 --folds 2")
    assert re.search(r"67% are within +\d\.\d\d m +\d\.\d\d m", printed)
    pd.read_csv("survey.csv").rename(columns={"x": "Ost"}).to_csv("other.csv")
    assert "tested on" in run("other.csv --column x=Ost --test test.csv --method nearest")
    for arguments, cause in {
        "--errors survey.csv": "would be overwritten",
        "--report r.html --transmitter x": "never heard x",
        "--test test.csv --folds 3": "folds are for cross-validation",
    }.items():
        with pytest.raises(radiofix.RadiofixError, match=cause):
            run(f"survey.csv {arguments}")


def test_names_stay_text_in_a_report_of_rooms(tmp_path):
    rooms = ["<script>alert(1)</script>", "$\\oops$ 会议室"]
    table = pd.DataFrame({"room": rooms * 10, "<b>a": [-40, -80] * 10, "b": range(-80, -60)})
    radiofix.write_report(radiofix.evaluate(table, "nearest"), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<b>" not in page
    svg = minidom.parseString(figures(page)["Which rooms does nearest confuse?"])  # noqa: S318
    assert set(rooms) <= {text.firstChild.data for text in svg.getElementsByTagName("text")}


def test_dataframes_in_and_out(folder, later):
    model = radiofix.fit(folder / "survey.csv", "knn:k=3")
    scans = pd.read_csv(folder / "test.csv").iloc[[7, 3]]
    fixes = radiofix.locate(model, scans)
    assert list(fixes.index) == [7, 3]
    assert (
        fixes.loc[[3]].to_numpy().tolist()
        == radiofix.locate(model, later.readings(3)).astype({"floor": int}).to_numpy().tolist()
    )
    assert radiofix.locate(model, {})["x"].isna().all()


def test_a_dict_is_read_like_a_row_of_a_file(folder, survey, later):
    radiofix.fit(survey, "knn:k=3").save(folder / "site.model")
    heard = later.readings(3)
    first, second = (heard.popitem()[0] for _ in range(2))
    with_gaps = radiofix.locate(folder / "site.model", heard | {first: float("nan"), second: 100})
    assert with_gaps.equals(radiofix.locate(folder / "site.model", heard))
    assert with_gaps["x"].notna().all()


def test_importing_the_library_is_cheap():
    check = "import radiofix, sys; assert 'numpy' not in sys.modules; assert 'fit' in dir(radiofix)"
    check += "; radiofix.fit; assert not {'sklearn', 'matplotlib'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", check], check=True)
