"""A table of where transmitters or receivers stand: `id,x,y`, and optionally `floor` and `room`."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from radiofix_estimator.core import Places, Scans
from radiofix_estimator.surveys.files import TableError, load
from radiofix_estimator.surveys.header import parse_table
from radiofix_estimator.surveys.labels import check_places, read_labels
from radiofix_estimator.surveys.roles import NAMES, Hints, assign_roles, named_columns
from radiofix_estimator.surveys.table import Table
from radiofix_schemas.names import transmitter_id

ID_NAMES = (*NAMES["transmitter"], *NAMES["receiver"], "id", "address", "name")
MIN_POSITIONS = 3  # with fewer, a device and its mirror image hear the same
_LARGEST_FILE = 2**18  # bytes, or some 5,000 rows; anything larger is taken for a survey
_ABOUT_A_TRANSMITTER = re.compile(
    r"(pos)?z|height|altitude|elevation|channel|band|freq(uency)?|major|minor|.*power|.*1m"
)


@dataclass(frozen=True, eq=False)
class Positions:
    """Transmitters in order of id, and the place of each."""

    ids: tuple[str, ...]
    places: Places


def read_positions(path: str | PathLike[str], hints: Hints | None = None) -> Positions | None:
    """The positions that a file lists, or None if it is to be read as a survey."""
    file, hints = Path(path), hints or Hints()
    if not file.is_file() or file.stat().st_size > _LARGEST_FILE:
        return None
    try:
        table = parse_table(str(file), load(file), {*hints.known, *ID_NAMES}, hints.sheet)
        roles = assign_roles(table, hints)
    except TableError:
        return None  # the survey reader knows more formats, and else reports the same error
    named = [name for role, name in hints.columns.items() if role in {"transmitter", "receiver"}]
    taken = [*roles.values(), *named_columns(table, hints.ignore)]
    ids = named_columns(table, named) or [
        table.keys.index(name) for name in ID_NAMES if name in table.keys
    ]
    if not ids or "x" not in roles or "rssi" in roles or _may_hold_rssi(table, taken + ids):
        return None
    return _positions(table.take(np.flatnonzero(table.filled.any(axis=1))), ids[0], roles)


def _may_hold_rssi(table: Table, besides: Collection[int]) -> bool:
    numbers = np.isfinite(table.word_values)[table.codes].sum(axis=0)
    return any(
        numbers[column] and column not in besides and not _ABOUT_A_TRANSMITTER.fullmatch(key)
        for column, key in enumerate(table.keys)
    )


def _positions(table: Table, column: int, roles: dict[str, int]) -> Positions:
    labels = Scans.from_dense(np.empty((len(table), 0)), (), **read_labels(table, roles))
    table.metres(roles["x"], required=True)
    check_places(table, roles, labels)
    rows: dict[str, int] = {}
    for row, name in enumerate(table.texts(column, transmitter_id)):
        if not name:
            raise table.error(row, f"{table.quote(row, column)}, but each position needs an id")
        if name in rows:
            raise table.error(row, f"{name} is also on line {table.lines[rows[name]]}. Keep one")
        rows[name] = row
    if len(np.unique(labels.xy, axis=0)) < MIN_POSITIONS:
        raise table.error(
            None, f"locating without a survey takes {MIN_POSITIONS} different positions or more"
        )
    ids = sorted(rows)
    return Positions(tuple(ids), Places.of(labels.take([rows[name] for name in ids])))
