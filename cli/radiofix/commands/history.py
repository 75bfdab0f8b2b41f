"""`radiofix history`."""

import re
import sys
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from radiofix.options.store import KnownHistoryOption, SiteOptions
from radiofix_schemas.limits import MAX_TIME

_UNITS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
_FORMS = "2h ago as 2h (s, m, h, d), ISO text (local unless it has an offset) or Unix seconds"


def _moment(text: str) -> float:
    if match := re.fullmatch(r"(\d+(?:\.\d+)?)([smhd]?)", text):
        number = float(match[1])
        if number <= MAX_TIME:
            return time.time() - number * _UNITS[match[2]] if match[2] else number
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise typer.BadParameter(f"give {_FORMS}") from None


def history(
    where: SiteOptions,
    device: Annotated[
        str | None, typer.Argument(metavar="[DEVICE]", help="By default, all.")
    ] = None,
    since: Annotated[
        float | None, typer.Option(parser=_moment, metavar="TIME", help=f"{_FORMS}.")
    ] = None,
    until: Annotated[
        float | None, typer.Option(parser=_moment, metavar="TIME", help="Likewise.")
    ] = None,
    events: Annotated[bool, typer.Option("--events", help="Events in place of tracks.")] = False,
    stays: Annotated[bool, typer.Option("--stays", help="Stays in rooms and zones.")] = False,
    totals: Annotated[
        bool, typer.Option("--totals", help="Each room's and zone's use by the hour.")
    ] = False,
    form: Annotated[
        Literal["csv", "geojson"] | None,
        typer.Option("--format", help="By default CSV, unless the file's name ends in json."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, stdout.")
    ] = None,
    database: KnownHistoryOption = None,
) -> None:
    """Export where devices have been: their tracks, events or stays, or totals by the hour."""
    from radiofix_site.exports import Export, export_history

    flags: dict[Export, bool] = {"events": events, "stays": stays, "totals": totals}
    what, *others = [name for name, given in flags.items() if given] or ["tracks"]
    if others:
        raise typer.BadParameter("give only one of --events, --stays and --totals")
    form = form or ("geojson" if output and output.suffix.lower().endswith("json") else "csv")
    query = device, since or 0.0, MAX_TIME if until is None else until
    with where.open(create=False, history=database) as store:
        pieces = export_history(store, what, form, *query)
        if output:
            output.touch(mode=0o600)
            with output.open("w", encoding="utf-8", newline="") as file:
                file.writelines(pieces)
        else:
            sys.stdout.writelines(pieces)
