"""`radiofix surveys`: the survey scans that a site has stored."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from radiofix.options.reading import ReadOptions
from radiofix.options.store import SiteOptions
from radiofix.output import progress_bar
from radiofix.text_tables import print_tables
from radiofix_broker.commands import App
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind, SurveyFrame
from radiofix_schemas.spreadsheet import write_csv
from radiofix_site.modelling.imports import add_import, list_imports, remove_import, remove_visit
from radiofix_site.modelling.surveys import stored_scans
from radiofix_store.tables.surveys import FORGOTTEN

app = App(help="List, export, import or remove stored surveys, and refit from them.")

KindOption = Annotated[
    Kind | None,
    typer.Option(help="Scans by devices, or of tags heard by receivers, if both are stored."),
]


@app.command("list")
def list_visits(where: SiteOptions) -> None:
    """List the visits: each is one stop or one walk."""
    with where.open() as store:
        visits = store.surveys.visits()
    if not visits:
        typer.echo(
            f"Site {where.site} has no survey scans. Make some with `radiofix survey`.", err=True
        )
    rows = []
    for visit in visits:
        place = " to ".join(dict.fromkeys([_place(visit.first), _place(visit.last)]))
        start = _minute(visit.first.t)
        rows.append(
            [
                visit.id,
                visit.device,
                visit.kind,
                start if visit.first.t and not visit.device.startswith(FORGOTTEN) else "",
                str(visit.scans),
                place,
            ]
        )
    title = f"{len(visits):,} visits, {sum(visit.scans for visit in visits):,} scans"
    print_tables((title, ["Visit", "Device", "Kind", "Start (UTC)", "Scans", "Place"], rows))


@app.command()
def export(
    where: SiteOptions,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help=".csv, .csv.gz or .xlsx; else standard output."
        ),
    ] = None,
    kind: KindOption = None,
) -> None:
    """Write the stored scans as a survey file, with a row for each reading."""
    from radiofix_estimator.surveys import from_frames
    from radiofix_estimator.surveys.writing import survey_rows, write_survey

    with where.open() as store:
        scans = stored_scans(store, kind)
    survey, visits = from_frames(scans), [scan.visit for scan in scans]
    if output:
        write_survey(output, survey, visits)
        typer.echo(f"Wrote {len(scans):,} scans to {output}", err=True)
    else:
        write_csv(sys.stdout, survey_rows(survey, visits))


@app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(metavar="SURVEY", help="Scans with their places.")],
    where: SiteOptions,
    reading: ReadOptions,
    kind: Annotated[
        Kind, typer.Option(help="Scans by devices, or of tags heard by receivers.")
    ] = "scan",
) -> None:
    """Add a survey file to the stored scans. Scans that are there already are not doubled."""
    survey = reading.survey(file)
    with where.open() as store:
        added = add_import(store, survey, kind, file.name)
        if survey.earth and (earth := store.site.get().earth):
            typer.echo(f"Site {where.site} has {earth}, and the scans are in that frame.")
    if added is None:
        typer.echo(f"Stored 0 scans; {len(survey):,} were there already.")
        return
    typer.echo(
        f"Stored {added.scans:,} scans; {len(survey) - added.scans:,} were there already. "
        "`radiofix surveys refit` makes a model of them, and "
        f"`radiofix surveys remove --import {added.id}` takes them out again."
    )


@app.command()
def imports(where: SiteOptions) -> None:
    """List the files that were imported, with the scans that each added."""
    with where.open() as store:
        found = list_imports(store)
    rows = [
        [one.id, one.name, _minute(one.t) if one.t else "", str(one.scans), ", ".join(one.floors)]
        for one in found
    ]
    header = ["Import", "File", "Imported (UTC)", "Scans", "Floors"]
    print_tables((f"{len(found):,} import{'s' * (len(found) != 1)}", header, rows))


@app.command()
def remove(
    name: Annotated[
        str, typer.Argument(metavar="ID", help="A visit's id in `radiofix surveys list`.")
    ],
    where: SiteOptions,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose visit, if several share the id.")
    ] = None,
    whole_import: Annotated[
        bool,
        typer.Option("--import", help="ID is an id or a file in `radiofix surveys imports`."),
    ] = False,
) -> None:
    """Delete a mistaken visit or import for good. The active model stays until the next refit."""
    if whole_import and device:
        raise RadiofixError("an import is removed whole, so leave out --device")
    with where.open() as store:
        removed = (
            remove_import(store, name).scans if whole_import else remove_visit(store, name, device)
        )
    typer.echo(f"Removed {removed:,} scans. `radiofix surveys refit` makes a model without them.")


@app.command()
def refit(
    where: SiteOptions,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="By default, the active model's with the settings that it was given, or auto.",
        ),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Activate the new model even if it may be worse.")
    ] = False,
    kind: KindOption = None,
) -> None:
    """Fit the stored scans, show accuracy before and after, and activate the model unless worse.

    It ends with status 1 if the model is not activated.
    """
    import pandas as pd

    from radiofix.fitting import outcome
    from radiofix_estimator.evaluation.tables import accuracy
    from radiofix_site.modelling import fitting

    with where.open() as store, progress_bar() as progress:
        fitted = fitting.refit(store, kind, method=method, force=force, progress=progress)
    sides = {"Before": fitted.comparison.before, "After": fitted.comparison.after}
    figures = pd.DataFrame.from_dict({k: v for k, v in sides.items() if v}, orient="index")
    print_tables(accuracy("On the same held-out scans", figures))
    typer.echo(f"\n{fitted.comparison.basis}\n{outcome(fitted)}")
    if not fitted.active:
        raise typer.Exit(1)


def _minute(t: float) -> str:
    return f"{datetime.fromtimestamp(t, UTC):%Y-%m-%d %H:%M}"


def _place(frame: SurveyFrame) -> str:
    point = None if frame.x is None else f"({frame.x:.1f}, {frame.y:.1f})"
    return " ".join(filter(None, [frame.floor and f"floor {frame.floor}", frame.room, point]))
