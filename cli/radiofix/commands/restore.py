"""`radiofix restore`."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options.store import KnownHistoryOption, SiteOptions


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `radiofix backup`.")],
    where: SiteOptions,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a site in use.")] = False,
    history: KnownHistoryOption = None,
) -> None:
    """Bring a site back from a backup, on any store and under any name."""
    from radiofix_store.backup import describe
    from radiofix_store.restore import restore_backup

    with where.open(history=history) as store:
        counts = restore_backup(store, file, replace=replace)
    typer.echo(f"Restored site {where.site} ({describe(counts)}).")
