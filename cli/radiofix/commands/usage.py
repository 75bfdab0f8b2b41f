"""`radiofix usage`."""

from typing import Annotated, Literal

import typer

from radiofix.options.store import KnownHistoryOption, SiteOptions
from radiofix.options.times import SinceOption, UntilOption, time_range
from radiofix.output import OutputOption, write_private_text
from radiofix_schemas.groups import group_name


def usage(
    where: SiteOptions,
    since: SinceOption = None,
    until: UntilOption = None,
    by: Annotated[Literal["hour", "day"], typer.Option(help="In the site's time zone.")] = "day",
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Count only this group or kind; repeat it for more."),
    ] = None,
    zone: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this room or zone; repeat it for more."),
    ] = None,
    floor: Annotated[str | None, typer.Option(metavar="NAME", help="Only this floor.")] = None,
    output: OutputOption = None,
    database: KnownHistoryOption = None,
) -> None:
    """Report each room's and zone's time in use, device-hours, peak and visits, as CSV."""
    from radiofix_site.reports import usage as reports

    groups = [group_name(one) for one in group or ()]
    with where.open(create=False, history=database) as store:
        settings = store.site_settings.get()
        times = time_range(since, until, settings.zone_info)
        found = reports.of_groups(store, *times, by, groups, zones=zone or (), floor=floor)
    write_private_text(output, reports.as_csv(found))
    if not any(len(report.zone) for report in found):
        off = "" if settings.history_days else ": the setting history-days is 0"
        typer.echo(f"No use is recorded in this time{off}.", err=True)
    elif settings.time_zone is None:
        typer.echo("Times are in UTC; see `radiofix settings time-zone NAME`.", err=True)
