"""A site's drawing and its transmitters' positions reach a method by every way to fit."""

import json

import numpy as np
import pandas as pd
import pytest
import shapely
from typer.testing import CliRunner

import radiofix
from radiofix.commands import evaluate, fit, surveys
from radiofix_broker.commands import App
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.methods.knn import Knn
from radiofix_estimator.surveys import to_frames
from radiofix_schemas.limits import MAX_POSITIONS
from radiofix_schemas.site import Site
from radiofix_site.modelling.fitting import adopt_survey, refit
from radiofix_store import open_store
from tests.support.dashboard import finish, serving

MAC = "02:00:00:aa:00:01"
LAB, GROUND = shapely.box(0, 0, 4, 6), shapely.box(0, 0, 12, 6)
FLOOR = {
    "name": "1",
    "rooms": [{"name": "Lab", "geometry": shapely.geometry.mapping(LAB)}],
    "zones": [{"name": "Desk", "geometry": shapely.geometry.mapping(LAB)}],
    "walkable": [shapely.geometry.mapping(GROUND)],
    "transmitters": [{"id": "02-00-00-AA-00-01", "x": 0, "y": 0}, {"id": "B", "x": 12, "y": 0}],
}
SITE = Site(floors=[FLOOR])


def layout(floor="1", b=(12, 0)):
    return Layout({MAC: (0, 0, floor), "b": (*b, floor)}, {(floor, "Lab"): LAB}, {floor: GROUND})


def table(*floors):
    x, y = np.mgrid[0:12:2, 0:6:2].reshape(2, -1)
    one = pd.DataFrame({"x": x, "y": y, MAC: -40 - 3 * x, "b": -80 + 3 * x, "c": -50 - 4 * y})
    return pd.concat([one.assign(floor=floor) for floor in floors]) if floors else one


@pytest.fixture
def seen(monkeypatch):
    """The layout that each fit of knn is given. A method of the table can be saved and pushed."""
    layouts = []

    def record(cls, layout, survey, settings, seed):
        layouts.append(layout)
        return cls.fit(survey, settings, seed)

    monkeypatch.setattr(Knn, "fit_in", classmethod(record))
    return layouts


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table("1").to_csv("survey.csv", index=False)
    (tmp_path / "site.json").write_text(json.dumps({"floors": [FLOOR]}))
    (tmp_path / "positions.csv").write_text("id,x,y,floor\nB,11,1,1\n")


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as opened:
        opened.models.push(radiofix.fit("survey.csv", "knn:k=3"))
        yield opened


def run(line):
    app = App()
    app.command()(fit.fit)
    app.command()(evaluate.evaluate)
    app.add_typer(surveys.app, name="surveys")
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def all_are(seen, expected):
    """Whether there were several fits, as of folds, and each had this layout."""
    return len(seen) > 1 and all(same(each, expected) for each in seen)


def same(found, expected):
    shapes = [(found.rooms, expected.rooms), (found.walkable, expected.walkable)]
    return found.transmitters == expected.transmitters and all(
        ours.keys() == theirs.keys() and all(ours[key].equals(theirs[key]) for key in ours)
        for ours, theirs in shapes
    )


@pytest.mark.parametrize(
    "line",
    [
        "fit survey.csv -o site.model",
        "evaluate survey.csv --folds 2 --vary knn:k=1,2 --remove-transmitters",
        "evaluate survey.csv --test survey.csv",
        "evaluate survey.csv --leave-one-out --remove-transmitters",
    ],
)
def test_the_commands_pass_it_on_and_positions_win(seen, line):
    run(f"{line} --method knn:k=3 --site-file site.json --positions positions.csv")
    assert all_are(seen, layout(b=(11, 1)))


@pytest.mark.parametrize("call", [radiofix.fit, radiofix.evaluate])
def test_the_library_passes_it_on(seen, call):
    call(table("1"), "knn:k=3", site_file="site.json", positions="positions.csv")
    assert all_are(seen, layout(b=(11, 1)))


def test_without_files_it_is_empty(seen):
    radiofix.fit("survey.csv", "knn:k=3")
    assert all_are(seen, Layout())


