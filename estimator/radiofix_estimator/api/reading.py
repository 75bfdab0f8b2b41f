"""Scans from whatever holds them. All of it goes through the reader of files, and reads alike."""

import logging
import tempfile
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias, TypedDict, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from radiofix_estimator import surveys
from radiofix_estimator.api.columns import PLACE, Examples, label_examples, place_columns
from radiofix_estimator.core import Scans
from radiofix_estimator.surveys import Source
from radiofix_estimator.surveys.cell_text import heading
from radiofix_estimator.surveys.hints import DecimalMark, RssiUnit, TimeFormat
from radiofix_estimator.surveys.labels import label_table
from radiofix_estimator.surveys.ranges import PREFIX
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import read_site_file

log = logging.getLogger(__package__)

Rows: TypeAlias = "pd.DataFrame | ArrayLike | list[Mapping[str, float]]"
"""A row for each scan. The columns of an array are named 0, 1 and so on."""
Survey: TypeAlias = "Scans | Source | tuple[Rows, Rows]"
Unplaced: TypeAlias = "Scans | Source | Rows | Mapping[str, float]"

_MAX_FLOORS = 200  # more than any building has
_SHAPES = "y has the columns x and y, then any floor and room; or it is one column of rooms"


class Reading(TypedDict, total=False):
    """How to read a file that cannot be understood unaided."""

    columns: Mapping[str, str]  # a column's name by its role, as in {"x": "East"}
    ignore: Collection[str]
    not_heard: float | Collection[float]
    sheet: str
    header: bool
    rssi: RssiUnit
    decimal: DecimalMark
    time_format: TimeFormat


class Targets(NamedTuple):
    """Where scans were made: scikit-learn's `y`."""

    table: pd.DataFrame
    columns: Mapping[str, Hashable]  # of each role, in the table's order

    @classmethod
    def of(cls, y: Rows) -> Self:
        """By its columns' names or, if none has a usual one, by their order."""
        if not isinstance(y, pd.DataFrame | pd.Series):
            y = np.asarray(y, object)  # so that numbers beside text stay numbers
            if y.ndim not in {1, 2}:
                raise RadiofixError(_SHAPES)
        table = pd.DataFrame(y).reset_index(drop=True).infer_objects()
        roles = {column: role for role, column in place_columns(table).items()}
        if not roles and 0 < table.shape[1] <= len(PLACE):
            table.columns = pd.Index(PLACE[: table.shape[1]] if table.shape[1] > 1 else ["room"])
            roles = {column: column for column in table.columns}
        if others := [column for column in table.columns if column not in roles]:
            raise RadiofixError(f"{_SHAPES}. Its column {others[0]} is none of those")
        columns = {roles[column]: column for column in table.columns}
        if not (columns.keys() >= {"x", "y"} or _are_rooms(table, columns)):
            raise RadiofixError(_SHAPES)
        if "floor" in columns and table[columns["floor"]].nunique() > _MAX_FLOORS:
            raise RadiofixError(f"{_SHAPES}. It has over {_MAX_FLOORS} floors; are those heights?")
        return cls(table, columns)

    @property
    def xy(self) -> pd.DataFrame:
        """In the user's own units."""
        return self.table[[self.columns["x"], self.columns["y"]]].astype(float)

    @property
    def examples(self) -> Examples:
        return label_examples(self.table, self.columns)


def read_survey(source: "Source | tuple[Rows, Rows]", **reading: Unpack[Reading]) -> Scans:
    """Read scans that each have a place, from a file, a DataFrame or a pair `(X, y)`."""
    if isinstance(source, str | PathLike | pd.DataFrame):
        return surveys.read_survey(source, surveys.Hints(**reading), log.info)
    if not (isinstance(source, tuple) and len(source) == 2):
        raise RadiofixError("a survey is a file or a DataFrame with places, or else X with its y")
    table, targets = as_table(source[0]), Targets.of(source[1])
    if len(table) != len(targets.table):
        raise RadiofixError(f"X has {len(table):,} rows, but y has {len(targets.table):,}")
    names = {role: str(column) for role, column in targets.columns.items()}
    doubled = table.columns.astype(str).str.casefold().isin([*map(str.casefold, names.values())])
    joined = pd.concat([targets.table, _numbered(table.loc[:, ~doubled])], axis=1)
    reading["columns"] = {**reading.get("columns", {}), **names}
    return _row_for_row(read_survey(joined, **reading), table)


def read_scans(source: "Source | Rows", **reading: Unpack[Reading]) -> Scans:
    """Read scans that need no place, from a file, a DataFrame or an array."""
    if isinstance(source, str | PathLike | pd.DataFrame):
        return surveys.read_scans(source, surveys.Hints(**reading), log.info)
    return read_rows(as_table(source), **reading)


