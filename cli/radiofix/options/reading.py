"""The options that explain a survey file, and loaders that say what was understood."""

from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file that cannot be understood unaided."""

    column: Annotated[
        list[str] | None,
        _option(
            metavar="ROLE=NAME",
            help="The column that holds x, y, floor, room, time, device, scan, transmitter, "
            "receiver or rssi. May be repeated.",
        ),
    ] = None
    ignore: Annotated[
        list[str] | None, _option(metavar="NAME", help="A column to leave out. May be repeated.")
    ] = None
    not_heard: Annotated[
        float | None, _option(metavar="LEVEL", help="The number that stands for not heard.")
    ] = None
    sheet: Annotated[str | None, _option(metavar="NAME", help="The sheet of a workbook.")] = None

    def hints(self) -> "Hints":
        """The options as the readers take them."""
        from radiofix_estimator.surveys import Hints

        columns = {}
        for text in self.column or ():
            role, _, name = text.partition("=")
            if not name:
                raise RadiofixError(f"--column {text}: write ROLE=NAME, as in --column x=East")
            columns[role.strip().lower()] = name
        return Hints(columns, self.ignore or (), self.not_heard, self.sheet)

    def survey(self, path: Path, *, strict: bool = True) -> "Scans":
        """Read scans that have places. Unless `strict`, a named column may be absent."""
        from radiofix_estimator.surveys import read_survey

        return read_survey(path, replace(self.hints(), strict=strict), _tell)

    def scans(self, path: Path) -> "Scans":
        """Read scans that need no places."""
        from radiofix_estimator.surveys import read_scans

        return read_scans(path, self.hints(), _tell)
