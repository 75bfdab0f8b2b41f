"""Where a survey is dense or thin, and where more of it would help most, as plain values."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from radiofix_estimator.core.scans import Scans
from radiofix_estimator.surveys.labels import label_table

CELL_SIZES = (1, 2, 3, 4, 5, 8, 10, 15, 20, 30, 50, 100)  # metres
CELLS_ACROSS = 25  # at most, along the site's longer side
PLACES_PER_CELL = 2  # at least, on average, so that a cell's error is more than one point's luck
WRONG_FLOOR = 4.0  # metres added to the error when ranking, about the height of a storey
CAP_SHARE = 0.95  # errors are capped at this quantile when ranking, so one wild fix decides nothing


class Area(NamedTuple):
    """A square of a floor or, in a survey without coordinates, a room. None is not known."""

    floor: str | None
    room: str | None  # the commonest here
    x: float | None  # metres, of the centre
    y: float | None
    size: float | None  # metres, of a side
    scans: int  # of the survey
    places: int
    heard: float | None  # transmitters in a survey scan, on average
    tested: int  # scans that were located here
    error: float | None  # metres, their mean
    room_hit: float | None
    taken_for: str | None  # the wrong room that was given most often
    need: float | None  # for more surveying: 1 in the neediest area


def areas(survey: Scans, judged: pd.DataFrame | None = None) -> list[Area]:
    """The areas that were surveyed or tested, the neediest first.

    Need is the error on held-out scans over √(1 + places surveyed there), since one more place
    does most where errors are large and the survey is thin.
    """
    size = _cell_size(survey) if survey.has_xy.any() else None
    scans = label_table(survey).fillna({"floor": ""})
    scans = scans.assign(heard=survey.counts, place=survey.xy @ [1, 1j])
    table = scans.groupby(_cells(scans, size)).agg(
        scans=("heard", "size"),
        places=("place", "nunique"),
        heard=("heard", "mean"),
        name=("room", _commonest),
    )
    if judged is not None:
        table = table.join(_errors(judged, size, floors=any(survey.floor)), how="outer")
        table["need"] = table["loss"] / np.sqrt(1 + table["places"].fillna(0))
        table["need"] /= table["need"].max() or 1
        table = table.sort_values("need", ascending=False, kind="stable")
    rows = table.reset_index().round(3).replace({np.nan: None}).to_dict("records")
    return [
        Area(
            floor=row["floor"] or None,
            room=row.get("room") or row["name"],
            x=row.get("x"),
            y=row.get("y"),
            size=size,
            scans=int(row["scans"] or 0),
            places=int(row["places"] or 0),
            heard=row["heard"],
            tested=int(row.get("tested") or 0),
            error=row.get("error"),
            room_hit=row.get("room_hit"),
            taken_for=row.get("taken_for"),
            need=row.get("need"),
        )
        for row in rows
    ]


def _errors(judged: pd.DataFrame, size: float | None, *, floors: bool) -> pd.DataFrame:
    loss = 1 - judged["room_hit"]
    if size:
        loss = judged["error"] + WRONG_FLOOR * (judged["floor_hit"] == 0)
        loss = loss.clip(upper=float(loss.quantile(CAP_SHARE)))
    tests = pd.DataFrame(
        {
            "x": judged["true_x"],
            "y": judged["true_y"],
            "floor": judged["true_floor"].fillna(judged["floor"]).fillna("") if floors else "",
            "room": judged["true_room"],
            "error": judged["error"],
            "room_hit": judged["room_hit"],
            "taken_for": judged["room"].where(judged["room_hit"] == 0),
            "loss": loss,
            "place": judged["true_x"] + 1j * judged["true_y"],
        }
    ).dropna(subset="loss")
    cells = tests.groupby(_cells(tests, size))
    table = cells[["error", "room_hit", "loss"]].mean()
    if size:  # a square with few tested places is drawn towards the site's mean
        places = cells["place"].nunique()
        table["loss"] = (table["loss"] * places + loss.mean()) / (places + 1)
    return table.assign(tested=cells.size(), taken_for=cells["taken_for"].agg(_commonest))


def _commonest(names: "pd.Series[str]") -> str | None:
    return next(iter(names.mode()), None)


def _cells(table: pd.DataFrame, size: float | None) -> "list[pd.Series[float] | pd.Series[str]]":
    if size is None:
        return [table["floor"], table["room"]]
    return [table["floor"], *((table[axis] // size + 0.5) * size for axis in "xy")]


def _cell_size(survey: Scans) -> float:
    mapped = survey.has_xy
    _, floor = np.unique(survey.floor[mapped], return_inverse=True)
    places = np.unique(np.column_stack([survey.xy[mapped], floor]), axis=0)
    span = np.ptp(places[:, :2], axis=0).max()
    for size in CELL_SIZES:
        cells = len(np.unique(places // [size, size, 1], axis=0))
        if span <= size * CELLS_ACROSS and (len(places) >= PLACES_PER_CELL * cells or size > span):
            return float(size)
    return float(np.ceil(span / CELLS_ACROSS))
