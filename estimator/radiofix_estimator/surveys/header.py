"""Find the table in a file: its separator or sheet, and its header below any title."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice, zip_longest
from os import PathLike
from pathlib import Path

from radiofix_estimator.surveys import cell_text, files, workbooks
from radiofix_estimator.surveys.extra_rows import drop_extra_rows
from radiofix_estimator.surveys.files import Row, TableError
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.table import Table

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # lines from the top
SCORED_CELLS = 200  # of a row; enough to tell a header
_SEPARATOR = re.compile(f"[{SEPARATORS}]")


class NoHeaderError(TableError):
    """A table whose first row holds values."""


def read_table(path: str | PathLike[str], known: Collection[str], hints: Hints) -> Table:
    """A CSV file or workbook, without empty rows. `known` lower-case names mark its header."""
    table = parse_table(str(path), files.load(Path(path)), known, hints, padded=True)
    return table.take(table.used)


def parse_table(
    name: str, data: bytes, known: Collection[str], hints: Hints, *, padded: bool = False
) -> Table:
    """The table in the content of a file, without rows of units, totals or remarks.

    If `padded`, a line may leave off its last cells.
    """
    known = {*known, *(cell_text.heading(text)[0] for text in hints.columns.values())}
    if workbooks.is_workbook(data):
        separator, rows = "", _choose_sheet(name, data, known, hints)
    else:
        lines = files.text_lines(name, data)
        top = list(islice(lines, HEADER_WITHIN))
        separator = _choose_separator(name, top, known)
        if separator == " ":  # as numpy writes a header
            top = [line.removeprefix("# ") for line in top]
        rows = files.csv_rows(name, chain(top, lines), separator)
    first = list(islice(rows, HEADER_WITHIN))
    if not any("".join(row).strip() for _, row in first):
        raise TableError(f"{name}: the file is empty")
    header, start = _find_header(name, first, known, hints)
    table = Table.of(name, header, chain(first[start:], rows), separator, hints.decimal)
    table = drop_extra_rows(table)
    if not padded:
        table.check_widths()
    return table


def _find_header(
    name: str, first: list[Row], known: Collection[str], hints: Hints
) -> tuple[Row, int]:
    """The header, and the index of the first row below it."""
    scores = [_score(row, known) for _, row in first]
    at = scores.index(max(scores))
    line, names = first[at]
    widths = [sum(map(bool, row)) for _, row in first]
    is_title = widths[at] == 1 < max(widths)
    missing = not scores[at] or is_title or any(map(_is_reading, names))
    missing = missing or _holds_unsigned_values(first[at:], known)
    if missing or (hints.strict and not hints.header):
        start = next(index for index, width in enumerate(widths) if width >= min(2, max(widths)))
        if hints.header:
            raise NoHeaderError(f"{name} line {first[start][0]}: {_ask_for_names(first[start:])}")
        width = max(len(row) for _, row in first[start:])
        return (first[start][0], [str(column + 1) for column in range(width)]), start
    for upper in range(max(at - 1, 0), min(at + 1, len(first) - 1)):
        if stacked := _stack(first[upper][1], first[upper + 1][1], known):
            return (first[upper + 1][0], stacked), upper + 2
    return (line, names), at + 1


def _is_reading(text: str) -> bool:
    return (cell_text.number(text) or 0) < 0


def _holds_unsigned_values(rows: list[Row], known: Collection[str]) -> bool:
    """Whether the first row is mostly numbers like those below it, and does not count columns."""
    names = [text.strip() for text in rows[0][1][:SCORED_CELLS] if text.strip()]
    numbers = [value for value in map(cell_text.number, names) if value is not None]
    return (
        2 * len(numbers) > len(names)
        and numbers not in ([*range(len(numbers))], [*range(1, len(numbers) + 1)])
        and not any(cell_text.heading(text)[0] in known for text in names)
        and not any(_is_reading(text) for _, row in rows for text in row[:SCORED_CELLS])
    )


def _ask_for_names(rows: list[Row]) -> str:
    """The advice for a table with no header, with the likely roles of the columns with no RSSI."""
    columns = [*zip_longest(*(row for _, row in rows), fillvalue="")]
    others = [at for at, cells in enumerate(columns, 1) if not any(map(_is_reading, cells))]
    roles = {0: [], 1: ["room"], 2: ["x", "y"]}.get(len(others))
    if len(others) == len(columns) == 3 and cell_text.number(columns[0][0]) is None:
        roles = ["transmitter", "x", "y"]
    options = [f" --column {role}={at}" for role, at in zip(roles or (), others, strict=False)]
    advice = " with --column ROLE=NUMBER for each that is no transmitter" if roles is None else ""
    return (
        "no header. Add a first row that names the columns, or have them numbered from 1: pass "
        f"--no-header{''.join(options)}{advice}"
    )


def _stack(upper: list[str], lower: list[str], known: Collection[str]) -> list[str] | None:
    """One header from two rows, as `room,RSSI,,` above `,ap1,ap2,ap3`."""
    pairs = [(top.strip(), low.strip()) for top, low in zip_longest(upper, lower, fillvalue="")]
    own = [top for top, low in pairs if top and low in {"", top}]  # merged down, or left empty
    grouped = [low for top, low in pairs if low and not top]
    if (
        grouped
        and any(cell_text.heading(top)[0] in known for top in own)
        and all(cell_text.number(low) is None and not cell_text.unit(low) for low in grouped)
        and not any(map(_is_reading, lower))
        and pairs[0][1] in {"", pairs[0][0]}
    ):
        return [low or top for top, low in pairs]
    return None


def _choose_separator(name: str, top: list[str], known: Collection[str]) -> str:
    if not _SEPARATOR.search("".join(top)):
        return " " if all(" " in line.strip() for line in top[1:] if line.strip()) else ","

    def merit(mark: str) -> tuple[int, int]:
        rows = list(files.csv_rows(name, iter(top), mark))
        return _best_score(rows, known), sum(map(_is_reading, rows[-1][1][:SCORED_CELLS]))

    return max(SEPARATORS, key=merit)


def _choose_sheet(name: str, data: bytes, known: Collection[str], hints: Hints) -> Iterator[Row]:
    sheets = workbooks.workbook_sheets(name, data)
    tops = {title: list(islice(rows, HEADER_WITHIN)) for title, rows in sheets.items()}
    titles = [title for title in tops if title.casefold() == (hints.sheet or "").casefold()]
    if not titles and not (hints.sheet and hints.strict):
        titles = [title for title, top in tops.items() if _best_score(top, known) > 1]
        titles = titles or [title for title, top in tops.items() if top] or [*tops][:1]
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
