"""Keeping users' text as text, which a spreadsheet would take for a formula or a number."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_NUMBER = re.compile(r"[+-][0-9]+(?:\.[0-9]+)?")
_ROUNDED = re.compile(r"[1-9](?:[.,][0-9]{1,5})?e\+(?:09|[1-9][0-9]{1,2})", re.IGNORECASE)

Cells = Sequence[str | float | None]


def escape(text: str) -> str:
    """Text that no spreadsheet will run as a formula. A floor such as -1 stays as it is."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text) else text


def is_rounded(text: str) -> bool:
    """Whether this is all that a spreadsheet has left of a long number, as in 2.00001E+10."""
    return bool(_ROUNDED.fullmatch(text.strip()))


def write_csv(file: TextIO, rows: Iterable[Cells]) -> None:
    """Write rows whose text a spreadsheet will not run as a formula."""
    csv.writer(file, lineterminator="\n").writerows(
        [escape(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def unescape(text: str) -> str:
    """The text that `escape` was given."""
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text
