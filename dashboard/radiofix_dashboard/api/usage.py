"""How much rooms and zones are used."""

from datetime import date, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import DashboardDep
from radiofix_schemas.groups import Group
from radiofix_schemas.limits import MAX_TIME
from radiofix_schemas.names import Label
from radiofix_site.reports import usage
from radiofix_site.reports.areas import Areas

router = APIRouter(tags=["Usage"])

Time = Annotated[float, Query(ge=0, le=MAX_TIME)]


class ZoneWeek(BaseModel):
    """One room or zone."""

    floor: str | None
    name: str
    hours: list[tuple[int, float, float, int, int]] = Field(
        description="Those with any use: an index into `starts`, seconds in use, device-seconds,"
        " peak and visits"
    )
    over: list[int] | None = Field(
        default=None,
        description="Null for a room. For a zone, the rooms and larger zones that count some of the"
        " same use, as indices into `zones`",
    )


class Week(BaseModel):
    """From a Monday to a Sunday in the site's time zone."""

    monday: date
    since: float
    until: float
    starts: list[str] = Field(description="Of its hours, as local ISO text")
    zones: list[ZoneWeek] = Field(description="Those that were not used too")
    time_zone: str | None = Field(description="Null if it is not set, and so UTC")
    recording: bool = Field(description="False while the setting history-days is 0")


@router.get("/usage/week")
def get_week(
    dashboard: DashboardDep,
    day: Annotated[date | None, Query(ge=date(2000, 1, 1), le=date(2999, 1, 1))] = None,
    group: Group | None = None,
) -> Week:
    """The week that holds a day, or else this one, by the hour.

    For a limited viewer, `group` is by default the first of theirs.
    """
    group = group or next(iter(dashboard.groups), None)
    store, settings = dashboard.store, dashboard.store.site_settings.get()
    day = day or datetime.now(settings.zone_info).date()
    monday = datetime.combine(
        day - timedelta(day.weekday()), datetime.min.time(), settings.zone_info
    )
    since, until = monday.timestamp(), (monday + timedelta(7)).timestamp()
    report = usage.usage(store, since, until, "hour", group)
    starts = usage.hour_starts(since, until, settings.zone_info)
    areas = Areas(store, dashboard.models)
    zones = {key: ZoneWeek(floor=key[0], name=key[1], hours=[]) for key in areas.keys}
    index = {start.timestamp(): n for n, start in enumerate(starts)}
    for start, (floor, name), in_use, device_seconds, peak, visits in report.rows():
        zone = zones.setdefault((floor, name), ZoneWeek(floor=floor, name=name, hours=[]))
        zone.hours.append((index[start.timestamp()], in_use, device_seconds, peak, visits))
    numbers = {key: n for n, key in enumerate(zones)}
    for key, under in areas.under(zones).items():
        zones[key].over = [numbers[one] for one in under]
    return Week(
        monday=monday.date(),
        since=since,
        until=until,
        starts=[start.isoformat() for start in starts],
        zones=list(zones.values()),
        time_zone=settings.time_zone,
        recording=settings.history_days > 0,
    )


@router.get("/usage.csv", response_class=StreamingResponse)
def export_usage(
    dashboard: DashboardDep,
    since: Time = 0.0,
    until: Time = MAX_TIME,
    by: usage.Period = "day",
    group: Annotated[list[Group] | None, Query()] = None,
    zone: Annotated[list[str] | None, Query(description="NAME, or FLOOR/NAME")] = None,
    floor: Label | None = None,
) -> StreamingResponse:
    """What `radiofix usage` writes."""
    groups = group or dashboard.groups
    reports = usage.of_groups(
        dashboard.store, since, until, by, groups, zones=zone or (), floor=floor
    )
    first = next((f"-{one.starts[one.period[0]]:%F}" for one in reports if len(one.period)), "")
    return StreamingResponse(
        usage.as_csv(reports),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="usage-by-{by}{first}.csv"'},
    )
