"""The Python names and calls of the docs. Each span is evaluated as it is written."""

import re
import time

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt

import radiofix
import radiofix_broker
from tests.docs.pages import examples, spans, tables


def evaluate_spans(page, names, *, heads=True):
    """Evaluate each call or attribute of one of `names`, and with `heads` a table's first column.

    Returns each value under the last name in its span: `load` for `Model.load(path)`.
    """
    rows = [row for table in tables(page) for row in table] if heads else []
    first_column = {span for row in rows for span in next(iter(row.values()))}
    values = {}
    for span in spans(page):
        start = re.match(r"(\w+)[.(]", span)
        if " in " not in span and (span in first_column or (start and start[1] in names)):
            source = span.replace(", ...)", ")").replace("=...", "=None")  # optional arguments
            last = re.sub(r"\(.*\)", "", span).rpartition(".")[2]
            values[last] = eval(source, names)  # noqa: S307
    return values


@pytest.fixture
def figures():
    yield
    plt.close("all")


def public(thing):
    return {name: getattr(thing, name) for name in dir(thing) if not name.startswith("_")}


@examples(
    "docs/reference/library.md",
    example="survey = radiofix",
    grouping="errors.groupby",
    searching="GridSearchCV",
)
@pytest.mark.usefixtures("figures")
def test_the_library(sandbox, monkeypatch, example, grouping, searching):
    monkeypatch.chdir(sandbox.folder)
    names = {}
    exec(example.text, names)  # noqa: S102
    truth, result = pd.read_csv("truth.csv"), names["result"]
    assert np.hypot(names["fixes"].x - truth.x, names["fixes"].y - truth.y).mean() < 5
    by_floor = eval(grouping.text, names)  # noqa: S307
    assert list(by_floor.index) == [("auto", "1"), ("knn:k=6", "1")]
    exec(searching.text, names)  # noqa: S102
    assert radiofix.mean_error(truth[["x", "y"]], names["places"]) < 5
    assert {*names["places"][:, 2]} == {1}

    workbook = pd.read_csv("survey.csv").rename(columns={"x": "East"}).fillna(-105).assign(note="")
    workbook.to_excel("survey.xlsx", sheet_name="Data", index=False)
    later = pd.concat([pd.read_csv("later.csv")] * 2)
    result = radiofix.evaluate(names["survey"], "knn", test=later)
    names |= public(radiofix) | public(result)
    names |= {
        "result": result,
        "methods": ["nearest", "knn"],
        "path": "out",
        "source": "survey.xlsx",
    }
    names["scans"] = radiofix.read_scans("scans.csv")
    got = evaluate_spans(example.page, names)

    assert (
        len(got["read_survey"]) == len(got["read_scans"]) == len(got["posterior"]) == len(workbook)
    )
    assert len(got["to_dataframe"]) == len(truth)
    assert got["locate"].equals(radiofix.locate(got["fit"], names["X"]))
    assert got["locate"].equals(radiofix.locate(got["load"], names["X"]))
    assert list(got["evaluate"].summary.index) == ["nearest", "knn"]
    assert got["best"] == "knn"
    assert len(got["errors"]) == len(later)
    assert len(got["by_setting"]) == 3
    assert got["areas"]
    assert {"write_report", "summary", "differences", "by_scans", "by_transmitters"} <= set(got)
    plots = [name for name in dir(radiofix) if name.startswith("plot_")]
    assert len({got[name].figure for name in plots if got[name].has_data()}) == len(plots)


@examples("docs/guide/evaluation.md", example="GroupKFold")
def test_evaluating_with_scikit_learn(inputs, monkeypatch, example):
    monkeypatch.chdir(inputs)
    names = {}
    exec(example.text, names)  # noqa: S102
    errors = names["result"].errors
    assert list(errors["method"].unique()) == ["k-NN", "SVR"]
    assert errors[["true_room", "fold"]].drop_duplicates()["true_room"].is_unique


def test_the_subscriber(open_site, sandbox):
    client = open_site()
    client.ask("cart-7")
    client.wait("state", 1)
    url = sandbox.url("mqtt", 1883)
    with radiofix_broker.Subscriber(url) as site:
        state = site.get(60)
        names = public(radiofix_broker) | {"site": site, "state": state, "time": time}
        names |= {"broker": url, "url": url, "timeout": 60}
        names |= dict.fromkeys(["username", "password_file", "ca_file"])
        client.ask("cart-8")
        got = evaluate_spans("docs/guide/subscribing.md", names)
    with got["Subscriber"] as second:
        assert isinstance(next(iter(second)), radiofix_broker.Update)
    assert str(got["from_url"]) == url
    assert isinstance(got["get"], radiofix_broker.Update)
    assert (got["connected"], got["dropped"], got["as_of"].device) == (True, 0, "cart-7")
    assert {"locations", "events", "close"} <= set(got)


def test_the_names_of_the_methods_page(inputs):
    model = radiofix.fit(inputs / "survey.csv", "propagation:law=log,noise=8")
    scans = radiofix.read_scans(inputs / "scans.csv")
    names = {"model": model, "scans": scans} | public(model.locate(scans).posterior)
    got = evaluate_spans("docs/reference/methods.md", names, heads=False)
    assert len(got["posterior"]) == len(scans)
    assert got["xy"].shape[1] == 2
    for name in ("floor_chances", "room_chances"):
        assert got[name].reshape(len(scans), -1).sum(axis=1) == pytest.approx(1, abs=1e-4)


def test_the_settings_of_the_methods_page(inputs):
    (rows,) = [
        rows
        for rows in tables("docs/reference/methods.md")
        if {"Method", "Setting"} <= set(rows[0])
    ]
    methods, documented = [], {}
    for row in rows:
        methods = row["Method"] or methods  # an empty cell continues the one above
        for method in methods:
            documented.setdefault(method, set()).update(row["Setting"])
    for method, settings in documented.items():
        with pytest.raises(radiofix.RadiofixError) as refusal:
            radiofix.fit(inputs / "survey.csv", f"{method}:unknown=1")
        assert settings <= set(re.findall(r"\w+", str(refusal.value))), method