@pytest.mark.parametrize("entry", ["command", "up", "dashboard"])
def test_stored_fits_use_the_stored_site(store, seen, request, entry):
    store.site.put(SITE)
    survey = radiofix.read_survey("survey.csv")
    if entry == "up":  # and demo
        adopt_survey(store, survey)
    else:
        store.surveys.add(to_frames(survey))
    if entry == "command":
        run(f"surveys refit --store {store.database.name}")
    if entry == "dashboard":
        with serving(request.getfixturevalue("embedded").url, store.database.name) as served:
            assert finish(served.api, served.api.post("models/refit"))["result"]["active"]
            assert finish(served.api, served.api.post("survey/weak-spots"))["result"]["areas"]
    # The model that was active is stood in for as it was fitted: with no positions.
    stand_ins = [each for each in seen if not each.transmitters]
    assert len(stand_ins) == 5
    assert all_are([each for each in seen if each.transmitters], layout())


def test_a_refit_keeps_a_pushed_models_positions_until_the_site_has_some(store, seen):
    store.surveys.add(to_frames(radiofix.read_survey("survey.csv")))
    store.models.push(radiofix.fit("survey.csv", "knn:k=3", positions="positions.csv"))
    refit(store)
    assert all_are(seen, Layout({"b": (11, 1, "1")}))
    seen.clear()
    store.site.put(SITE)
    refit(store)
    assert same(seen[0], layout())


def test_a_survey_with_no_floors_is_of_the_sites_first(seen, tmp_path):
    (tmp_path / "site.json").write_text(json.dumps({"floors": [FLOOR, {"name": "2"}]}))
    radiofix.fit(table(), "knn:k=3", site_file="site.json", positions="positions.csv")
    assert all_are(seen, layout("", b=(11, 1)))


@pytest.mark.parametrize(
    ("floors", "text", "floor"),
    [((), "id,x,y,floor\nb,1,2,G", ""), (("G",), "mac;x;y;rssi\nb;1;2;-60", "G")],
)
def test_an_only_floor_need_be_named_on_one_side_only(seen, tmp_path, floors, text, floor):
    (tmp_path / "positions.csv").write_text(text)
    radiofix.fit(table(*floors), "knn:k=3", positions="positions.csv")
    assert all_are(seen, Layout({"b": (1, 2, floor)}))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,x,y,floor\nz,1,2,1", r"name none of the survey's .* b, c\), only z"),
        ("id,x,y,floor\nb,1,2,G", r"lacks the floor of b \(floor G\); it has floor 1, floor 2"),
        ("id,x,y\nb,1,2", "Give the positions and the survey a floor column"),
        ("x,y,b,c\n1,2,-50,-60", "with the columns id, x and y"),
        ("id,x,y\nb,1,2\nB,3,4", "b is also on line 2"),
        ("id,x,y\n" + "b,1,2\n" * (MAX_POSITIONS + 1), "limit of 10,000 positions"),
    ],
    ids=lambda text: text[:20],
)
def test_positions_that_cannot_be_used_are_refused(tmp_path, text, cause):
    (tmp_path / "positions.csv").write_text(text)
    with pytest.raises(radiofix.RadiofixError, match=cause):
        radiofix.fit(table("1", "2"), "knn:k=3", positions="positions.csv")


def test_positions_on_a_floor_that_was_not_surveyed_are_left_out_and_named(seen, tmp_path):
    (tmp_path / "positions.csv").write_text("id,x,y,floor\nb,1,2,1\nc,3,4,7\n")
    said = run("fit survey.csv -o site.model --method knn:k=3 --positions positions.csv")
    assert "the survey lacks the floor of c (floor 7)" in said
    assert "3 used, 1 of them at known positions" in said
    assert all_are(seen, Layout({"b": (1, 2, "1")}))


def test_a_sites_positions_for_its_other_kind_of_model_stop_no_fit(store, seen):
    store.site.put(Site(floors=[{"name": "1", "transmitters": [{"id": "hall", "x": 0, "y": 0}]}]))
    store.surveys.add(to_frames(radiofix.read_survey("survey.csv")))
    assert "The site's positions are not used" in run(
        f"surveys refit --store {store.database.name}"
    )
    assert all_are(seen, Layout())


def test_a_site_file_of_other_floors_is_refused():
    with pytest.raises(radiofix.RadiofixError, match=r"\(1\) are not the survey's \(G\)"):
        radiofix.fit(table("G"), site_file="site.json")


def test_a_transmitter_stands_in_one_place():
    again = {"name": "2", "transmitters": [{"id": MAC, "x": 0, "y": 0}]}
    with pytest.raises(radiofix.RadiofixError, match=f"2 transmitters are named '{MAC}'"):
        Site.parse(json.dumps({"floors": [FLOOR, again]}).encode(), "site.json")
