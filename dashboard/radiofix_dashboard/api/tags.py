"""The tags that receivers may track."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from radiofix_broker.client.discovery import discover
from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_dashboard.api.groups import ChangedFields
from radiofix_schemas.groups import AnyKind, Description, DeviceKind
from radiofix_schemas.names import Name
from radiofix_site.devices.enrolment import enrol_one, unenrol
from radiofix_site.devices.groups import devices_named, known_devices

router = APIRouter(prefix="/tags", tags=["Tags"], dependencies=EDITORS)

MAX_DISCOVERED = 30


class Enrolling(BaseModel):
    """An address, and the name to track it under."""

    name: Name
    id: str = Field(description="A MAC address, or an iBeacon, Eddystone or `irk:` id")
    exact: bool = Field(default=False, description="Take an id that looks mistyped as it is")
    kind: AnyKind | None = None
    groups: list[str] | None = Field(default=None, description="To join, beside any that it is in")
    fields: ChangedFields = None


class Done(BaseModel):
    """What a request did."""

    text: str


class Namesake(BaseModel):
    """The device that has a name already."""

    text: str = Field(description="What it is, in words")
    kind: DeviceKind
    groups: list[str]
    scans: bool = Field(description="Whether it sends scans of its own")
    stopped: bool


class UnenrolledDevice(BaseModel):
    """An address that receivers hear."""

    id: str
    receiver: str = Field(description="The one that heard it most strongly")
    level: float = Field(description="Its RSSI there, in dBm")


@router.get("")
def list_tags(dashboard: DashboardDep) -> dict[str, list[str]]:
    """The addresses of each enrolled tag."""
    return {one.name: one.ids for one in known_devices(dashboard.store) if one.ids}


@router.get("/namesake")
def find_namesake(name: Name, dashboard: DashboardDep) -> Namesake | None:
    """The device that a tag or phone of this name would be part of, if there is one."""
    if (device := devices_named(dashboard.store, [name]).get(name)) is None:
        return None
    facts = device.facts
    return Namesake(
        text=device.in_words(),
        kind=facts.kind,
        groups=list(facts.groups),
        scans=device.scans,
        stopped=facts.removed,
    )


@router.post("")
def enrol_tag(tag: Enrolling, dashboard: DashboardDep) -> Done:
    """Give an address to a device, which may be new. An `irk:` secret is hashed first."""
    description = Description(tag.kind, tag.groups, tag.fields)
    return Done(text=enrol_one(dashboard.store, tag.name, [tag.id], description, exact=tag.exact))


@router.post("/discover")
def discover_tags(
    dashboard: DashboardDep, seconds: Annotated[float, Query(gt=0, le=30)] = 6.0
) -> list[UnenrolledDevice]:
    """Listen to the receivers, and list the strongest addresses that are not enrolled."""
    site, enrolled = dashboard.store.site_name, dashboard.store.enrolment.names()
    found = discover(dashboard.broker, site, MAX_DISCOVERED, seconds, dashboard.stop, enrolled)
    return [UnenrolledDevice(id=one.id, receiver=one.receiver, level=one.rssi) for one in found]


@router.delete("")
def remove_tag(
    name: str,
    dashboard: DashboardDep,
    address: Annotated[str | None, Query(alias="id", description="Remove only this one")] = None,
) -> Done:
    """Remove a device's addresses, which stops it unless it scans. Its history stays."""
    return Done(text=unenrol(dashboard.store, name, () if address is None else [address]))
