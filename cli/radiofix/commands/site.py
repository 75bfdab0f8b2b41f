"""`radiofix site`: a site's floors, plans, rooms, zones and walls, as one file."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options.store import SiteOptions
from radiofix.output import OutputOption
from radiofix_broker.commands import App
from radiofix_schemas.site import read_site_file

app = App(help="Import or export floors, plans, rooms and zones.")


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A site file, in JSON.")],
    where: SiteOptions,
) -> None:
    """Check a site file, and replace the stored description with it."""
    from radiofix_site.plans.description import import_site

    described = read_site_file(file)
    with where.open() as store:
        import_site(store, described)
    counts = ", ".join(
        f"{part}: {sum(len(getattr(floor, part)) for floor in described.floors)}"
        for part in ("rooms", "zones", "walls")
    )
    typer.echo(f"Imported site {where.site} (floors: {len(described.floors)}, {counts}).")


@app.command()
def export(where: SiteOptions, output: OutputOption = None) -> None:
    """Write the description, with its plan images, as a site file."""
    with where.open() as store:
        text = store.site.export().model_dump_json(indent=1, exclude_none=True)
    if output:
        output.write_text(text + "\n", "utf-8")
    else:
        typer.echo(text)
