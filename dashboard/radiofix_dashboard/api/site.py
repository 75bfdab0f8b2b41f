"""The site's description, its plans, and its file."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Query, Response

from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep, Upload, takes
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.limits import MAX_IMAGE_BYTES, MAX_SITE_BYTES
from radiofix_schemas.names import Label
from radiofix_schemas.site import Site, SiteFile, image_type
from radiofix_site import description

router = APIRouter(prefix="/site", tags=["Site"])

MAX_DESCRIPTION_BYTES = 20 * 1024 * 1024


@router.get("")
def get_site(dashboard: DashboardDep, response: Response) -> Site:
    """The floors with their plans, rooms, zones and walls. Pass its ETag on when you change it."""
    site = dashboard.store.site.get()
    response.headers["ETag"] = _etag(site)
    return site


@router.put(
    "",
    status_code=204,
    dependencies=EDITORS,
    max_body_size=MAX_DESCRIPTION_BYTES,
    openapi_extra=takes("application/json", {"$ref": "#/components/schemas/Site"}),
)
def put_site(
    dashboard: DashboardDep, body: Upload, if_match: Annotated[str | None, Header()] = None
) -> None:
    """Replace the description. With If-Match, refuse if someone else has changed it since."""
    before = dashboard.store.site.get()
    if if_match and if_match.removeprefix("W/") != _etag(before):
        raise HTTPException(412, "someone else has just changed the site; try again")
    description.save_site(dashboard.store, Site.model_validate_json(body), {}, replacing=before)


@router.put(
    "/plan",
    status_code=204,
    dependencies=EDITORS,
    max_body_size=MAX_IMAGE_BYTES,
    openapi_extra=takes("image/*", {"type": "string", "format": "binary"}),
)
def put_plan(
    dashboard: DashboardDep,
    image: Upload,
    floor: Label,
    scale: Annotated[float, Query(description="Metres per pixel")],
    x: float = 0.0,
    y: float = 0.0,
    rotation: float = 0.0,
) -> None:
    """Give a floor, which may be new, a PNG, JPEG or WebP plan with its bottom left at x and y."""
    description.set_plan(dashboard.store, floor, image, scale, (x, y), rotation)


@router.get("/images/{key}", response_class=Response)
def get_image(key: str, dashboard: DashboardDep) -> Response:
    """A plan's image."""
    image = dashboard.store.site.image(key)
    if image is None:
        raise HTTPException(404, "the site has no such image")
    return Response(image, media_type=image_type(image))


@router.get("/file")
def export_site(dashboard: DashboardDep, response: Response) -> SiteFile:
    """The description with its images, as one file."""
    response.headers["Content-Disposition"] = 'attachment; filename="site.json"'
    return dashboard.store.site.export()


@router.put(
    "/file",
    status_code=204,
    dependencies=EDITORS,
    max_body_size=MAX_SITE_BYTES,
    openapi_extra=takes("application/json", {"$ref": "#/components/schemas/SiteFile"}),
)
def import_site(dashboard: DashboardDep, body: Upload) -> None:
    """Replace the description and its images from an exported file."""
    try:
        file = SiteFile.parse(body, "the site file")
    except RadiofixError as error:
        raise HTTPException(422, str(error)) from None
    description.import_site(dashboard.store, file)


def _etag(site: Site) -> str:
    return f'"{hashlib.sha256(site.model_dump_json().encode()).hexdigest()[:16]}"'
