"""Where devices are now."""

import time
from collections.abc import Iterable, Iterator
from typing import Annotated

from fastapi import APIRouter, HTTPException
from pydantic import Field

from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_schemas.messages import Location, Presence, Zone
from radiofix_schemas.names import Name
from radiofix_site.devices.forget import forget_everywhere
from radiofix_site.devices.known import check_device
from radiofix_store import DeviceState, Store

router = APIRouter(tags=["Live"])


class Device(Location):
    """A device's latest location, with its presence."""

    presence: Presence
    seen: float = Field(description="When a worker received its last scan")
    zones: list[Zone] = Field(description="None while its scans fit nowhere in the survey")
    battery: float | None = Field(description="Per cent, if it tells")
    voltage: float | None = Field(description="Its battery's, if it tells")
    fields: dict[str, str] = Field(description="Its free fields, such as a serial number")


class DeviceDetail(Device):
    """A device with its posterior."""

    places: Annotated[
        list[tuple[float, float, str | None, float]],
        Field(description="Where it may be, as x, y, floor and weight"),
    ]


@router.get("/devices")
def list_devices(dashboard: DashboardDep) -> list[Device]:
    """The latest location of every device, by name."""
    store = dashboard.store
    return sorted(_located(store, store.tracks.all()), key=lambda one: one.device)


@router.get("/device")  # the name is no part of the path, where clients would resolve `..`
def get_device(name: str, dashboard: DashboardDep) -> DeviceDetail:
    """One device, with the weighted places of its track."""
    from radiofix_estimator.tracking import track_places

    stored = dashboard.store.tracks.get(name)
    found = stored and next(_located(dashboard.store, [(name, stored)]), None)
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


def _located(store: Store, states: Iterable[tuple[str, DeviceState]]) -> Iterator[Device]:
    now, fields = time.time(), store.device_facts.fields()
    resumed = store.service_time.resumed(now)
    for name, stored in states:
        if location := stored.last_location():
            state, (battery, voltage) = stored.published_state(name, now, resumed), stored.charge()
            yield Device(
                **dict(location),
                presence=state.presence if state else "away",
                seen=stored.ordering.last_received_at + stored.wall_offset,
                zones=state.zones if state and not location.outside else [],
                battery=battery,
                voltage=voltage,
                fields=fields.get(name, {}),
            )
