"""You are here: a scan is answered with its location. Neither route is audited."""

import codecs
import time
from functools import partial
from typing import TypeVar

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, ValidationError, model_validator

from radiofix_dashboard import ichnaea
from radiofix_dashboard.api.dependencies import (
    DashboardDep,
    Locating,
    LocatingByKey,
    known_site,
    takes,
)
from radiofix_dashboard.api.parameters import known_parameters
from radiofix_dashboard.dashboard import Dashboard
from radiofix_dashboard.sessions import Visitor
from radiofix_schemas.errors import first_fault
from radiofix_schemas.frames import Scan, ScanFrame, Time
from radiofix_schemas.limits import MAX_FRAME_BYTES, MAX_TIME
from radiofix_schemas.messages import Location
from radiofix_schemas.names import Name
from radiofix_site.locating import Sender, as_sent_by

router = APIRouter(tags=["Locate"])

Body = TypeVar("Body", bound=BaseModel)


class AskedScan(ScanFrame):
    """A scan frame that needs no `v` and no `t`."""

    t: Time = Field(default_factory=time.time, description="Unix seconds; by default, now")
    device: Name | None = Field(None, exclude=True, description="With none, nothing is kept")

    @model_validator(mode="before")
    @classmethod
    def _as_apps_write_it(cls, fields: object) -> object:
        if not isinstance(fields, dict):
            return fields
        if isinstance(t := fields.get("t"), int | float) and t > MAX_TIME:
            raise ValueError("give t in seconds, not milliseconds")
        return {name: value for name, value in fields.items() if value is not None}


@router.post(
    "/api/sites/{site}/locate",
    response_model=Location,
    dependencies=[Depends(known_parameters)],
    max_body_size=MAX_FRAME_BYTES,
    openapi_extra=takes("application/json", AskedScan.model_json_schema()),
)
async def locate(
    site: str, visitor: Locating, request: Request, dashboard: DashboardDep
) -> Response:
    """Locate a scan. With a `device` it is tracked, as if that device's agent had sent it."""
    await known_site(site, dashboard)
    asked = _read(AskedScan, await request.body())
    if asked.device is not None:
        sender = await _sender(dashboard, visitor, asked.device)
        frame = _own(asked, sender, visitor)
        location = (await dashboard.tracking.track(sender, frame)).model_dump_json().encode()
    elif asked.scan.is_move_only:
        raise HTTPException(422, "a move alone needs a device, whose track it moves")
    else:
        location = (await dashboard.locate(asked.scan)).location
    return Response(location, media_type="application/json")


@router.post(
    ichnaea.PATH,
    responses={"4XX": {"model": ichnaea.Failure}},
    max_body_size=ichnaea.MAX_BYTES,
    openapi_extra=takes("application/json", {"type": "object"}),
)
async def geolocate(
    _: LocatingByKey, request: Request, dashboard: DashboardDep
) -> ichnaea.Position:
    """Locate `wifiAccessPoints` and `bluetoothBeacons`, in Ichnaea's form. Nothing is kept."""
    levels = _read(ichnaea.Question, (await request.body()).strip() or b"{}").levels()
    if len(levels) < ichnaea.MIN_NETWORKS:
        raise HTTPException(404, "at least two networks are needed, each with a signalStrength")
    answer = await dashboard.locate(Scan(time.time(), levels))
    at = Location.model_validate_json(answer.location)
    if answer.known < ichnaea.MIN_NETWORKS or at.outside:
        raise HTTPException(404, "the scan fits nowhere in the site")
    if at.x is None or at.radius95 is None:
        raise HTTPException(404, "the site knows this place only as a room, which is not drawn")
    if at.lat is None or at.lon is None:
        raise HTTPException(404, "the site is not placed on Earth")
    return ichnaea.position(at.lat, at.lon, at.radius95)


def _read(kind: type[Body], body: bytes) -> Body:
    """As JSON, whatever type the request says that it has."""
    try:
        return kind.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        raise HTTPException(422, first_fault(error)) from None


async def _sender(dashboard: Dashboard, visitor: Visitor, name: str) -> Sender:
    sender = await dashboard.sender(name)
    may_track = partial(dashboard.may_track, visitor, sender.device)
    # Only a limit to groups reads the store, and so needs a thread.
    if not (await run_in_threadpool(may_track) if visitor.groups else may_track()):
        raise HTTPException(403, "you may not track that device; leave `device` out")
    return sender


def _own(asked: AskedScan, sender: Sender, visitor: Visitor) -> AskedScan:
    """A token that may only locate, and was given no groups, has the devices that it began."""
    if visitor.role != "locate" or visitor.groups:
        return asked
    if frame := as_sent_by(str(visitor.signature), asked, sender):
        return frame
    raise HTTPException(
        403,
        "something else has located that device; use another name,"
        " or a token that is limited to one of its groups",
    )
