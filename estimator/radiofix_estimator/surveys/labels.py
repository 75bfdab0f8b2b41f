"""The place, time and device of each row, and the checks that a survey's must pass."""

from typing import Any

import numpy as np
import pandas as pd

from radiofix_estimator.core import Bools, Floats, Scans, Texts
from radiofix_estimator.core.projection import Projection, anchor_near, distances
from radiofix_estimator.core.scans import Labels
from radiofix_estimator.core.text import list_names
from radiofix_estimator.surveys.cell_text import NO_FLOOR
from radiofix_estimator.surveys.degrees import read_degrees
from radiofix_estimator.surveys.description import MAX_NAMED
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.table import Table
from radiofix_estimator.surveys.times import read_times
from radiofix_schemas.earth import MAX_REACH, Earth


def read_coordinates(
    table: Table, roles: dict[str, int], hints: Hints, notes: list[str], *, placed: bool = True
) -> tuple[Floats | None, Earth | None]:
    """Each row's x and y, and their frame if the table has degrees.

    The places of scans that need none are kept out of the frame that other files share.
    """
    projection = hints.projection if placed else Projection()
    degrees = read_degrees(table, roles, hints, notes)
    if degrees is None:
        xy = _metres(table, roles)
        if xy is not None and not np.isnan(xy).all():
            projection.add_metres(table.name)
        return xy, None
    if np.isnan(degrees).all():
        return degrees, None
    _check_reach(table, roles, degrees, placed=placed)
    xy = projection.project(degrees, table.name)
    if placed and (earth := projection.earth):
        notes.append(f"Projected to metres, with {earth}")
    return xy, projection.earth


def read_labels(table: Table, roles: dict[str, int], hints: Hints, xy: Floats | None) -> Labels:
    """The labels of each row."""
    return Labels(
        xy=xy,
        floor=np.where(_says_no_floor(table, roles), "", table.labels(roles.get("floor"))),
        room=table.labels(roles.get("room")),
        time=read_times(table, roles["time"], hints.time_format) if "time" in roles else None,
        device=table.labels(roles.get("device")),
    )


def read_moves(table: Table, roles: dict[str, int]) -> Floats | None:
    """The `dx` and `dy` of each row, if any has them."""
    moves = table.pairs([roles["dx"], roles["dy"]], table.metres) if "dx" in roles else None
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
            "--column room=NAME; for both x and y in one cell, --column point=NAME"
            if spare
            else "Add them to say where each scan was made"
        )
        raise table.error(None, f"a survey needs the columns x and y, or room. {advice}")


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


def _metres(table: Table, roles: dict[str, int]) -> Floats | None:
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
    return table.pairs([roles["x"], roles["y"]], table.metres)


def _check_reach(table: Table, roles: dict[str, int], degrees: Floats, *, placed: bool) -> None:
    """Refuse a point that is far from the others or, where no place is needed, blank it."""
    fixed = np.flatnonzero(~np.isnan(degrees[:, 0]))
    metres = distances(anchor_near(degrees[fixed]), degrees[fixed])
    far = metres > MAX_REACH
    if placed and far.any():
        row = fixed[far.argmax()]
        raise table.error(
            row,
            f"{table.quote(row, roles['y'])} and {table.quote(row, roles['x'])}, which is"
            f" {metres[far][0] / 1000:,.0f} km from the middle of the file. A site reaches"
            f" {MAX_REACH / 1000:.0f} km at most, so correct or remove such rows",
        )
    degrees[fixed[far]] = np.nan
