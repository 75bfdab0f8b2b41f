"""The tags that receivers may track."""

from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import EDITORS, Shared
from radiofix_dashboard.discovery import Stranger, discover
from radiofix_schemas.identities import device_id
from radiofix_schemas.names import Name

router = APIRouter(prefix="/tags", tags=["Tags"], dependencies=EDITORS)


class Enrolling(BaseModel):
    """An address, and the name to track it under."""

    name: Name
    id: str = Field(description="A MAC address, or an iBeacon, Eddystone or `irk:` id")


@router.get("")
def list_tags(dashboard: Shared) -> dict[str, list[str]]:
    """The addresses of each enrolled tag."""
    tags = defaultdict(list)
    for address, name in sorted(dashboard.store.enrolment.names().items()):
        tags[name].append(address)
    return dict(sorted(tags.items()))


@router.post("", status_code=204)
def enrol_tag(tag: Enrolling, dashboard: Shared) -> None:
    """Track an address. An `irk:` secret is hashed before it is stored."""
    address = device_id(tag.id)
    owner = dashboard.store.enrolment.names().get(address, tag.name)
    if owner != tag.name:
        raise HTTPException(409, f"that address is enrolled as {owner}; remove that tag first")
    dashboard.store.enrolment.add({address: tag.name})


@router.post("/discover")
def discover_tags(
    dashboard: Shared, seconds: Annotated[float, Query(gt=0, le=30)] = 6.0
) -> list[Stranger]:
    """Listen to the receivers, and list the loudest addresses that are not enrolled."""
    return discover(dashboard.broker, dashboard.store, seconds)


@router.delete("", status_code=204)
def remove_tag(name: str, dashboard: Shared) -> None:
    """Stop tracking a tag. Its history stays until `radiofix forget`."""
    if not dashboard.store.enrolment.remove(name):
        raise HTTPException(404, "no such tag is enrolled")
