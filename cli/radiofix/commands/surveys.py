"""`radiofix surveys`: the survey scans that a site has stored."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radiofix.options import DEFAULT_DATA_DIR, DataDirOption, StoreOption, open_site, progress_bar
from radiofix.survey_options import (
    ColumnOption,
    IgnoreOption,
    NotHeardOption,
    SheetOption,
    hints,
    load_survey,
)
from radiofix.text_tables import print_tables
from radiofix_broker.options import DEFAULT_SITE, SiteOption
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind, SurveyFrame
from radiofix_schemas.spreadsheet import write_csv

if TYPE_CHECKING:
    from radiofix_store import Store, Surveyed

app = typer.Typer(
    help="List, export, import or remove stored surveys, and refit from them.", no_args_is_help=True
)

KindOption = Annotated[
    Kind | None,
    typer.Option(help="Scans by devices, or of tags heard by receivers, if both are stored."),
]


@app.command("list")
def list_visits(
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """List the visits: each is one stop or one walk."""
    with open_site(store, data_dir, site) as opened:
        visits = opened.surveys.visits()
    if not visits:
        typer.echo(f"Site {site} has no survey scans. Make some with `radiofix survey`.", err=True)
    rows = []
    for visit in visits:
        place = " to ".join(dict.fromkeys([_place(visit.first), _place(visit.last)]))
        start = f"{datetime.fromtimestamp(visit.first.t, UTC):%Y-%m-%d %H:%M}"
        rows.append(
            [
                visit.id,
                visit.device,
                visit.kind,
                start if visit.first.t else "",
                str(visit.scans),
                place,
            ]
        )
    title = f"{len(visits):,} visits, {sum(visit.scans for visit in visits):,} scans"
    print_tables((title, ["Visit", "Device", "Kind", "Start (UTC)", "Scans", "Place"], rows))


@app.command()
def export(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help=".csv, .csv.gz or .xlsx; else standard output."
        ),
    ] = None,
    kind: KindOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Write the stored scans as a survey file, with a row for each reading."""
    from radiofix_estimator.surveys import from_frames
    from radiofix_estimator.surveys.writing import survey_rows, write_survey

    with open_site(store, data_dir, site) as opened:
        scans = _scans_of_one_kind(opened, kind)
    survey, visits = from_frames(scans), [scan.visit for scan in scans]
    if output:
        write_survey(output, survey, visits)
        typer.echo(f"Wrote {len(scans):,} scans to {output}", err=True)
    else:
        write_csv(sys.stdout, survey_rows(survey, visits))


@app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(metavar="SURVEY", help="Scans with their places.")],
    kind: Annotated[
        Kind, typer.Option(help="Scans by devices, or of tags heard by receivers.")
    ] = "scan",
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
    column: ColumnOption = None,
    ignore: IgnoreOption = None,
    not_heard: NotHeardOption = None,
    sheet: SheetOption = None,
) -> None:
    """Add a survey file to the stored scans. Scans that are there already are not doubled."""
    from radiofix_estimator.surveys import to_frames

    survey = load_survey(file, hints(column, ignore, not_heard, sheet))
    with open_site(store, data_dir, site) as opened:
        new = to_frames(survey, kind, opened.surveys.scans(kind))
        opened.surveys.add(new)
    typer.echo(
        f"Stored {len(new):,} scans; {len(survey) - len(new):,} were there already. "
        "`radiofix surveys refit` makes a model of them."
    )


@app.command()
def remove(
    visit: Annotated[str, typer.Argument(help="Its id in `radiofix surveys list`.")],
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose visit, if several share the id.")
    ] = None,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Delete a mistaken visit for good. The active model stays until the next refit."""
    with open_site(store, data_dir, site) as opened:
        removed = opened.surveys.remove(visit, device)
    if not removed:
        raise RadiofixError(f"site {site} has no visit {visit!r}; see `radiofix surveys list`")
    typer.echo(f"Removed {removed:,} scans. `radiofix surveys refit` makes a model without them.")


@app.command()
def refit(
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="By default, that of the active model, or auto."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Activate the new model even if it may be worse.")
    ] = False,
    kind: KindOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Fit the stored scans, show accuracy before and after, and activate the model unless worse."""
    import pandas as pd

    from radiofix_estimator.evaluation import comparison as refitting
    from radiofix_estimator.evaluation.tables import accuracy
    from radiofix_estimator.model import Model

    with open_site(store, data_dir, site) as opened:
        scans = _scans_of_one_kind(opened, kind)
        active_id = opened.models.active(scans[0].frame.kind)
        active = Model.from_bytes(opened.models.file(active_id)) if active_id else None
        with progress_bar() as progress:
            result = refitting.refit(
                scans, active, kind=scans[0].frame.kind, method=method, progress=progress
            )
        activate = force or not result.objections
        opened.models.push(result.model, activate=activate)
    sides = {"Before": result.before, "After": result.after}
    figures = pd.DataFrame.from_dict({k: v for k, v in sides.items() if v}, orient="index")
    print_tables(accuracy("Accuracy", figures))
    typer.echo(f"\n{result.basis}\n{result.verdict}")
    if activate:
        typer.echo(f"Model {result.model.id} is now active.")
    else:
        typer.echo(
            f"Model {active_id} stays active. To use the new one anyway, run "
            f"`radiofix model activate {result.model.id}`."
        )


def _scans_of_one_kind(store: "Store", kind: Kind | None) -> "list[Surveyed]":
    scans = store.surveys.scans(kind)
    if not scans:
        raise RadiofixError(
            f"site {store.site_name} has no such survey scans. Make some with `radiofix survey`, "
            "or add a file with `radiofix surveys import`"
        )
    if len({scan.frame.kind for scan in scans}) > 1:
        raise RadiofixError("both kinds of survey are stored: pass --kind scan or --kind heard")
    return scans


def _place(frame: SurveyFrame) -> str:
    point = None if frame.x is None else f"({frame.x:.1f}, {frame.y:.1f})"
    return " ".join(filter(None, [frame.floor and f"floor {frame.floor}", frame.room, point]))
