"""The options that explain a survey file, and loaders that say what was understood."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radiofix_schemas.errors import RadiofixError

if TYPE_CHECKING:
    from radiofix_estimator.core.scans import Scans
    from radiofix_estimator.surveys import Hints

_option = partial(typer.Option, rich_help_panel="Reading the file")
_tell = partial(typer.echo, err=True)

ColumnOption = Annotated[
    list[str] | None,
    _option(
        "--column",
        metavar="ROLE=NAME",
        help="The column that holds x, y, floor, room, time, device, scan, transmitter, receiver "
        "or rssi. May be repeated.",
    ),
]
IgnoreOption = Annotated[
    list[str] | None,
    _option("--ignore", metavar="NAME", help="A column to leave out. May be repeated."),
]
NotHeardOption = Annotated[
    float | None,
    _option("--not-heard", metavar="LEVEL", help="The number that stands for not heard."),
]
SheetOption = Annotated[
    str | None, _option("--sheet", metavar="NAME", help="The sheet of a workbook to read.")
]


def hints(
    column: list[str] | None, ignore: list[str] | None, not_heard: float | None, sheet: str | None
) -> "Hints":
    """The four options, as the readers take them."""
    from radiofix_estimator.surveys import Hints

    columns = {}
    for text in column or ():
        role, _, name = text.partition("=")
        if not name:
            raise RadiofixError(f"--column {text}: write ROLE=NAME, as in --column x=East")
        columns[role.strip().lower()] = name
    return Hints(columns, ignore or (), not_heard, sheet)


def load_survey(path: Path, given: "Hints | None" = None) -> "Scans":
    """Read scans that have places."""
    from radiofix_estimator.surveys import read_survey

    return read_survey(path, given, _tell)


def load_scans(path: Path, given: "Hints | None" = None) -> "Scans":
    """Read scans that need no places."""
    from radiofix_estimator.surveys import read_scans

    return read_scans(path, given, _tell)
