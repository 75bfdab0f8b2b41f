"""Keeping users' text as text in the CSV files that radiofix writes."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_NUMBER = re.compile(r"[+-][0-9]+(?:\.[0-9]+)?")

Cells = Sequence[str | float | None]


def escape(text: str) -> str:
    """Text that no spreadsheet will run as a formula. A floor such as -1 stays as it is."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text) else text


def write_csv(file: TextIO, rows: Iterable[Cells]) -> None:
    """Write rows whose text a spreadsheet will not run as a formula."""
    csv.writer(file, lineterminator="\n").writerows(
        [escape(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def unescape(text: str) -> str:
    """The text that `escape` was given."""
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text
