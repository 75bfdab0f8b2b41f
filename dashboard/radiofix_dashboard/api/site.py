"""The site's description, its plans, and its file."""

import hashlib
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Response
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import EDITORS, RENAMING, DashboardDep, Upload, takes
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.limits import MAX_SITE_BYTES
from radiofix_schemas.names import Label
from radiofix_schemas.site import Site, SiteFile, image_type, parse_site_or_map
from radiofix_site.plans import description, renaming
from radiofix_site.plans.plan_pictures import MAX_DRAWING_BYTES, picture_of
from radiofix_site.reports.geojson import drawn_areas

router = APIRouter(prefix="/site", tags=["Site"])

MAX_DESCRIPTION_BYTES = 20 * 1024 * 1024


class Renaming(BaseModel):
    """Of a floor, or of one of its rooms or zones, drawn or not."""

    floor: Label | None = Field(
        default=None, description="A room needs it only if two share a name"
    )
    area: Label | None = None
    to: Label | None = Field(description="Null removes a drawn room or zone")


def _unchanged(dashboard: DashboardDep, if_match: Annotated[str | None, Header()] = None) -> Site:
    site = dashboard.store.site.get()
    if if_match and if_match.removeprefix("W/") != _etag(site):
        raise HTTPException(412, "someone else has just changed the site; try again")
    return site


Unchanged = Annotated[Site, Depends(_unchanged)]


def _upload(
    path: str, max_bytes: int, media_type: str, schema: dict[str, str]
) -> Callable[[Callable[..., None]], None]:
    """A route for PUT, and for POST since Home Assistant's ingress caps any other at 16 MiB."""

    def add(endpoint: Callable[..., None]) -> None:
        for route in (router.put, router.post):
            route(
                path,
                status_code=204,
                dependencies=EDITORS,
                max_body_size=max_bytes,
                openapi_extra=takes(media_type, schema),
            )(endpoint)

    return add


@router.get("")
def get_site(dashboard: DashboardDep, response: Response) -> Site:
    """The floors with their plans, rooms, zones and walls. Pass its ETag on when you change it."""
    site = dashboard.store.site.get()
    response.headers["ETag"] = _etag(site)
    return site


@_upload("", MAX_DESCRIPTION_BYTES, "application/json", {"$ref": "#/components/schemas/Site"})
def put_site(dashboard: DashboardDep, body: Upload, before: Unchanged, response: Response) -> None:
    """Replace the description. With If-Match, refuse if someone else has changed it since."""
    site = Site.model_validate_json(body)
    site.check_complete()
    description.save_site(dashboard.store, site, {}, replacing=before)
    response.headers["ETag"] = _etag(dashboard.store.site.get())


@router.post("/rename", status_code=204, dependencies=RENAMING)
def rename(
    change: Renaming, dashboard: DashboardDep, before: Unchanged, response: Response
) -> None:
    """Change a name wherever it is shown: in models, surveys, rules, alerts and history too."""
    store, floor, area, to = dashboard.store, change.floor, change.area, change.to
    if area and to:
        renaming.rename_room(store, floor, area, to)
    elif floor and to:
        renaming.rename_floor(store, floor, to)
    elif floor and area:
        description.remove_area(store, before, floor, area)
    else:
        raise RadiofixError("give a floor or an area, and its new name")
    response.headers["ETag"] = _etag(store.site.get())


@_upload("/plan", MAX_DRAWING_BYTES, "image/*", {"type": "string", "format": "binary"})
def put_plan(
    dashboard: DashboardDep,
    image: Upload,
    floor: Label,
    scale: Annotated[float | None, Query(description="Metres per pixel")] = None,
    width: Annotated[float | None, Query(gt=0, description="Metres, in place of a scale")] = None,
    x: float = 0.0,
    y: float = 0.0,
    rotation: float = 0.0,
    page: Annotated[int | None, Query(ge=1, description="Of a PDF with several")] = None,
) -> None:
    """Give a floor, which may be new, a plan with its bottom left at x and y.

    A PNG, JPEG or WebP is kept as it is. A PDF or SVG is drawn, 4,096 pixels long.
    """
    if (scale is None) == (width is None):
        raise RadiofixError("give either the plan's scale or its width")
    picture, place = picture_of(image, page), ((x, y), rotation)
    description.set_plan(dashboard.store, floor, picture, *place, scale=scale, width=width or 1)


@router.get("/doubts", dependencies=EDITORS)
def list_doubts(dashboard: DashboardDep) -> list[str]:
    """Why no device can be in some of the rooms that are drawn."""
    return description.drawing_doubts(dashboard.store, dashboard.models)


@router.get("/images/{key}", response_class=Response)
def get_image(key: str, dashboard: DashboardDep, revision: str | None = None) -> Response:  # noqa: ARG001
    """A plan's image. Another `revision` only keeps a browser from using the one that it has."""
    image = dashboard.store.site.image(key)
    if image is None:
        raise HTTPException(404, "the site has no such image")
    return Response(image, media_type=image_type(image))


@router.get("/file")
def export_site(dashboard: DashboardDep, response: Response) -> SiteFile:
    """The description with its images and its receivers' rooms, as one file."""
    response.headers["Content-Disposition"] = 'attachment; filename="site.json"'
    return description.export_site(dashboard.store)


@router.get("/rooms.geojson", response_class=Response)
def export_rooms(dashboard: DashboardDep) -> Response:
    """The drawn rooms and zones: in degrees, or in metres if the site has no place on Earth."""
    text = "".join(drawn_areas(dashboard.store.site.get()))
    saved = {"Content-Disposition": 'attachment; filename="rooms.geojson"'}
    return Response(text, media_type="application/geo+json", headers=saved)


@_upload("/file", MAX_SITE_BYTES, "application/json", {"$ref": "#/components/schemas/SiteFile"})
def import_site(dashboard: DashboardDep, body: Upload) -> None:
    """Replace the description and its images from an exported file.

    GeoJSON or an IMDF archive adds its rooms instead. `GET doubts` then says what was left out.
    """
    try:
        file = parse_site_or_map(body, "the site file")
    except RadiofixError as error:
        raise HTTPException(422, str(error)) from None
    description.import_site(dashboard.store, file)


def _etag(site: Site) -> str:
    return f'"{hashlib.sha256(site.model_dump_json().encode()).hexdigest()[:16]}"'
