"""`radiofix fit`: a model from a survey."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options import progress_bar
from radiofix.survey_options import (
    ColumnOption,
    IgnoreOption,
    NotHeardOption,
    SheetOption,
    hints,
    load_survey,
)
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
    column: ColumnOption = None,
    ignore: IgnoreOption = None,
    not_heard: NotHeardOption = None,
    sheet: SheetOption = None,
) -> None:
    """Fit a model to a survey, and say what accuracy to expect of it."""
    from radiofix_estimator.methods import parse_method
    from radiofix_estimator.model.summary import describe
    from radiofix_estimator.surveys.positions import read_positions
    from radiofix_estimator.training import fitting

    parse_method(method)  # a misspelling is better found before the long work than after
    _check_output(output, survey_file)
    given = hints(column, ignore, not_heard, sheet)
    if (positions := read_positions(survey_file, given)) is not None:
        from radiofix_estimator.training.from_positions import fit_positions

        model = fit_positions(positions, method, kind)
    else:
        survey = load_survey(survey_file, given)
        with progress_bar() as progress:
            model = fitting.fit(survey, method, kind=kind, progress=progress)
    model.save(output)
    for line in describe(model):
        typer.echo(line)
    typer.echo(f"Wrote model {model.id} to {output} ({len(model.to_bytes()) / 1e6:.2f} MB)")


def _check_output(output: Path, survey_file: Path) -> None:
    if output.resolve() == survey_file.resolve():
        raise RadiofixError(f"{output} is the survey itself. Give -o another file")
    if output.exists() and not output.is_file():
        raise RadiofixError(f"{output} is not a plain file. Give -o a file, such as site.model")
    if not output.parent.is_dir():
        raise RadiofixError(f"cannot write {output}: there is no folder {output.parent}")
