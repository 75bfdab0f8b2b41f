"""Find the table in a file: its separator or sheet, and its header below any title."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice
from os import PathLike
from pathlib import Path

from radiofix_estimator.surveys import cell_text, files
from radiofix_estimator.surveys.files import Row, TableError
from radiofix_estimator.surveys.table import Table

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # lines from the top
SCORED_CELLS = 200  # of a row; enough to tell a header
_SEPARATOR = re.compile(f"[{SEPARATORS}]")


def read_table(path: str | PathLike[str], known: Collection[str]) -> Table:
    """A CSV file or workbook, without empty rows. `known` lower-case names mark its header."""
    table = parse_table(str(path), files.load(Path(path)), known)
    return table.take(table.used)


def parse_table(name: str, data: bytes, known: Collection[str], sheet: str | None = None) -> Table:
    """The table in the content of a file."""
    if data.startswith(b"PK\x03\x04"):
        separator, rows = "", _choose_sheet(name, files.workbook_sheets(name, data), known, sheet)
    else:
        lines = files.text_lines(name, data)
        top = list(islice(lines, HEADER_WITHIN))
        tried = {mark: list(files.csv_rows(name, iter(top), mark)) for mark in SEPARATORS}
        separator = max(tried, key=lambda mark: _best_score(tried[mark], known))
        rows = files.csv_rows(name, chain(top, lines), separator)
    first = list(islice(rows, HEADER_WITHIN))
    if not any("".join(row).strip() for _, row in first):
        raise TableError(f"{name}: the file is empty")
    scores = [_score(row, known) for _, row in first]
    at = scores.index(max(scores))
    line, names = first[at]
    if not scores[at] or any((cell_text.number(text) or 0) < 0 for text in names):
        raise TableError(f"{name} line {line}: no header. Add a first row that names the columns")
    return Table.of(name, first[at], chain(first[at + 1 :], rows), separator)


def _choose_sheet(
    name: str, sheets: dict[str, Iterator[Row]], known: Collection[str], wanted: str | None
) -> Iterator[Row]:
    tops = {title: list(islice(rows, HEADER_WITHIN)) for title, rows in sheets.items()}
    if wanted:
        titles = [title for title in tops if title.casefold() == wanted.casefold()]
    else:
        titles = [title for title, top in tops.items() if _best_score(top, known) > 1] or [*tops]
    if len(titles) != 1:
        raise TableError(f"{name}: choose one of the sheets {', '.join(tops)} with --sheet")
    return chain(tops[titles[0]], sheets[titles[0]])


def _best_score(rows: list[Row], known: Collection[str]) -> int:
    return max((_score(row, known) for _, row in rows), default=0)


def _score(row: list[str], known: Collection[str]) -> int:
    """How much a row looks like a header: its distinct names, known ones counting double."""
    return sum(
        2 if cell_text.heading(text)[0] in known else 1
        for text in set(map(str.strip, row[:SCORED_CELLS]))
        if text.isdigit() or (cell_text.number(text) is None and not _SEPARATOR.search(text))
    )
