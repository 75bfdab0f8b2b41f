"""The options that explain a survey file, and loaders that say what was understood."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from radiofix_schemas.errors import RadiofixError

if TYPE_CHECKING:
    from radiofix_estimator.core.projection import Projection
    from radiofix_estimator.core.scans import Scans
    from radiofix_estimator.surveys import Hints

_option = partial(typer.Option, rich_help_panel="Reading the file")
tell = partial(typer.echo, err=True)

IgnoreOption = Annotated[
    list[str] | None, _option(metavar="NAME", help="A column to leave out. May be repeated.")
]
SheetOption = Annotated[str | None, _option(metavar="NAME", help="The sheet of a workbook.")]
NoHeaderOption = Annotated[
    bool, _option("--no-header", help="No row names the columns, so call them 1, 2 and so on.")
]
DecimalOption = Annotated[
    Literal["point", "comma"] | None,
    _option(help="The decimal mark, where 1,234 or 1.234 could be thousands."),
]


def parse_columns(texts: list[str] | None) -> dict[str, str]:
    """A column's name by its role, from the values of `--column`."""
    columns = {}
    for text in texts or ():
        role, _, name = text.partition("=")
        if not name:
            raise RadiofixError(f"--column {text}: write ROLE=NAME, as in --column x=East")
        columns[role.strip().lower()] = name
    return columns


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file that cannot be understood unaided."""

    column: Annotated[
        list[str] | None,
        _option(
            metavar="ROLE=NAME",
            help="The column that holds x, y, lat, lon, floor, room, time, device, scan, "
            "transmitter, receiver or rssi; or a whole point, latlon or lonlat. May be repeated.",
        ),
    ] = None
    ignore: IgnoreOption = None
    not_heard: Annotated[
        list[float] | None,
        _option(metavar="LEVEL", help="A number that stands for not heard. May be repeated."),
    ] = None
    sheet: SheetOption = None
    no_header: NoHeaderOption = False
    rssi: Annotated[
        Literal["dbm", "unsigned", "percent"],
        _option(help="What positive RSSI is: unsigned is dBm without its minus sign."),
    ] = "dbm"
    decimal: DecimalOption = None
    time_format: Annotated[
        Literal["day-first", "month-first", "seconds", "days"] | None,
        _option(help="How to read a date such as 01/02/2026, or a time such as 46023.5."),
    ] = None

    @cached_property
    def projection(self) -> "Projection":
        """The frame that all of a command's files share."""
        from radiofix_estimator.core.projection import Projection

        return Projection()

    def follow(self, site_file: Path | None) -> None:
        """Read the files that come after this into a site file's frame."""
        from radiofix_schemas.site import read_site_file

        if site_file:
            self.projection.follow(read_site_file(site_file), str(site_file))

    def hints(self) -> "Hints":
        """The options as the readers take them."""
        from radiofix_estimator.surveys import Hints

        return Hints(
            parse_columns(self.column),
            self.ignore or (),
            self.not_heard or (),
            self.sheet,
            header=not self.no_header,
            rssi=self.rssi,
            decimal=self.decimal,
            time_format=self.time_format,
            projection=self.projection,
        )

    def survey(self, path: Path, *, strict: bool = True) -> "Scans":
        """Read scans that have places. Unless `strict`, the options need not all apply."""
        from radiofix_estimator.surveys import read_survey

        return read_survey(path, replace(self.hints(), strict=strict), tell)

    def scans(self, path: Path, *, strict: bool = True) -> "Scans":
        """Read scans that need no places."""
        from radiofix_estimator.surveys import read_scans

        return read_scans(path, replace(self.hints(), strict=strict), tell)
