"""Write a survey as a long table, in which any transmitter's name reads back as it was."""

import gzip
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from radiofix_estimator.core import Scans
from radiofix_estimator.surveys.cell_text import NO_FLOOR
from radiofix_estimator.surveys.workbooks import SHEET_ROWS
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.spreadsheet import Cells, escape, write_csv

HEADER = ("scan", "visit", "device", "time", "x", "y", "floor", "room", "transmitter", "rssi")
_RANGE, _MOVE = ("range",), ("dx", "dy")  # follow it, in a survey that has any


def write_survey(path: Path, survey: Scans, visits: Sequence[str]) -> None:
    """Write a .csv, .csv.gz or .xlsx file, by the end of its name."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        if sum(1 for _ in survey_rows(survey, visits)) > SHEET_ROWS:
            raise RadiofixError("the survey has more readings than a sheet has rows. Write a .csv")
        _write_workbook(path, survey_rows(survey, visits))
        return
    with (gzip.open if suffix == ".gz" else open)(path, "wt", encoding="utf-8", newline="") as file:
        write_csv(file, survey_rows(survey, visits))


def is_export(header: Sequence[str]) -> bool:
    """Whether a table has the columns that are written here."""
    return tuple(header) in {(*HEADER, *more) for more in ((), _RANGE, _MOVE, _RANGE + _MOVE)}


def survey_rows(survey: Scans, visits: Sequence[str]) -> Iterator[Cells]:
    """The header, then a row for each transmitter of each scan, or one if it has none."""
    yield (*HEADER, *_RANGE * (survey.ranges is not None), *_MOVE * (survey.moves is not None))
    floors = np.where(survey.floor == "", NO_FLOOR if any(survey.floor) else "", survey.floor)
    for row, visit in enumerate(visits):
        numbers = [None if np.isnan(n) else float(n) for n in (survey.time[row], *survey.xy[row])]
        scan = [row + 1, visit, survey.device[row], *numbers, floors[row], survey.room[row]]
        move = () if survey.moves is None else survey.move(row) or (None, None)
        values = [each.readings(row) for each in (survey, survey.ranges) if each]
        for name in sorted(set().union(*values)) or [""]:
            yield [*scan, name, *(each.get(name) for each in values), *move]


def _write_workbook(path: Path, rows: Iterable[Cells]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def text_cell(text: str) -> object:
        cell = WriteOnlyCell(sheet, escape(text) if text.startswith("'") else text)
        cell.data_type = "s"  # else openpyxl takes =... for a formula
        return cell

    with path.open("wb") as file:
        book = Workbook(write_only=True)
        sheet = book.create_sheet("survey")
        for row in rows:
            sheet.append([text_cell(cell) if isinstance(cell, str) else cell for cell in row])
        book.save(file)
