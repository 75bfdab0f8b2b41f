"""`radiofix fit`: a model from a survey."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radiofix.options.layout import PositionsOption, SiteFileOption
from radiofix.options.reading import ReadOptions, tell
from radiofix.output import check_output, progress_bar
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind

if TYPE_CHECKING:
    from radiofix_estimator.core import Scans
    from radiofix_estimator.core.layout import Layout
    from radiofix_estimator.model import Model


def fit(
    survey_file: Annotated[
        Path,
        typer.Argument(
            metavar="SURVEY",
            help="Scans with their places; or where the transmitters or receivers stand.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    reading: ReadOptions,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="auto, nearest, knn, kernel, histogram, mlp, svr or propagation, with any "
            "settings as in knn:k=6.",
        ),
    ] = "auto",
    kind: Annotated[
        Kind,
        typer.Option(help="Whether devices scan for transmitters or are heard by fixed receivers."),
    ] = "scan",
    site_file: SiteFileOption = None,
    positions: PositionsOption = None,
    recent: Annotated[
        Path | None,
        typer.Option(
            metavar="SCANS",
            help="Scans with no places, to calibrate by or to find changed transmitters.",
        ),
    ] = None,
) -> None:
    """Fit a model to a survey, and say what accuracy to expect of it."""
    from radiofix_estimator.methods import parse_method
    from radiofix_estimator.model.summary import describe
    from radiofix_estimator.relearning.prediction import check_has_maps
    from radiofix_estimator.training.sources import fit_source

    name, _ = parse_method(method)  # a mistake is better found before the long work than after
    if recent:
        check_has_maps(name)
    check_output(output, survey_file, site_file, positions, recent)
    if output.exists() and not output.is_file():  # such as /dev/null, which saving would replace
        raise RadiofixError(f"{output} is not a plain file. Give -o a file, such as site.model")
    reading.follow(site_file)
    scans = reading.scans(recent, strict=False) if recent else None
    with progress_bar() as progress:
        model, survey, layout = fit_source(
            survey_file,
            method,
            reading.hints(),
            tell,
            site_file=site_file,
            positions=positions,
            kind=kind,
            progress=progress,
        )
        if reading.projection.used and reading.projection.earth:
            model = model.placed_at(reading.projection.earth)
        lines = [*describe(model)]
        if scans is not None:
            progress("Comparing with the recent scans", 0.0)
            model = _repaired(model, scans, survey, layout, lines)
    model.save(output)
    typer.echo("\n".join(lines))
    typer.echo(f"Wrote model {model.id} to {output} ({len(model.to_bytes()) / 1e6:.2f} MB)")


def _repaired(
    model: "Model", recent: "Scans", survey: "Scans", layout: "Layout", lines: list[str]
) -> "Model":
    from radiofix_estimator.relearning import relearn, wording

    outcome = relearn.relearn(model, recent, survey, layout=layout)
    lines += wording.describe(outcome)
    if outcome.caveat == relearn.ONE_DEVICE:
        lines.append("If you trust it, leave the device out of the file of recent scans.")
    return outcome.update or model
