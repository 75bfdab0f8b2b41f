"""`radiofix evaluate`: how accurate a survey is, where it is weak, and which method suits it."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from radiofix.options.layout import PositionsOption, SiteFileOption
from radiofix.options.reading import ReadOptions, tell
from radiofix.output import check_output, progress_bar
from radiofix_schemas.errors import RadiofixError


def evaluate(
    survey_file: Annotated[Path, typer.Argument(metavar="SURVEY", help="Scans with their places.")],
    reading: ReadOptions,
    test: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Test on these scans, instead of holding some out."),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Such as auto, knn:k=6, module:Class or all. May be repeated. By default, auto "
            "and knn.",
        ),
    ] = None,
    site_file: SiteFileOption = None,
    positions: PositionsOption = None,
    folds: Annotated[
        int | None,
        typer.Option(
            min=2,
            max=100,
            help="Of cross-validation. By default 5, stopping once 6,000 scans are tested.",
        ),
    ] = None,
    leave_one_out: Annotated[
        bool,
        typer.Option("--leave-one-out", help="Hold out single scans. Flatters if scans repeat."),
    ] = False,
    track: Annotated[
        bool, typer.Option("--track", help="Follow each device, as `locate --track` does.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Decides the folds and subsets.")] = 0,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="knn:k=1,3,6", help="Give error against a setting. May be repeated."),
    ] = None,
    remove_transmitters: Annotated[
        bool, typer.Option("--remove-transmitters", help="Give error with fewer transmitters.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not tables.")] = False,
    errors: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write each scan's error here.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="HTML", help="Write a report with figures here.")
    ] = None,
    transmitter: Annotated[
        str | None, typer.Option(metavar="ID", help="The one whose signal the report maps.")
    ] = None,
) -> None:
    """Compare methods on a test file, or on places and walks held out of the survey."""
    from radiofix.text_tables import print_tables
    from radiofix_estimator import evaluation
    from radiofix_estimator.evaluation import export, tables
    from radiofix_estimator.training.layouts import read_layout

    varied = [_variation(text) for text in vary or ()]
    for output in filter(None, (errors, report)):
        check_output(output, survey_file, test, site_file, positions)
    reading.follow(site_file)
    survey = reading.survey(survey_file)
    layout = read_layout(survey, site_file, positions, reading.hints(), tell)
    if report:
        from radiofix_estimator.report import choose_transmitter, render

        transmitter = choose_transmitter(survey, transmitter)
    tests = reading.survey(test, strict=False) if test else None
    sys.path.append(".")  # where a researcher's module:Class is likeliest to be
    with progress_bar() as progress:
        result = evaluation.evaluate(
            survey,
            method or evaluation.DEFAULT_METHODS,
            test=tests,
            folds=folds,
            leave_one_out=leave_one_out,
            track=track,
            seed=seed,
            layout=layout,
            progress=progress,
        )
        sweeps = [result.by_setting(*variation) for variation in varied]
        document = export.document(result, sweeps, transmitters=remove_transmitters)
        if errors:
            export.write_errors(result, errors)
        if report:
            page = render(result, f"Evaluation of {survey_file.name}", sweeps, transmitter)
            report.write_text(page, encoding="utf-8")
    if as_json:
        typer.echo(json.dumps(document, indent=1))
    else:
        typer.echo(result.describe())
        print_tables(*tables.everything(result, sweeps, transmitters=remove_transmitters))
    for output in filter(None, (errors, report)):
        typer.echo(f"Wrote {output}", err=True)


def _variation(text: str) -> tuple[str, str, list[str]]:
    match = re.fullmatch(r"(.+)[:,](\w+)=([^=]+)", text)
    if not match:
        raise RadiofixError(f"--vary {text}: write METHOD:SETTING=VALUES, as in knn:k=1,3,6")
    return match[1], match[2], match[3].split(",")
