"""The place, time and device of each row, and the checks that a survey's must pass."""

from typing import Any

import numpy as np
import pandas as pd

from radiofix_estimator.core import Bools, Floats, Scans, Texts
from radiofix_estimator.core.scans import Labels
from radiofix_estimator.core.text import list_names
from radiofix_estimator.surveys.cell_text import NO_FLOOR
from radiofix_estimator.surveys.description import MAX_NAMED
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.roles import LATITUDES, LONGITUDES, ROOM_NAMES_WITHOUT_XY
from radiofix_estimator.surveys.table import Table
from radiofix_estimator.surveys.times import read_times

DEGREE_SPAN = 0.05  # 5 km in degrees, and too small for a site in metres


def read_labels(table: Table, roles: dict[str, int], hints: Hints) -> Labels:
    """The labels of each row."""
    return Labels(
        xy=_coordinates(table, roles),
        floor=np.where(_says_no_floor(table, roles), "", table.labels(roles.get("floor"))),
        room=table.labels(roles.get("room")),
        time=read_times(table, roles["time"], hints.time_format) if "time" in roles else None,
        device=table.labels(roles.get("device")),
    )


def read_moves(table: Table, roles: dict[str, int]) -> Floats | None:
    """The `dx` and `dy` of each row, if any has them."""
    moves = _pairs(table, roles["dx"], roles["dy"]) if "dx" in roles else None
    return None if moves is None or np.isnan(moves).all() else moves


def label_table(scans: Scans) -> pd.DataFrame:
    """Each scan's x, y, floor, room, time and device, with NaN where unknown."""

    def known(texts: Texts) -> "pd.Series[Any]":
        return pd.Series(texts, dtype=object).where(texts != "")

    return pd.DataFrame(scans.xy, columns=["x", "y"]).assign(
        floor=known(scans.floor),
        room=known(scans.room),
        time=scans.time,
        device=known(scans.device),
    )


def check_place_columns(table: Table, roles: dict[str, int], spare: list[int]) -> None:
    """Refuse a table that has no usable places. Columns that are `spare` could hold them."""
    if not roles.keys() & {"x", "y", "room"}:
        names = list_names([table.header[column] for column in spare], MAX_NAMED)
        advice = (
            f"If they are among {names}, pass --column x=NAME --column y=NAME, or "
            "--column room=NAME"
            if spare
            else "Add them to say where each scan was made"
        )
        raise table.error(None, f"a survey needs the columns x and y, or room. {advice}")
    xy = _coordinates(table, roles)
    if xy is None:
        return
    fixed = ~np.isnan(xy[:, 0]) & xy.any(axis=1)  # a GPS with no fix writes 0,0
    if fixed.any() and _in_degrees(xy[fixed], table.keys[roles["x"]]):
        row, x, y = fixed.argmax(), roles["x"], roles["y"]
        ignore = f'--ignore "{table.header[x]}" --ignore "{table.header[y]}"'
        has_rooms = "room" in roles or table.find(*ROOM_NAMES_WITHOUT_XY) is not None
        raise table.error(
            row,
            f"{table.quote(row, x)} and {table.quote(row, y)}, which look like degrees. Convert "
            f"them to metres (UTM will do){f', or go by rooms with {ignore}' if has_rooms else ''}",
        )


def check_places(table: Table, roles: dict[str, int], survey: Scans) -> None:
    """Refuse a survey in which a scan lacks its place. The table has a row for each scan."""
    placeless = ~survey.has_xy & (survey.room == "")
    if placeless.any():
        row = placeless.argmax()
        cells = [table.quote(row, roles[role]) for role in ("x", "room") if role in roles]
        raise table.error(row, f"{' and '.join(cells)}, but every survey scan needs a place")
    forgotten = (survey.floor == "") & ~_says_no_floor(table, roles)
    if forgotten.any() and (survey.floor != "").any():
        raise table.error(
            forgotten.argmax(),
            f"the floor is empty, though other scans have one. Fill it in ({NO_FLOOR} is a floor "
            f"with no name), or on a site with one floor pass --ignore "
            f'"{table.header[roles["floor"]]}"',
        )


def _says_no_floor(table: Table, roles: dict[str, int]) -> Bools:
    return np.asarray(table.texts(roles.get("floor"), str.lower) == NO_FLOOR)


def _coordinates(table: Table, roles: dict[str, int]) -> Floats | None:
    if "x" not in roles and "y" not in roles:
        return None
    for role, other in ("xy", "yx"):
        if role not in roles:
            name = table.header[roles[other]]
            raise table.error(
                None,
                f"there is a column {name} but none for {role}. Name it with --column {role}=NAME, "
                f'or pass --ignore "{name}"',
            )
    return _pairs(table, roles["x"], roles["y"])


def _pairs(table: Table, x: int, y: int) -> Floats:
    """(rows, 2) metres from two columns, which each row fills both of or neither."""
    xy = np.column_stack([table.metres(x), table.metres(y)])
    halves = np.isnan(xy).sum(axis=1) == 1
    if halves.any():
        row = halves.argmax()
        column = x if np.isnan(xy[row, 0]) else y
        raise table.error(row, f"{table.quote(row, column)}, not a number")
    return xy


def _in_degrees(xy: Floats, name: str) -> bool:
    span = np.ptp(xy, axis=0).max()
    if np.abs(xy).max() > 180:  # UJIIndoorLoc keeps metres under the name of longitude
        return False
    return bool(span < 1 if name in LONGITUDES + LATITUDES else 0 < span < DEGREE_SPAN)
