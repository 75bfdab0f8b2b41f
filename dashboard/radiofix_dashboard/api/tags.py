"""The tags that receivers may track."""

from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from radiofix_broker.client.discovery import discover
from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_schemas.groups import AnyKind, Description
from radiofix_schemas.names import Name
from radiofix_site.devices.enrolment import enrol, unenrol

router = APIRouter(prefix="/tags", tags=["Tags"], dependencies=EDITORS)

MAX_DISCOVERED = 30


class Enrolling(BaseModel):
    """An address, and the name to track it under."""

    name: Name
    id: str = Field(description="A MAC address, or an iBeacon, Eddystone or `irk:` id")
    exact: bool = Field(default=False, description="Take an id that looks mistyped as it is")
    kind: AnyKind | None = None
    groups: list[str] | None = None


class UnenrolledDevice(BaseModel):
    """An address that receivers hear."""

    id: str
    receiver: str = Field(description="The one that heard it most strongly")
    level: float = Field(description="Its RSSI there, in dBm")


@router.get("")
def list_tags(dashboard: DashboardDep) -> dict[str, list[str]]:
    """The addresses of each enrolled tag."""
    tags = defaultdict(list)
    for address, name in sorted(dashboard.store.enrolment.names().items()):
        tags[name].append(address)
    return dict(sorted(tags.items()))


@router.post("", status_code=204)
def enrol_tag(tag: Enrolling, dashboard: DashboardDep) -> None:
    """Track an address. An `irk:` secret is hashed before it is stored."""
    enrol(
        dashboard.store,
        [(tag.name, tag.id)],
        {tag.name: Description(tag.kind, tag.groups)},
        exact=tag.exact,
    )


@router.post("/discover")
def discover_tags(
    dashboard: DashboardDep, seconds: Annotated[float, Query(gt=0, le=30)] = 6.0
) -> list[UnenrolledDevice]:
    """Listen to the receivers, and list the strongest addresses that are not enrolled."""
    site, enrolled = dashboard.store.site_name, dashboard.store.enrolment.names()
    found = discover(dashboard.broker, site, MAX_DISCOVERED, seconds, dashboard.stop, enrolled)
    return [UnenrolledDevice(id=one.id, receiver=one.receiver, level=one.rssi) for one in found]


@router.delete("", status_code=204)
def remove_tag(name: str, dashboard: DashboardDep) -> None:
    """Stop tracking a tag. Its history stays until `radiofix forget`."""
    unenrol(dashboard.store, name)
