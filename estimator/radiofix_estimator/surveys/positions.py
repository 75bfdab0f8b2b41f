"""A table of where transmitters or receivers stand: `id,x,y`, and optionally `floor` and `room`."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from radiofix_estimator.core import Places, Scans
from radiofix_estimator.core.layout import MIN_POSITIONS, Position
from radiofix_estimator.surveys.description import Log, describe_columns, tell
from radiofix_estimator.surveys.files import TableError, load
from radiofix_estimator.surveys.header import parse_table
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.labels import (
    check_place_columns,
    check_places,
    read_coordinates,
    read_labels,
)
from radiofix_estimator.surveys.points import split_points
from radiofix_estimator.surveys.ranges import range_columns
from radiofix_estimator.surveys.roles import KNOWN, NAMES, assign_roles, claim_roles, named_columns
from radiofix_estimator.surveys.table import Table
from radiofix_schemas.limits import MAX_POSITIONS
from radiofix_schemas.names import transmitter_id

ID_NAMES = (
    *NAMES["transmitter"],
    *NAMES["receiver"],
    *("id", "address", "name", "node", "anchor", "sensor", "receivername", "apname"),
)
_LARGEST_FILE = 2**18  # bytes, or some 5,000 rows; anything larger is taken for a survey
_ABOUT_A_TRANSMITTER = re.compile(
    r"(pos)?z|height|altitude|elevation|channel|band|freq(uency)?|major|minor|.*power|.*1m"
    r"|port|gain|range|battery"
)
_LIKE_RSSI = (10, 150)  # in dBm with either sign, or in percent


@dataclass(frozen=True, eq=False)
class Positions:
    """Transmitters in order of id, and the place of each."""

    ids: tuple[str, ...]
    places: Places

    def by_id(self) -> dict[str, Position]:
        """Each one's x, y and floor."""
        rows = zip(self.ids, self.places.xy.tolist(), self.places.floor_names, strict=True)
        return {name: (x, y, floor) for name, (x, y), floor in rows}


def read_positions(
    path: str | PathLike[str], hints: Hints | None = None, log: Log | None = None
) -> Positions | None:
    """The positions that a file lists, or None if it is to be read as a survey."""
    file, hints = Path(path), hints or Hints()
    if not file.is_file() or file.stat().st_size > _LARGEST_FILE:
        return None
    try:
        table = parse_table(str(file), load(file), {*KNOWN, *ID_NAMES}, hints)
        table, hints = split_points(table, hints)
        roles = assign_roles(table, hints)
    except TableError:
        return None  # the survey reader knows more formats, and else reports the same error
    ids, ignored = _id_columns(table, hints), named_columns(table, hints.ignore)
    table = table.take(table.used)
    if ids and not roles.keys() - {"floor"} and hints.rssi == "dbm":
        _ask_for_coordinates(table, ids[0])
    if (
        "x" not in roles
        or roles.keys() & {"rssi", "range"}
        or range_columns(table)
        or _may_hold_rssi(table, [*roles.values(), *ignored, *ids])
    ):
        return None
    if not ids:
        _ask_for_ids(table, [*(at for role, at in roles.items() if role != "room"), *ignored])
        return None
    positions = _positions(table, ids[0], roles, hints, log)
    if len(np.unique(positions.places.xy, axis=0)) < MIN_POSITIONS:
        raise table.error(
            None, f"locating without a survey takes {MIN_POSITIONS} different positions or more"
        )
    return positions


def read_known_positions(path: str | PathLike[str], hints: Hints, log: Log) -> Positions:
    """The positions in a file that comes with a survey, whose `hints` apply where they fit."""
    plain = Hints(decimal=hints.decimal, projection=hints.projection)
    hints = replace(hints, strict=False) if hints.header else plain
    table = parse_table(str(path), load(Path(path)), {*KNOWN, *ID_NAMES}, hints)
    table, hints = split_points(table, hints)
    roles, ids = claim_roles(table, NAMES, hints), _id_columns(table, hints)
    table = table.take(table.used)
    if not (ids and "x" in roles and len(table)):
        raise table.error(
            None,
            "a table of positions has a row for each transmitter or receiver, with the columns id,"
            " x and y. Name others with --column transmitter=NAME --column x=NAME --column y=NAME",
        )
    if len(table) > MAX_POSITIONS:
        raise table.error(None, f"it has more rows than the limit of {MAX_POSITIONS:,} positions")
    return _positions(table, ids[0], roles, hints, log)


