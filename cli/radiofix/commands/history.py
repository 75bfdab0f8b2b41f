"""`radiofix history`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from radiofix.options.store import KnownHistoryOption, SiteOptions
from radiofix.options.times import SinceOption, UntilOption, time_range
from radiofix.output import write_private_text


def history(
    where: SiteOptions,
    device: Annotated[
        str | None, typer.Argument(metavar="[DEVICE]", help="By default, all.")
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    events: Annotated[bool, typer.Option("--events", help="Events in place of tracks.")] = False,
    stays: Annotated[bool, typer.Option("--stays", help="Stays in rooms and zones.")] = False,
    totals: Annotated[
        bool, typer.Option("--totals", help="Each room's and zone's use by the hour.")
    ] = False,
    zone: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Who was in this room or zone; repeat it for more."),
    ] = None,
    floor: Annotated[str | None, typer.Option(metavar="NAME", help="Only this floor.")] = None,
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
    from radiofix_site.reports.exports import Export, export_history

    flags: dict[Export, bool] = {"events": events, "stays": stays, "totals": totals}
    usual: Export = "stays" if zone or floor is not None else "tracks"
    what, *others = [name for name, given in flags.items() if given] or [usual]
    if others:
        raise typer.BadParameter("give only one of --events, --stays and --totals")
    form = form or ("geojson" if output and output.suffix.lower().endswith("json") else "csv")
    with where.open(create=False, history=database) as store:
        settings = store.site_settings.get()
        times = time_range(since, until, settings.zone_info if settings.time_zone else None)
        lines = export_history(store, what, form, device, *times, zones=zone or (), floor=floor)
        write_private_text(output, lines)
