"""`radiofix locate`: a fix for each scan in a file."""

import csv
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radiofix.survey_options import (
    ColumnOption,
    IgnoreOption,
    NotHeardOption,
    SheetOption,
    hints,
    load_scans,
)
from radiofix_schemas.errors import RadiofixError

if TYPE_CHECKING:
    from radiofix_estimator.fixes import Fix
    from radiofix_estimator.scans import Scans

_FIELDS = ("x", "y", "floor", "room", "radius95", "outside")
_TRACK_FIELDS = ("speed", "heading")


def locate(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="From `radiofix fit`.")],
    scans_file: Annotated[
        Path, typer.Argument(metavar="SCANS", help="Scans, in any form that a survey may take.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="CSV", help="Write here, not to standard output."),
    ] = None,
    track: Annotated[
        bool, typer.Option("--track", help="Follow each device, using its earlier scans.")
    ] = False,
    smooth: Annotated[
        bool, typer.Option("--smooth", help="Follow each device, using its later scans too.")
    ] = False,
    tracker: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="bayes (the default), mean, or average:window=SCANS. Implies --track.",
        ),
    ] = None,
    site_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The site's rooms, zones, walls and walkable areas."),
    ] = None,
    prior: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of room,weight or x,y,radius,weight."),
    ] = None,
    column: ColumnOption = None,
    ignore: IgnoreOption = None,
    not_heard: NotHeardOption = None,
    sheet: SheetOption = None,
) -> None:
    """Locate the scans in a file: a CSV row for each, in the same order."""
    from radiofix_estimator.locator import Locator, Mode
    from radiofix_estimator.model import Model
    from radiofix_estimator.surveys import read_priors
    from radiofix_schemas.site import read_site_file

    if track and smooth:
        raise RadiofixError("give --track or --smooth, not both")
    mode: Mode = "smooth" if smooth else "track" if track or tracker else "single"
    site = read_site_file(site_file).site if site_file else None
    locator = Locator(Model.load(model_file), site, tracker or "bayes")
    scans = load_scans(scans_file, hints(column, ignore, not_heard, sheet))
    priors = read_priors(prior) if prior else {}
    fixes = locator.locate(
        scans, mode, priors=[priors.get(device, priors.get("")) for device in scans.device]
    )
    fields = _FIELDS if mode == "single" else _FIELDS + _TRACK_FIELDS
    _write(output, _table(scans, fixes, fields))


def _table(
    scans: "Scans", fixes: Sequence["Fix"], fields: Sequence[str]
) -> Iterator[Sequence[object]]:
    yield fields
    for fix in fixes:
        yield [getattr(fix, field) for field in fields]


def _write(output: Path | None, rows: Iterable[Sequence[object]]) -> None:
    from radiofix_estimator.surveys.cells import escape

    with output.open("w", encoding="utf-8", newline="") if output else nullcontext(sys.stdout) as f:
        csv.writer(f, lineterminator="\n").writerows(
            [escape(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )
