"""Where devices are now."""

import time
from typing import Annotated

from fastapi import APIRouter, HTTPException
from pydantic import Field

from radiofix_dashboard.api.dependencies import Shared
from radiofix_dashboard.live.presence import stored_state
from radiofix_schemas.messages import Location, Presence, Zone
from radiofix_store import Record

router = APIRouter(tags=["Live"])


class Device(Location):
    """A device's latest location, with its presence."""

    presence: Presence
    seen: float = Field(description="When a worker received its last scan")
    zones: list[Zone]


class DeviceDetail(Device):
    """A device with its posterior."""

    places: Annotated[
        list[tuple[float, float, str | None, float]],
        Field(description="Where it may be, as x, y, floor and weight"),
    ]


@router.get("/devices")
def list_devices(dashboard: Shared) -> list[Device]:
    """The latest location of every device, by name."""
    now = time.time()
    devices = (_device(name, record, now) for name, record in dashboard.store.tracks.all())
    return sorted((one for one in devices if one), key=lambda one: one.device)


@router.get("/device")  # the name is no part of the path, where clients would resolve `..`
def get_device(name: str, dashboard: Shared) -> DeviceDetail:
    """One device, with the weighted places of its track."""
    from radiofix_estimator.tracking import track_places

    record = dashboard.store.tracks.get(name)
    found = record and _device(name, record, time.time())
    if not record or not found:
        raise HTTPException(404, "no such device has been located")
    return DeviceDetail(**dict(found), places=track_places(record.track or b""))


def _device(name: str, record: Record, now: float) -> Device | None:
    location, state = record.last_location(), stored_state(name, record, now)
    if location is None:
        return None
    return Device(
        **dict(location),
        presence=state.presence if state else "away",
        seen=record.seen,
        zones=state.zones if state else [],
    )
