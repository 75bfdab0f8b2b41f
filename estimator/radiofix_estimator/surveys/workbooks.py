"""Rows of text from an .xlsx workbook."""

import io
import re
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice, pairwise

from radiofix_estimator.surveys.files import MAX_COLUMNS, MAX_LINES, Row, TableError, check_size

SHEET_ROWS = 1_048_576  # the most that a spreadsheet holds
MAX_SHEET_CELLS = 15_000_000  # more than fit in the limit on bytes, if they hold anything
_MAX_ROW_TAGS = 8 * MAX_COLUMNS  # openpyxl holds a whole row's XML in memory, at 300 bytes a tag
_RECORD = re.compile(rb"<(?:\w+:)?(?:row|si)\b")  # a row of a sheet, or a shared string
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_DAMAGE = (zipfile.BadZipFile, zlib.error, SyntaxError, ValueError, LookupError, TypeError, OSError)


def is_workbook(data: bytes) -> bool:
    """Whether a file is a zip archive, as a workbook is."""
    return data.startswith(b"PK\x03\x04")


def workbook_sheets(name: str, data: bytes) -> dict[str, Iterator[Row]]:
    """The rows of each visible sheet, by its title."""
    import openpyxl

    def rows(title: str) -> Iterator[Row]:
        sheet = book[title]
        sheet.reset_dimensions()  # writers often state a wrong size
        try:
            with sheet._get_source() as xml:  # noqa: SLF001 (read-only sheets hide merged cells)
                merged = _MERGED.findall(xml.read())
            texts = (["" if cell is None else str(cell) for cell in row] for row in sheet.values)
            for number, row in _fill_merged(enumerate(texts, 1), merged):
                if number > SHEET_ROWS:
                    raise TableError(f"{name}: over the limit of {SHEET_ROWS:,} rows in a sheet")
                yield number, row
        except _DAMAGE as error:
            raise TableError(f"{name}: the sheet {title} is damaged ({error})") from error

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(name, sum(part.file_size for part in archive.infolist()))
            for part in archive.namelist():
                if part.endswith((".xml", ".rels")) and "calcChain" not in part:
                    _check_part(name, archive.read(part))
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except _DAMAGE as error:
        raise TableError(f"{name}: not a readable .xlsx workbook ({error})") from error
    return {sheet.title: rows(sheet.title) for sheet in book if sheet.sheet_state == "visible"}


def _check_part(name: str, xml: bytes) -> None:
    """Refuse by counting tags what would take openpyxl gigabytes or minutes to parse."""
    if xml.count(b"<c") > MAX_SHEET_CELLS:
        raise TableError(f"{name}: over the limit of {MAX_SHEET_CELLS:,} cells in a sheet")
    if xml.count(b"<row") > SHEET_ROWS:
        raise TableError(f"{name}: over the limit of {SHEET_ROWS:,} rows in a sheet")
    starts = islice((record.start() for record in _RECORD.finditer(xml)), MAX_LINES)
    for start, end in pairwise(chain([0], starts, [len(xml)])):
        if end - start > _MAX_ROW_TAGS and xml.count(b"<", start, end) > _MAX_ROW_TAGS:
            raise TableError(f"{name}: over the limit of {MAX_COLUMNS:,} cells in a row")


def _fill_merged(rows: Iterator[Row], merged: list[tuple[bytes, bytes, bytes]]) -> Iterator[Row]:
    """A cell that is merged down, such as a room beside its scans, holds for each of its rows."""
    from openpyxl.utils import column_index_from_string

    starting = defaultdict(list)
    for letters, top, bottom in merged:
        starting[int(top)].append((column_index_from_string(letters.decode()) - 1, int(bottom)))
    spanning: dict[int, tuple[str, int]] = {}
    for number, row in rows:
        spanning = {column: span for column, span in spanning.items() if span[1] >= number}
        for column, (text, _) in spanning.items() if any(row) else ():
            row.extend([""] * (column + 1 - len(row)))
            row[column] = text
        spanning |= {at: (row[at], end) for at, end in starting.get(number, ()) if at < len(row)}
        yield number, row
