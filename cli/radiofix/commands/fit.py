"""`radiofix fit`: a model from a survey."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options.layout import PositionsOption, SiteFileOption
from radiofix.options.reading import ReadOptions, tell
from radiofix.output import check_output, progress_bar
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind


def fit(
    survey_file: Annotated[
        Path,
        typer.Argument(
            metavar="SURVEY",
            help="Scans with their places; or, for propagation, where the transmitters stand.",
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
) -> None:
    """Fit a model to a survey, and say what accuracy to expect of it."""
    from radiofix_estimator.methods import parse_method
    from radiofix_estimator.model.summary import describe
    from radiofix_estimator.training.sources import fit_source

    parse_method(method)  # a misspelling is better found before the long work than after
    check_output(output, survey_file, site_file, positions)
    if output.exists() and not output.is_file():  # such as /dev/null, which saving would replace
        raise RadiofixError(f"{output} is not a plain file. Give -o a file, such as site.model")
    with progress_bar() as progress:
        model = fit_source(
            survey_file,
            method,
            reading.hints(),
            tell,
            site_file=site_file,
            positions=positions,
            kind=kind,
            progress=progress,
        )
    model.save(output)
    for line in describe(model):
        typer.echo(line)
    typer.echo(f"Wrote model {model.id} to {output} ({len(model.to_bytes()) / 1e6:.2f} MB)")
