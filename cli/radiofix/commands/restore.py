"""`radiofix restore`."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options import DEFAULT_DATA_DIR, DataDirOption, StoreOption, open_site
from radiofix_broker.options import DEFAULT_SITE, SiteOption


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `radiofix backup`.")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a site in use.")] = False,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Bring a site back from a backup, on any store and under any name."""
    from radiofix_store.backup import describe, restore_backup

    with open_site(store, data_dir, site) as opened:
        counts = restore_backup(opened, file, replace=replace)
    typer.echo(f"Restored site {site} ({describe(counts)}).")
