"""`radiofix backup`."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options.store import SiteOptions


def backup(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", dir_okay=False, help="The file to write.")
    ],
    where: SiteOptions,
    history: Annotated[bool, typer.Option(help="Include where devices are and have been.")] = True,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that holds more.")] = False,
) -> None:
    """Write a whole site to one file. Workers can go on running."""
    from radiofix_store.backup.file import describe, write_backup

    with where.open(create=False) as store:
        counts = write_backup(store, file, history=history, force=force)
    typer.echo(f"Wrote site {where.site} to {file} ({describe(counts)}).")