def read_rows(table: pd.DataFrame, **reading: Unpack[Reading]) -> Scans:
    """Exactly one scan for each row, even one that is empty."""
    columns = table if table.shape[1] else table.assign(unheard=np.nan)
    return _row_for_row(read_scans(_numbered(columns), **reading), table)


def to_dataframe(scans: Scans) -> pd.DataFrame:
    """A row for each scan: what is known of it, any move, then its RSSI and any ranges."""
    parts = [label_table(scans).dropna(axis=1, how="all")]
    if scans.moves is not None:
        parts.append(pd.DataFrame(scans.moves, columns=["dx", "dy"]))
    parts.append(pd.DataFrame(scans.dense(), columns=scans.transmitters))
    if ranges := scans.ranges:
        parts.append(pd.DataFrame(ranges.dense(), columns=ranges.transmitters).add_prefix(PREFIX))
    return pd.concat(parts, axis=1)


def shared_hints(site_file: str | PathLike[str] | None) -> surveys.Hints:
    """For all the files of one call, so that those in degrees land in one frame."""
    hints = surveys.Hints()
    if site_file:
        hints.projection.follow(read_site_file(Path(site_file)), str(site_file))
    return hints


def as_survey(source: Survey, hints: surveys.Hints, name: str = "the survey") -> Scans:
    """Read it, unless it is read already, and bring it into the frame of `hints`."""
    scans, frame = source if isinstance(source, Scans) else read_survey(source), hints.projection
    if scans.earth and frame.settle(scans.earth, name) == scans.earth:
        frame.used = True
        return scans
    return frame.place(scans, name)


def as_scans(source: Unplaced) -> Scans:
    """Likewise for scans that need no place. A dict of RSSI is one scan."""
    if isinstance(source, Mapping):
        readings = [*source.items()] or [("", float("nan"))]
        table = pd.DataFrame(readings, columns=["transmitter", "rssi"]).assign(scan=1)
        return read_scans(table, not_heard=0)  # as from a device, where a weak level is no fill
    return source if isinstance(source, Scans) else read_scans(source)


def as_table(rows: Any) -> pd.DataFrame:  # noqa: ANN401 (`Rows`, or a sparse matrix)
    """A DataFrame of a row for each scan."""
    if isinstance(rows, pd.DataFrame) or has_names(rows):
        return pd.DataFrame(rows)
    array = rows.toarray() if issparse(rows) else np.asarray(rows)
    if array.ndim != 2:
        raise RadiofixError(
            "X has a row for each scan and a column for each transmitter, but this"
            f" {type(rows).__name__} has {array.ndim} dimensions"
        )
    return pd.DataFrame(array)


def has_names(rows: object) -> bool:
    """Whether these are a DataFrame or a list of dicts, and no array."""
    dicts = isinstance(rows, list) and bool(rows) and isinstance(rows[0], Mapping)
    return dicts or isinstance(rows, pd.DataFrame)


@contextmanager
def positions_file(positions: Source | None) -> Iterator[str | PathLike[str] | None]:
    """A path to a table of positions. The index of a DataFrame may hold its ids."""
    if not isinstance(positions, pd.DataFrame):
        yield positions
        return
    if positions.index.name is None and positions.index.inferred_type == "string":
        positions = positions if "id" in positions else positions.rename_axis("id")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "DataFrame")
        positions.to_csv(path, index=any(positions.index.names))
        try:
            yield path
        except RadiofixError as error:
            error.args = (str(error).replace(str(path), "DataFrame of positions"),)
            raise


def _are_rooms(table: pd.DataFrame, columns: Mapping[str, Hashable]) -> bool:
    """Fractions are one coordinate, or the target of some other regression."""
    if "room" not in columns or columns.keys() & {"x", "y"}:
        return False
    rooms = table[columns["room"]].dropna()
    return rooms.dtype.kind != "f" or bool((rooms == rooms.round()).all())


def _numbered(table: pd.DataFrame) -> pd.DataFrame:
    """With a column `scan`, which marks the header as one and keeps a blank row from being lost."""
    table = table.reset_index(drop=True)
    if any(heading(str(column))[0] == "scan" for column in table.columns):
        return table
    return pd.concat([pd.Series(table.index, name="scan"), table], axis=1)


def _row_for_row(scans: Scans, table: pd.DataFrame) -> Scans:
    if len(scans) != len(table):
        raise RadiofixError(
            f"X needs a row for each scan, but its {len(table):,} rows hold {len(scans):,} scans."
            " to_dataframe(read_scans(X)) gives that form"
        )
    return scans
