"""`radiofix locate`: a fix for each scan in a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radiofix.options import progress_bar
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
    from radiofix_estimator.core.priors import Priors
    from radiofix_estimator.core.scans import Scans
    from radiofix_estimator.model import Model
    from radiofix_schemas.site import Site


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
    explain: Annotated[
        bool,
        typer.Option("--explain", help="Add the transmitters that spoke for and against each fix."),
    ] = False,
    column: ColumnOption = None,
    ignore: IgnoreOption = None,
    not_heard: NotHeardOption = None,
    sheet: SheetOption = None,
) -> None:
    """Locate the scans in a file: a CSV row for each, in the same order."""
    from radiofix import fix_file
    from radiofix_estimator.diagnostics.explain import explain as explain_scans
    from radiofix_estimator.model import Model
    from radiofix_estimator.tracking.locator import Locator, Mode

    if track and smooth:
        raise RadiofixError("give --track or --smooth, not both")
    mode: Mode = "smooth" if smooth else "track" if track or tracker else "single"
    inputs = filter(None, (model_file, scans_file, site_file, prior))
    if output and output.exists() and any(map(output.samefile, inputs)):
        raise RadiofixError(f"-o {output} would overwrite an input. Name another file")
    model = Model.load(model_file)
    site = _read_site(site_file, model) if site_file else None
    locator = Locator(model, site, tracker or "bayes")
    scans = load_scans(scans_file, hints(column, ignore, not_heard, sheet))
    priors = _read_priors(prior, model, scans) if prior else None
    with progress_bar() as progress:
        fixes = locator.locate(scans, mode, priors=priors, progress=progress)
    columns = fix_file.fix_columns(fixes, moving=mode != "single") | fix_file.scan_columns(scans)
    if explain:
        columns |= fix_file.evidence_columns(explain_scans(model, scans, priors))
    fix_file.write(columns, output)
    typer.echo(fix_file.summary(fixes), err=True)


def _read_site(path: Path, model: "Model") -> "Site":
    from radiofix_schemas.site import read_site_file

    site = read_site_file(path).site
    names = [floor.name for floor in site.floors]
    if model.floors and names and not set(names) & set(model.floors):
        raise RadiofixError(
            f"{path} has the floors {', '.join(names)}, but the survey has "
            f"{', '.join(model.floors)}. Name them as the survey does"
        )
    return site


def _read_priors(path: Path, model: "Model", scans: "Scans") -> "Priors":
    from radiofix_estimator.surveys import read_priors

    priors = read_priors(path)
    named = {room.room for prior in priors.values() for room in prior.rooms}
    if unknown := named - {name for _, name in model.rooms}:
        raise RadiofixError(f"{path}: the survey has no room named {min(unknown)!r}")
    floors = {each.floor for prior in priors.values() for each in prior.rooms + prior.places}
    if model.floors and (unknown := {floor for floor in floors if floor} - set(model.floors)):
        raise RadiofixError(f"{path}: the survey has no floor named {min(unknown)!r}")
    return [priors.get(device, priors.get("")) for device in scans.device]
