"""Devices' kinds, groups and free fields, and finding the nearest device or place."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import EDITORS, RENAMING, DashboardDep
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.groups import AnyKind, Description, DeviceKind, Group
from radiofix_schemas.messages import Estimate
from radiofix_schemas.names import Label, Metres, Name
from radiofix_site.devices.groups import current_facts, edit_device, known_devices
from radiofix_site.devices.inventory import inventory
from radiofix_site.devices.nearest import (
    Nearby,
    NearbyPlace,
    nearest,
    nearest_places,
    place_named,
    point_at,
)
from radiofix_site.devices.renaming import rename_device

router = APIRouter(tags=["Groups"])

ChangedFields = Annotated[
    dict[str, str] | None, Field(description="Free fields to change; an empty value removes one")
]


class Described(BaseModel):
    """What a device is. One that is not listed is a person's, and in no group."""

    kind: DeviceKind
    groups: list[str]
    stopped: bool = False
    fields: dict[str, str] = Field(default={}, description="Such as a serial number")


class ListedDevice(BaseModel):
    """A device, whether or not it has been located."""

    name: str
    ids: list[str]
    kind: DeviceKind
    groups: list[str]
    battery: float | None = Field(description="Per cent, as it last told")
    voltage: float | None
    fields: dict[str, str]


class Describing(BaseModel):
    """A device's new kind, groups and fields. A null leaves that part as it is."""

    name: Name
    kind: AnyKind | None = None
    groups: list[str] | None = None
    fields: ChangedFields = None
    new: bool = Field(default=False, description="Add a device that has not scanned yet")


class Renaming(BaseModel):
    """A device's name, its new one, and perhaps a new kind, groups and fields."""

    name: Name
    to: Name
    kind: AnyKind | None = None
    groups: list[str] | None = None
    fields: ChangedFields = None


@router.post("/device/rename", dependencies=RENAMING)
def rename(change: Renaming, dashboard: DashboardDep) -> str:
    """Rename a device everywhere, in history too. The answer says what was done."""
    described = change.kind or change.groups is not None or change.fields
    description = Description(change.kind, change.groups, change.fields) if described else None
    return rename_device(dashboard.store, change.name, change.to, description)


@router.get("/groups", response_model_exclude_defaults=True)
def list_groups(
    dashboard: DashboardDep,
    *,
    stopped: Annotated[bool, Query(description="Include devices that were stopped")] = False,
) -> dict[str, Described]:
    """Each device's kind, groups and free fields."""
    fields = dashboard.store.device_facts.fields()
    facts = current_facts(dashboard.store) if stopped else {}
    return {
        name: Described(
            kind=one.kind, groups=list(one.groups), stopped=True, fields=fields.get(name, {})
        )
        for name, one in facts.items()
        if one.removed
    } | {
        one.name: Described(kind=one.kind, groups=list(one.groups), fields=fields.get(one.name, {}))
        for one in known_devices(dashboard.store)
    }


@router.put("/groups", status_code=204, dependencies=EDITORS)
def set_groups(device: Describing, dashboard: DashboardDep) -> None:
    """Set a device's kind, groups and free fields."""
    description = Description(device.kind, device.groups, device.fields)
    edit_device(dashboard.store, device.name, description, new=device.new)


@router.get("/inventory", dependencies=EDITORS)
def list_inventory(dashboard: DashboardDep) -> list[ListedDevice]:
    """What `radiofix device list` prints."""
    return [ListedDevice(**one._asdict()) for one in inventory(dashboard.store)]


def _origin(
    dashboard: DashboardDep,
    to: Annotated[str | None, Query(description="A device, room or zone")] = None,
    x: Metres | None = None,
    y: Metres | None = None,
    floor: Label | None = None,
) -> Estimate:
    if (to is None) == (x is None or y is None):
        raise RadiofixError("give either to, or x and y")
    if to is None:
        return point_at(dashboard.store, dashboard.models, x, y, floor)
    return place_named(dashboard.store, dashboard.models, to, floor)


Origin = Annotated[Estimate, Depends(_origin)]


@router.get("/nearest")
def list_nearest(
    dashboard: DashboardDep,
    origin: Origin,
    group: Annotated[Group | None, Query(description="Or a kind. By default, all")] = None,
    limit: Annotated[int, Query(ge=1)] = 20,
) -> list[Nearby]:
    """A group's devices, by distance from what is named `to`, or from a point."""
    return nearest(dashboard.store, group, origin)[:limit]


@router.get("/nearest/places")
def list_nearest_places(
    dashboard: DashboardDep,
    origin: Origin,
    name: Annotated[
        str, Query(max_length=200, description="Words of their names. By default, all")
    ] = "",
    limit: Annotated[int, Query(ge=1)] = 20,
) -> list[NearbyPlace]:
    """Rooms and zones, by distance from what is named `to`, or from a point."""
    return nearest_places(dashboard.store, dashboard.models, name, origin)[:limit]
