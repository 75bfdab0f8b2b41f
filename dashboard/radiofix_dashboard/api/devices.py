"""Where devices are now."""

import time
from typing import Annotated

from fastapi import APIRouter, HTTPException
from pydantic import Field

from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_schemas.messages import Location, Presence, Zone
from radiofix_schemas.names import Name
from radiofix_site.devices.forget import forget_everywhere
from radiofix_site.devices.known import check_device
from radiofix_store import DeviceState

router = APIRouter(tags=["Live"])


class Device(Location):
    """A device's latest location, with its presence."""

    presence: Presence
    seen: float = Field(description="When a worker received its last scan")
    zones: list[Zone] = Field(description="None while its scans fit nowhere in the survey")


class DeviceDetail(Device):
    """A device with its posterior."""

    places: Annotated[
        list[tuple[float, float, str | None, float]],
        Field(description="Where it may be, as x, y, floor and weight"),
    ]


@router.get("/devices")
def list_devices(dashboard: DashboardDep) -> list[Device]:
    """The latest location of every device, by name."""
    now = time.time()
    resumed = dashboard.store.service_time.resumed(now)
    devices = (_device(name, stored, now, resumed) for name, stored in dashboard.store.tracks.all())
    return sorted((one for one in devices if one), key=lambda one: one.device)


@router.get("/device")  # the name is no part of the path, where clients would resolve `..`
def get_device(name: str, dashboard: DashboardDep) -> DeviceDetail:
    """One device, with the weighted places of its track."""
    from radiofix_estimator.tracking import track_places

    stored, now = dashboard.store.tracks.get(name), time.time()
    found = stored and _device(name, stored, now, dashboard.store.service_time.resumed(now))
    if not stored or not found:
        check_device(dashboard.store, name)
        raise HTTPException(404, f"{name} has not been located")
    floor_name = dashboard.store.names.get().floors.name
    places = [(x, y, at and floor_name(at), p) for x, y, at, p in track_places(stored.track or b"")]
    return DeviceDetail(**dict(found), places=places)


@router.delete("/device", status_code=204, dependencies=EDITORS)
def forget_device(name: Name, dashboard: DashboardDep) -> None:
    """Erase a device as `radiofix forget` does. A worker then clears its retained messages."""
    dashboard.jobs.forget(name)
    for agent in dashboard.store.names.get().sends_as(name):
        dashboard.feed.statuses.remove("status/agent", agent)
    forget_everywhere(dashboard.store, name)


def _device(name: str, stored: DeviceState, now: float, resumed: float) -> Device | None:
    location, state = stored.last_location(), stored.published_state(name, now, resumed)
    if location is None:
        return None
    return Device(
        **dict(location),
        presence=state.presence if state else "away",
        seen=stored.ordering.last_received_at + stored.wall_offset,
        zones=state.zones if state and not location.outside else [],
    )