def _id_columns(table: Table, hints: Hints) -> list[int]:
    named = [name for role, name in hints.columns.items() if role in {"transmitter", "receiver"}]
    ignored = named_columns(table, hints.ignore)
    usual = [table.keys.index(name) for name in ID_NAMES if name in table.keys]
    return named_columns(table, named) or [column for column in usual if column not in ignored]


def _may_hold_rssi(table: Table, besides: Collection[int]) -> bool:
    values = table.word_values[table.codes]
    like_rssi = ((abs(values) >= _LIKE_RSSI[0]) & (abs(values) <= _LIKE_RSSI[1])).sum(axis=0)
    numbers_rows = (values == np.arange(1, len(table) + 1)[:, None]).all(axis=0)
    return any(
        like_rssi[at]
        and not (numbers_rows[at] or at in besides or _ABOUT_A_TRANSMITTER.fullmatch(key))
        for at, key in enumerate(table.keys)
    )


def _ask_for_coordinates(table: Table, ids: int) -> None:
    """Raise if each row has an id of its own, and numbers that are no RSSI in dBm."""
    values = table.word_values[table.codes]
    numbers = [table.header[at] for at in np.flatnonzero(np.isfinite(values).all(axis=0))]
    distinct = np.isinf(values[:, ids]).all() and len({*table.codes[:, ids]}) == len(table)
    if distinct and len(numbers) in {2, 3} and not (values <= -_LIKE_RSSI[0]).any():
        raise table.error(
            None,
            "no column is named x or y. If this lists where transmitters or receivers stand, pass "
            f'--column x="{numbers[0]}" --column y="{numbers[1]}"',
        )


def _ask_for_ids(table: Table, besides: Collection[int]) -> None:
    """Raise if a column with another name has what could be an id in each row."""
    for column, name in enumerate(table.header):
        texts = [table.words[code] for code in np.unique(table.codes[:, column])]
        if (
            column not in besides
            and MIN_POSITIONS <= len(table) == len(texts)
            and not any(re.search(r"\s-\d|[\[{,;|]", text) for text in texts)
        ):
            raise table.error(
                None,
                "no column holds RSSI, nor is any named id. If this lists where transmitters or "
                f'receivers stand, pass --column transmitter="{name}"',
            )


def _positions(
    table: Table, column: int, roles: dict[str, int], hints: Hints, log: Log | None
) -> Positions:
    roles = {role: roles[role] for role in ("x", "y", "floor", "room") if role in roles}
    check_place_columns(table, roles, [])
    table.refuse_rounded(column)
    notes: list[str] = []
    xy, earth = read_coordinates(table, roles, hints, notes)
    labels = Scans.from_dense(np.empty((len(table), 0)), (), **read_labels(table, roles, hints, xy))
    for row in np.flatnonzero(~labels.has_xy)[:1].tolist():
        raise table.error(row, f"{table.quote(row, roles['x'])}, which is no position")
    check_places(table, roles, labels)
    rows: dict[str, int] = {}
    for row, name in enumerate(table.texts(column, transmitter_id)):
        if not name:
            raise table.error(row, f"{table.quote(row, column)}, but each position needs an id")
        if name in rows:
            raise table.error(row, f"{name} is also on line {table.lines[rows[name]]}. Keep one")
        rows[name] = row
    ids = sorted(rows)
    columns = describe_columns(table, {"id": column, **roles}, [], in_degrees=bool(earth))
    tell(log, table, f"{len(ids):,} positions", columns + notes)
    return Positions(tuple(ids), Places.of(labels.take([rows[name] for name in ids])))
