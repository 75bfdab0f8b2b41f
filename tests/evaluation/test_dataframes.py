"""`fit` and `locate` on the tables and arrays that a researcher has."""

import numpy as np
import pandas as pd
import pytest

import radiofix

KNN = "knn:k=3"
PLACE = ["x", "y", "floor", "room"]


@pytest.fixture(scope="module")
def model(survey):
    return radiofix.fit(survey, KNN)


@pytest.fixture(scope="module")
def positions(survey):
    """Each transmitter at the point where it is strongest."""
    rows = survey.dense(-200).argmax(axis=0)
    x, y = survey.xy[rows].T
    return pd.DataFrame({"id": survey.transmitters, "x": x, "y": y, "floor": survey.floor[rows]})


def test_x_and_y_are_a_survey(table, later_table, model):
    rssi, places = table.drop(columns=PLACE), table[PLACE]
    assert radiofix.fit(rssi, places, KNN).id == model.id
    assert radiofix.fit(table, places.set_axis(table.index[::-1]), method=KNN).id == model.id
    by_order = radiofix.fit(rssi.to_numpy(), places.to_numpy(), KNN)
    scans = later_table[rssi.columns].to_numpy()
    assert by_order.locate(scans).equals(
        model.locate(later_table).reset_index(drop=True).astype({"room": "str"})
    )
    with pytest.raises(radiofix.RadiofixError, match="by name"):
        model.locate(scans)
    with pytest.raises(radiofix.RadiofixError, match="X with its y"):
        radiofix.fit(scans)


def test_a_model_locates_a_dataframe_or_a_row(model, later_table, tmp_path):
    model.save(tmp_path / "model")
    fixes = radiofix.Model.load(tmp_path / "model").locate(later_table)
    assert fixes.equals(radiofix.locate(model, later_table))
    assert np.hypot(fixes.x - later_table.x, fixes.y - later_table.y).mean() < 5
    assert model.locate(later_table.iloc[5])[["x", "y"]].equals(fixes.iloc[[5], :2])


@pytest.mark.parametrize("dtype", ["int64", "int8", "Int64", "float64", "str", object, "category"])
def test_floors_are_like_the_inputs(model, later_table, dtype):
    scans = later_table.astype({"floor": dtype})
    floors = radiofix.locate(model, scans)["floor"]
    assert floors.dtype == scans["floor"].dtype
    assert (floors == scans["floor"]).mean() > 0.9


@pytest.mark.parametrize("dtype", [int, "category"])
def test_a_floor_that_the_input_lacks_is_a_number_too(model, later_table, dtype):
    scans = later_table.assign(floor=1).astype({"floor": dtype})
    assert {*radiofix.locate(model, scans)["floor"].tolist()} == {1, 2}


def test_a_named_floor_stays_text_among_numbers(table, later_table):
    model = radiofix.fit(table.assign(floor=table.floor.map({1: "1", 2: "Roof"})), KNN)
    assert {*model.locate(later_table)["floor"]} == {1, "Roof"}


def test_scans_with_no_labels_get_those_of_the_survey(table, later_table):
    number = {name: 100 + code for code, name in enumerate(table.room.unique())}
    model = radiofix.fit(table.assign(room=table.room.map(number)), KNN)
    fixes = model.locate(later_table.drop(columns=PLACE))
    assert (fixes.floor == later_table.floor).mean() > 0.9
    assert (fixes.room == later_table.room.map(number)).mean() > 0.5


def test_rooms_are_spelt_like_the_inputs(model, later_table):
    scans = later_table.rename(columns={"room": "Room name"})
    scans["Room name"] = scans["Room name"].str.upper()
    assert (model.locate(scans).room == scans["Room name"]).mean() > 0.5


def test_a_blank_row_keeps_its_place_and_integers_stay_integers(model, later_table):
    scans = later_table.head(3).astype({"floor": "Int64"}).reindex(["gap", *later_table.index[:3]])
    fixes = model.locate(scans)
    assert fixes.index.equals(scans.index)
    assert fixes.x.isna().tolist() == [True, False, False, False]
    deaf = later_table.head(2).copy()
    deaf.iloc[0, len(PLACE) :] = np.nan
    assert model.locate(deaf).floor.tolist() == [pd.NA, later_table.floor.iloc[1]]
    assert model.locate(deaf).floor.dtype == "Int64"


def test_positions_may_be_a_dataframe(survey, positions, tmp_path):
    positions.to_csv(path := tmp_path / "positions.csv", index=False)
    fitted = radiofix.fit(survey, KNN, positions=path)
    assert len(fitted.summary["positions"]) == len(positions)
    for given in (positions, positions.set_index("id").rename_axis(None)):
        assert radiofix.fit(survey, KNN, positions=given).id == fitted.id
    assert radiofix.fit(positions, "propagation").id == radiofix.fit(path, "propagation").id
    layout = radiofix.evaluate(survey, KNN, folds=2, positions=positions).plan.layout
    assert len(layout.transmitters) == len(positions)
    with pytest.raises(radiofix.RadiofixError, match=r"^DataFrame of positions"):
        radiofix.fit(survey, KNN, positions=positions.drop(columns="id"))
