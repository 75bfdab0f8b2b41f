"""`radiofix site`: a site's floors, plans, rooms, zones and walls, as one file."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options import DEFAULT_DATA_DIR, DataDirOption, StoreOption, open_site
from radiofix_broker.options import DEFAULT_SITE, SiteOption
from radiofix_schemas.site import read_site_file

app = typer.Typer(help="Import or export floors, plans, rooms and zones.", no_args_is_help=True)


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A site file, in JSON.")],
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Check a site file, and replace the stored description with it."""
    described = read_site_file(file)
    with open_site(store, data_dir, site) as opened:
        opened.site.put(described.site, described.images)
    counts = ", ".join(
        f"{part}: {sum(len(getattr(floor, part)) for floor in described.floors)}"
        for part in ("rooms", "zones", "walls")
    )
    typer.echo(f"Imported site {site} (floors: {len(described.floors)}, {counts}).")


@app.command()
def export(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, stdout.")
    ] = None,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Write the description, with its plan images, as a site file."""
    with open_site(store, data_dir, site) as opened:
        text = opened.site.export().model_dump_json(indent=1, exclude_none=True)
    if output:
        output.write_text(text + "\n", "utf-8")
    else:
        typer.echo(text)
