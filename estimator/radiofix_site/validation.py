"""Checks on a site's plans, outlines and priors. `Site.check_floors` checks its floors."""

import io
from collections.abc import Iterable

import shapely
from PIL import Image

from radiofix_estimator.model import Model
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.prior import Prior
from radiofix_schemas.site import Site, image_type

MAX_PIXELS = 50_000_000  # a browser holds four bytes for each


def check_image(image: bytes) -> None:
    """Refuse what is not a whole PNG, JPEG or WebP file of a size that a browser can show."""
    too_large = f"a plan may have at most {MAX_PIXELS // 10**6} million pixels; save it smaller"
    try:
        image_type(image)
    except ValueError as error:
        raise RadiofixError(str(error)) from None
    try:
        with Image.open(io.BytesIO(image), formats=["PNG", "JPEG", "WEBP"]) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise RadiofixError(too_large)
            opened.load()
    except Image.DecompressionBombError:
        raise RadiofixError(too_large) from None
    except (OSError, SyntaxError, ValueError):
        raise RadiofixError("the plan's image is damaged; save it again") from None


def check_outlines(site: Site) -> None:
    """Refuse a room, zone or walkable area that is not a valid polygon."""
    for floor in site.floors:
        areas = [(repr(area.name), area.geometry) for area in (*floor.rooms, *floor.zones)]
        for name, polygon in (*areas, *(("a walkable area", one) for one in floor.walkable)):
            shape = shapely.Polygon(polygon.coordinates[0], polygon.coordinates[1:])
            if not shape.is_valid:
                raise RadiofixError(
                    f"the outline of {name} on floor {floor.name} crosses itself or encloses"
                    f" nothing; draw it again ({shapely.is_valid_reason(shape)})"
                )


def check_priors(priors: Iterable[Prior], *models: Model) -> None:
    """Refuse a room or floor that none of these models has, whose weight would never apply."""
    rooms = {room for model in models for room in model.rooms}
    rooms |= {("", name) for _, name in rooms}  # as named by a weight for every floor
    floors = {floor for model in models for floor in model.floors}
    for prior in priors if models else ():
        named = {each.floor for each in prior.rooms + prior.places if each.floor}
        if floors and (unknown := named - floors):
            raise RadiofixError(f"the survey has no floor named {min(unknown)!r}")
        for each in prior.rooms:
            if (each.floor or "", each.room) not in rooms:
                where = f" on floor {each.floor}" if each.floor else ""
                raise RadiofixError(f"the survey has no room named {each.room!r}{where}")
