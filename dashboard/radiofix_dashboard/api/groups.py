"""Devices' kinds and groups, and finding the nearest of a group."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import EDITORS, RENAMING, DashboardDep
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.groups import AnyKind, Description, DeviceKind, Group
from radiofix_schemas.names import Label, Metres, Name
from radiofix_site.devices.groups import current_facts, edit_device, known_devices
from radiofix_site.devices.nearest import Nearby, nearest, place_named, point_at
from radiofix_site.devices.renaming import rename_device

router = APIRouter(tags=["Groups"])


class Described(BaseModel):
    """What a device is. One that is not listed is a person's, and in no group."""

    kind: DeviceKind
    groups: list[str]
    stopped: bool = False


class Describing(BaseModel):
    """A device's new kind and groups. A null leaves that part as it is."""

    name: Name
    kind: AnyKind | None = None
    groups: list[str] | None = None
    new: bool = Field(default=False, description="Add a device that has not scanned yet")


class Renaming(BaseModel):
    """A device's name, its new one, and perhaps a new kind and groups."""

    name: Name
    to: Name
    kind: AnyKind | None = None
    groups: list[str] | None = None


@router.post("/device/rename", dependencies=RENAMING)
def rename(change: Renaming, dashboard: DashboardDep) -> str:
    """Rename a device everywhere, in history too. The answer says what was done."""
    described = change.kind or change.groups is not None
    description = Description(change.kind, change.groups) if described else None
    return rename_device(dashboard.store, change.name, change.to, description)


@router.get("/groups", response_model_exclude_defaults=True)
def list_groups(
    dashboard: DashboardDep,
    *,
    stopped: Annotated[bool, Query(description="Include devices that were stopped")] = False,
) -> dict[str, Described]:
    """Each device's kind and groups."""
    facts = current_facts(dashboard.store) if stopped else {}
    return {
        name: Described(kind=one.kind, groups=list(one.groups), stopped=True)
        for name, one in facts.items()
        if one.removed
    } | {
        one.name: Described(kind=one.kind, groups=list(one.groups))
        for one in known_devices(dashboard.store)
    }


@router.put("/groups", status_code=204, dependencies=EDITORS)
def set_groups(device: Describing, dashboard: DashboardDep) -> None:
    """Set a device's kind and groups."""
    description = Description(device.kind, device.groups)
    edit_device(dashboard.store, device.name, description, new=device.new)


@router.get("/nearest")
def list_nearest(
    dashboard: DashboardDep,
    group: Annotated[Group | None, Query(description="Or a kind. By default, all")] = None,
    to: Annotated[str | None, Query(description="A device, room or zone")] = None,
    x: Metres | None = None,
    y: Metres | None = None,
    floor: Label | None = None,
    limit: Annotated[int, Query(ge=1)] = 20,
) -> list[Nearby]:
    """A group's devices, by distance from what is named `to`, or from a point."""
    if (to is None) == (x is None or y is None):
        raise RadiofixError("give either to, or x and y")
    store, models = dashboard.store, dashboard.models
    origin = (
        point_at(store, models, x, y, floor)
        if to is None
        else place_named(store, models, to, floor)
    )
    return nearest(store, group, origin)[:limit]
