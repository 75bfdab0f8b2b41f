"""`radiofix site`: a site's floors, plans, rooms, zones and walls, as one file."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options.store import SiteOptions
from radiofix.output import OutputOption
from radiofix_broker.commands import App
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import MapFile, read_site_or_map

app = App(help="Import, export or rename floors, plans, rooms and zones.")

OldArgument = Annotated[str, typer.Argument(metavar="OLD")]
NewArgument = Annotated[str, typer.Argument(metavar="NEW")]


@app.command("import")
def import_(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A site file, GeoJSON or an IMDF archive.")
    ],
    where: SiteOptions,
    floor: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[LEVEL=]FLOOR",
            help="The site's floor for a map's level, or for rooms with none. May be repeated.",
        ),
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="TAG", help="Of a map's names, such as de.")
    ] = None,
) -> None:
    """Replace the stored description with a site file, or add a map's rooms and zones to it."""
    from radiofix_site.modelling.models import ActiveModels
    from radiofix_site.plans.description import drawing_doubts, import_site

    read = read_site_or_map(file)
    if isinstance(read, MapFile):
        names = dict(text.rpartition("=")[::2] for text in floor or ())
        read = read.model_copy(update={"floor_names": names, "language": language})
    elif floor or language:
        raise RadiofixError(f"--floor and --language are for a map, and {file} is a site file")
    with where.open() as store:
        before = store.site.get().earth
        import_site(store, read)
        described, doubts = store.site.get(), drawing_doubts(store, ActiveModels(store))
    counts = ", ".join(
        f"{part}: {sum(len(getattr(own, part)) for own in described.floors)}"
        for part in ("rooms", "zones", "walls")
    )
    typer.echo(f"Imported site {where.site} (floors: {len(described.floors)}, {counts}).")
    if described.earth and not before:
        typer.echo(f"It is now placed on Earth, with {described.earth}.")
    for doubt in doubts:
        typer.echo(f"But {doubt}.", err=True)


@app.command()
def export(
    where: SiteOptions,
    output: OutputOption = None,
    geojson: Annotated[
        bool,
        typer.Option("--geojson", help="Only rooms and zones, in degrees. So is -o FILE.geojson."),
    ] = False,
) -> None:
    """Write the description, with its plan images and receivers' rooms, as a site file."""
    from radiofix_site.plans.description import export_site
    from radiofix_site.reports.geojson import drawn_areas

    with where.open() as store:
        if geojson or (output and output.suffix.lower() == ".geojson"):
            text = "".join(drawn_areas(site := store.site.get())).rstrip()
            if not site.earth:
                typer.echo("The site has no place on Earth, so this is in its metres.", err=True)
        else:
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
