"""`radiofix contacts`."""

from typing import Annotated

import typer

from radiofix.options.store import KnownHistoryOption, SiteOptions
from radiofix.options.times import SinceOption, UntilOption, time_range
from radiofix.output import OutputOption, write_private_text


def contacts(
    where: SiteOptions,
    device: Annotated[str, typer.Argument(metavar="DEVICE", help="Whose contacts.")],
    since: SinceOption = None,
    until: UntilOption = None,
    minutes: Annotated[
        float, typer.Option(min=0, metavar="N", help="Only those with at least so many in all.")
    ] = 0,
    output: OutputOption = None,
    database: KnownHistoryOption = None,
) -> None:
    """List who has shared rooms with a device, and for how long, as CSV."""
    from radiofix_site.reports import contacts as reports

    with where.open(create=False, history=database) as store:
        settings = store.site_settings.get()
        times = time_range(since, until, settings.zone_info if settings.time_zone else None)
        found = reports.contacts(store, device, *times, minutes=minutes)
        unplaced = not found and not any(store.history.stays(device, *times))
    write_private_text(output, [reports.as_csv(found)])
    if unplaced:  # which must not be read as having met nobody
        off = "" if settings.history_days else ": the setting history-days is 0"
        typer.echo(f"History has {device} in no room or zone in this time{off}.", err=True)
