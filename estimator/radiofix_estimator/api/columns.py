"""The columns of a user's DataFrame that say where scans were made, and answers of their types."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

import pandas as pd
from pandas.api.types import is_bool_dtype, is_integer_dtype, is_numeric_dtype

from radiofix_estimator.surveys.cell_text import heading
from radiofix_estimator.surveys.roles import NAMES, ROOM_NAMES_WITHOUT_XY
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.names import label, name_key

PLACE = ("x", "y", "floor", "room")

Examples = Mapping[str, Any]
"""A Series of a DataFrame's distinct floors, and one of its rooms, in their columns' types."""


def place_columns(table: pd.DataFrame) -> dict[str, Hashable]:
    """The column of each of x, y, floor and room, by the names that they have in files."""
    by_key = {heading(str(column))[0]: column for column in table.columns}
    found: dict[str, Hashable] = {}
    for role in PLACE:
        names = (*NAMES[role], *(ROOM_NAMES_WITHOUT_XY * (role == "room" and "x" not in found)))
        if columns := [by_key[name] for name in names if name in by_key]:
            found[role] = columns[0]
    return found


def label_examples(table: pd.DataFrame, columns: Mapping[str, Hashable]) -> Examples:
    """Those of its floor and room columns that hold anything."""
    found = {
        role: table.loc[:, table.columns == columns[role]].iloc[:, 0].dropna().drop_duplicates()
        for role in ("floor", "room")
        if role in columns
    }
    return {role: values for role, values in found.items() if len(values)}


def labelled_like(fixes: pd.DataFrame, examples: Examples) -> pd.DataFrame:
    """With floors and rooms that compare equal to the user's own."""
    return fixes.assign(**{role: _like(fixes[role], own) for role, own in examples.items()})


def _like(texts: "pd.Series[Any]", examples: "pd.Series[Any]") -> "pd.Series[Any]":
    """In the examples' type, widened if it cannot hold a gap or a label that they lack."""
    values, spelt = examples.tolist(), {}
    for value in values:
        with suppress(RadiofixError):  # such as "", which is no label
            spelt[label(str(value))] = value
    by_key = {name_key(text): value for text, value in spelt.items()}
    numbers = is_numeric_dtype(pd.Series(values)) and not is_bool_dtype(examples)

    def own(text: str) -> object:
        if numbers and name_key(text) not in by_key:
            with suppress(ValueError):
                return int(text) if text.removeprefix("-").isdecimal() else float(text)
        return spelt.get(text, by_key.get(name_key(text), text))

    answers = {text: own(text) for text in texts.dropna().unique()}
    result = pd.Series([answers.get(text) for text in texts], texts.index, object)
    dtype: Any = examples.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        if set(answers.values()) <= set(dtype.categories):
            return result.astype(dtype)
        dtype = dtype.categories.dtype
    if is_integer_dtype(dtype) and texts.isna().any():
        dtype = "Int64"
    with suppress(TypeError, ValueError, OverflowError):  # as for floor B1 among numbers
        typed = result.dropna().astype(dtype)
        if typed.tolist() == result.dropna().tolist():
            return result.astype(dtype).where(result.notna())
    return result
