"""Where devices have been, and with whom."""

import re
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query
from fastapi.responses import Response, StreamingResponse
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import DashboardDep
from radiofix_schemas.limits import MAX_TIME
from radiofix_schemas.messages import Zone
from radiofix_schemas.names import Label
from radiofix_site.reports import contacts, exports
from radiofix_site.reports.playback import Playback, stored_playback
from radiofix_store import Store

router = APIRouter(prefix="/history", tags=["History"])

LINES_AT_ONCE = 2_000  # each piece of a response costs a hop between threads
_MEDIA_TYPES = {"csv": "text/csv", "geojson": "application/geo+json"}

Time = Annotated[float, Query(ge=0, le=MAX_TIME)]
_ZONES = Query(description="A room or zone, as NAME or FLOOR/NAME")


@dataclass
class _Range:
    device: str | None = None
    since: Time = 0.0
    until: Time = MAX_TIME


Range = Annotated[_Range, Depends()]


@dataclass
class _Contacts:
    device: str
    since: Time = 0.0
    until: Time = MAX_TIME
    minutes: Annotated[
        float, Query(ge=0, le=MAX_TIME, description="Only those with at least so many in all")
    ] = 0.0

    def find(self, store: Store) -> list[contacts.Contact]:
        return contacts.contacts(store, self.device, self.since, self.until, minutes=self.minutes)


WhoseContacts = Annotated[_Contacts, Depends()]


class TimeInRoom(Zone):
    """The part of a contact that was in one room or zone."""

    seconds: float


class Contact(BaseModel):
    """A device, and its time with another or in a room."""

    device: str
    seconds: float
    first: float
    last: float
    rooms: list[TimeInRoom] = Field(description="The longest first")


@router.get("/playback")
def get_playback(dashboard: DashboardDep, wanted: Range) -> Playback:
    """The smoothed tracks of one device or of all, and where they spent their time."""
    return stored_playback(dashboard.store, dashboard.models, *astuple(wanted))


@router.get("/occupants")
def list_occupants(
    dashboard: DashboardDep,
    zone: Annotated[list[str], _ZONES],
    floor: Label | None = None,
    since: Time = 0.0,
    until: Time = MAX_TIME,
) -> list[Contact]:
    """Who was in a room or zone, the longest first. `stays.csv` has each of their stays."""
    return [*map(_contact, contacts.occupants(dashboard.store, zone, floor, since, until))]


@router.get("/contacts")
def list_contacts(dashboard: DashboardDep, wanted: WhoseContacts) -> list[Contact]:
    """Who has shared rooms with a device, the longest first."""
    return [*map(_contact, wanted.find(dashboard.store))]


@router.get("/contacts.csv", response_class=Response)  # before the route that would match it too
def export_contacts(dashboard: DashboardDep, wanted: WhoseContacts) -> Response:
    """What `radiofix contacts` writes."""
    text = contacts.as_csv(wanted.find(dashboard.store))
    return Response(text, media_type="text/csv", headers=_attachment("contacts", "csv", wanted))


@router.get("/{what}.{form}", response_class=StreamingResponse)
def export_history(
    dashboard: DashboardDep,
    wanted: Range,
    what: exports.Export,
    form: Literal["csv", "geojson"],
    zone: Annotated[list[str] | None, _ZONES] = None,
    floor: Label | None = None,
) -> StreamingResponse:
    """The tracks as they were published, the events, the stays or the totals, as a file."""
    lines = exports.export_history(
        dashboard.store, what, form, *astuple(wanted), zones=zone or (), floor=floor
    )
    return StreamingResponse(
        _joined(lines),
        media_type=_MEDIA_TYPES[form],
        headers=_attachment(what, form, wanted, *(zone or ())[:1]),
    )


def _contact(found: contacts.Contact) -> Contact:
    device, seconds, first, last, parts = found
    rooms = [TimeInRoom(floor=at, name=name, seconds=round(own, 3)) for at, name, own in parts]
    return Contact(device=device, seconds=round(seconds, 3), first=first, last=last, rooms=rooms)


def _attachment(what: str, form: str, wanted: _Range | _Contacts, zone: str = "") -> dict[str, str]:
    """Names a file such as `tracks-cart-7-20260301T0900Z-20260301T1000Z.csv`."""
    times = (time for time in (wanted.since, wanted.until) if 0 < time < MAX_TIME)
    stamps = (f"{datetime.fromtimestamp(time, UTC):%Y%m%dT%H%MZ}" for time in times)
    names = (re.sub(r"[^\w-]+", "_", one or "", flags=re.ASCII) for one in (wanted.device, zone))
    name = "-".join(filter(None, [what, *names, *stamps]))
    return {"Content-Disposition": f'attachment; filename="{name}.{form}"'}


def _joined(lines: Iterator[str]) -> Iterator[str]:
    while piece := "".join(islice(lines, LINES_AT_ONCE)):
        yield piece
