"""Where a survey is dense or thin, and where more of it would help most, as plain values."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from radiofix_estimator.core import Scans
from radiofix_estimator.surveys.labels import label_table

CELL_SIZES = (1, 2, 3, 4, 5, 8, 10, 15, 20, 30, 50, 100)  # metres
CELLS_ACROSS = 25  # at most, along the site's longer side
PLACES_PER_CELL = 2  # at least, on average, so that a cell's error is more than one point's luck
FLOOR_PENALTY = 4.0  # metres added to the error when ranking, about the height of a storey
CAP_QUANTILE = 0.95  # caps errors when ranking, so that one outlier decides nothing


class AreaStats(NamedTuple):
    """A square of a floor or, in a survey without coordinates, a room. None is unknown."""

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


def areas(
    survey: Scans, scored: pd.DataFrame | None = None, size: float | None = None
) -> list[AreaStats]:
    """The areas that were surveyed or tested, the neediest first. By default `size` suits the site.

    Need is the error on held-out scans over √(1 + places surveyed there), since one more place
    does most where errors are large and the survey is thin.
    """
    size = (size or _cell_size(survey)) if survey.has_xy.any() else None
    scans = label_table(survey).fillna({"floor": ""})
    scans = scans.assign(heard=survey.counts, place=survey.xy @ [1, 1j])
    table = scans.groupby(_cells(scans, size)).agg(
        scans=("heard", "size"),
        places=("place", "nunique"),
        heard=("heard", "mean"),
        **({"room": ("room", _commonest)} if size else {}),
    )
    if scored is not None:
        table = table.join(_errors(scored, size, floors=any(survey.floor)), how="outer")
        table["need"] = table["loss"] / np.sqrt(1 + table["places"].fillna(0))
        table["need"] /= table["need"].max() or 1
        table = table.sort_values("need", ascending=False, kind="stable")
    table = table.reset_index().round(3).assign(size=size).reindex(columns=AreaStats._fields)
    table["floor"] = table["floor"].where(table["floor"] != "")
    counts = ["scans", "places", "tested"]
    table[counts] = table[counts].fillna(0).astype(int)
    rows = table.astype(object).where(table.notna(), None).to_numpy()
    return [AreaStats(*row) for row in rows]


def _errors(scored: pd.DataFrame, size: float | None, *, floors: bool) -> pd.DataFrame:
    loss = 1 - scored["room_hit"]
    if size:
        loss = scored["error"] + FLOOR_PENALTY * (scored["floor_hit"] == 0)
        loss = loss.clip(upper=float(loss.quantile(CAP_QUANTILE)))
    tests = pd.DataFrame(
        {
            "x": scored["true_x"],
            "y": scored["true_y"],
            "floor": scored["true_floor"].fillna(scored["floor"]).fillna("") if floors else "",
            "room": scored["true_room"],
            "error": scored["error"],
            "room_hit": scored["room_hit"],
            "taken_for": scored["room"].where(scored["room_hit"] == 0),
            "loss": loss,
            "place": scored["true_x"] + 1j * scored["true_y"],
        }
    ).dropna(subset="loss")
    cells = tests.groupby(_cells(tests, size))
    table = cells[["error", "room_hit", "loss"]].mean()
    if size:  # a square with few tested places is shrunk towards the site's mean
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
