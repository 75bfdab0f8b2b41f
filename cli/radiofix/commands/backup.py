"""`radiofix backup`."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options import DEFAULT_DATA_DIR, DataDirOption, StoreOption, open_existing
from radiofix_broker.options import DEFAULT_SITE, SiteOption


def backup(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", dir_okay=False, help="The file to write.")
    ],
    history: Annotated[bool, typer.Option(help="Include where devices are and have been.")] = True,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Write a whole site to one file. Workers can go on running."""
    from radiofix_store.backup import describe, write_backup

    with open_existing(store, data_dir, site) as opened:
        counts = write_backup(opened, file, history=history)
    typer.echo(f"Wrote site {site} to {file} ({describe(counts)}).")
