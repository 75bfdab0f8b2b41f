"""`radiofix transmitter`: say what has become of access points, beacons or receivers."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options import reading
from radiofix.options.store import SiteOptions
from radiofix_broker.commands import App
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_schemas.names import transmitter_id

app = App(help="Tell the model of access points, beacons or receivers that have been replaced.")


@app.command()
def replace(
    old: Annotated[
        str,
        typer.Argument(metavar="OLD", help="The id that is gone, or a table of old and new ids."),
    ],
    where: SiteOptions,
    new: Annotated[
        str | None, typer.Argument(metavar="[NEW]", help="The id that is now in its place.")
    ] = None,
    kind: Annotated[
        Kind | None, typer.Option(help="By default, that of the active model that knows OLD.")
    ] = None,
    model_file: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Change this file, and not a site.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME", help="The column that holds old or new. May be repeated."
        ),
    ] = None,
    sheet: reading.SheetOption = None,
    no_header: reading.NoHeaderOption = False,
) -> None:
    """Give a new id the map of an old one, at once. A table is taken whole or not at all."""
    from radiofix_estimator.model import Model
    from radiofix_estimator.relearning.replacing import with_replacements
    from radiofix_estimator.surveys import Hints, read_replacements
    from radiofix_site.modelling.replacing import replace_transmitters

    if new is not None:
        pairs = [(transmitter_id(old), transmitter_id(new))]
    elif Path(old).exists():
        hints = Hints(reading.parse_columns(column), sheet=sheet, header=not no_header)
        pairs = read_replacements(old, hints, reading.tell)
    else:
        raise RadiofixError(f"there is no file {old}", hint="give OLD and NEW, or a table of them")
    if model_file:
        if update := with_replacements(Model.load(model_file), pairs):
            update.save(model_file)
        place = f"in {model_file}"
    else:
        with where.open(create=False) as store:
            update = replace_transmitters(store, pairs, kind)
        place = f"active for site {where.site}; `radiofix model rollback` undoes it"
    if not update:
        typer.echo("The model has that already.")
        return
    count = len(update.summary["update"]["changes"])
    typer.echo(f"Replaced {count:,}. Model {update.id} is {place}.")
