"""`radiofix locate`: a fix for each scan in a file."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options.reading import ReadOptions, tell
from radiofix.output import OutputOption, check_output, progress_bar
from radiofix_schemas.errors import RadiofixError


def locate(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="From `radiofix fit`.")],
    scans_file: Annotated[
        Path, typer.Argument(metavar="SCANS", help="Scans, in any form that a survey may take.")
    ],
    reading: ReadOptions,
    output: OutputOption = None,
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
) -> None:
    """Locate the scans in a file: a CSV row for each, in the same order."""
    from radiofix import fix_file
    from radiofix_estimator.diagnostics.explain import explain as explain_scans
    from radiofix_estimator.model import Model
    from radiofix_estimator.model.summary import describe_ranges
    from radiofix_estimator.surveys import Hints, read_priors
    from radiofix_estimator.surveys.priors import priors_of
    from radiofix_estimator.tracking.locator import Locator, Mode
    from radiofix_estimator.training.layouts import read_site_of
    from radiofix_site.devices.validation import check_priors

    if track and smooth:
        raise RadiofixError("give --track or --smooth, not both")
    mode: Mode = "smooth" if smooth else "track" if track or tracker else "single"
    if output:
        check_output(output, model_file, scans_file, site_file, prior)
    model = Model.load(model_file)
    site = read_site_of(model, site_file)
    locator = Locator(model, site, tracker or "bayes")
    scans = reading.scans(scans_file)
    for line in describe_ranges(model, scans):
        tell(f"  {line}")
    priors = None
    if prior:
        hints = Hints(sheet=reading.sheet, decimal=reading.decimal, strict=False)
        hints.projection.follow(site, "the site")
        by_device = read_priors(prior, hints, tell)
        check_priors(by_device.values(), model)
        priors = priors_of(scans.device.tolist(), by_device, tell)
    with progress_bar() as progress:
        fixes = locator.locate(scans, mode, priors=priors, progress=progress)
    columns = fix_file.fix_columns(fixes, moving=mode != "single") | fix_file.scan_columns(scans)
    if site.earth:
        columns |= fix_file.degree_columns(fixes, site.earth)
    if explain:
        columns |= fix_file.evidence_columns(explain_scans(model, scans, priors))
    fix_file.write(columns, output)
    typer.echo(fix_file.summary(fixes), err=True)
