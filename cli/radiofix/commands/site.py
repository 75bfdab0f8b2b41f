"""`radiofix site`: a site's floors, plans, rooms, zones and walls, as one file."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options.store import SiteOptions
from radiofix.output import OutputOption
from radiofix_broker.commands import App
from radiofix_schemas.site import read_site_file

app = App(help="Import, export or rename floors, plans, rooms and zones.")

OldArgument = Annotated[str, typer.Argument(metavar="OLD")]
NewArgument = Annotated[str, typer.Argument(metavar="NEW")]


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A site file, in JSON.")],
    where: SiteOptions,
) -> None:
    """Check a site file, and replace the stored description with it."""
    from radiofix_site.modelling.models import ActiveModels
    from radiofix_site.plans.description import drawing_doubts, import_site

    described = read_site_file(file)
    with where.open() as store:
        import_site(store, described)
        doubts = drawing_doubts(store, ActiveModels(store))
    counts = ", ".join(
        f"{part}: {sum(len(getattr(floor, part)) for floor in described.floors)}"
        for part in ("rooms", "zones", "walls")
    )
    typer.echo(f"Imported site {where.site} (floors: {len(described.floors)}, {counts}).")
    for doubt in doubts:
        typer.echo(f"But {doubt}.", err=True)


@app.command()
def export(where: SiteOptions, output: OutputOption = None) -> None:
    """Write the description, with its plan images and receivers' rooms, as a site file."""
    from radiofix_site.plans.description import export_site

    with where.open() as store:
        text = export_site(store).model_dump_json(indent=1, exclude_none=True)
    if output:
        output.write_text(text + "\n", "utf-8")
    else:
        typer.echo(text)


@app.command()
def rename_floor(old: OldArgument, new: NewArgument, where: SiteOptions) -> None:
    """Rename a floor everywhere, in history too. Nothing is fitted again."""
    from radiofix_site.plans import renaming

    with where.open(create=False) as store:
        renaming.rename_floor(store, old, new)
    typer.echo(f"Floor {old} is now {new}.")


@app.command()
def rename_room(
    old: OldArgument,
    new: NewArgument,
    where: SiteOptions,
    floor: Annotated[str | None, typer.Option(help="Needed if two floors have one.")] = None,
) -> None:
    """Rename a room or zone everywhere, whether it is drawn, surveyed or a receiver's."""
    from radiofix_site.plans import renaming

    with where.open(create=False) as store:
        renaming.rename_room(store, floor, old, new)
    typer.echo(f"{old} is now {new}.")
