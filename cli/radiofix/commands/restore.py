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
    from radiofix_site.restoring import restore as restore_site
    from radiofix_site.settings import expect_history, left_database
    from radiofix_store.backup.file import describe
    from radiofix_store.tables.settings import parse

    with where.open() as store:
        if history and store.site_settings.get().history:
            expect_history(store, history)
        done, erased = restore_site(store, file, replace=replace, history=parse("history", history))
        if left := left_database(store):
            typer.echo(f"Note: {left}.", err=True)
    typer.echo(f"Restored site {where.site} ({describe(done.counts)}).")
    for what, names in {
        "Revoked since the backup, and still revoked": done.access.revoked,
        "Changed since the backup, and left as they are": done.access.changed,
        "Removed, as they are not in the backup": done.access.removed,
    }.items():
        if names:
            typer.echo(f"{what}: {', '.join(names)}.")
    if erased:
        typer.echo(f"Devices forgotten since the backup, and erased again: {erased:,}.")
    if done.access.paused:
        typer.echo(
            "The backup is of another site, so its webhooks wait to be turned on:"
            f" {', '.join(done.access.paused)}. Turn one on with `radiofix webhook enable NAME`."
        )
