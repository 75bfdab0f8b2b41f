"""The checks that a site's description must pass, wherever it comes from."""

import io
import warnings
from collections.abc import Collection, Mapping

import shapely

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import Site, image_type

MAX_PIXELS = 50_000_000  # a browser holds four bytes for each
_ORIENTATION = 0x0112  # EXIF's tag


def check_site(site: Site, images: Mapping[str, bytes], floors: Collection[str]) -> None:
    """Refuse a description with a bad outline or new image, or none of a survey's `floors`."""
    site.check_floors(floors)
    _check_outlines(site)
    for key in sorted(site.image_keys() & images.keys()):
        check_image(images[key])


def check_image(image: bytes) -> int:
    """Its width in pixels, if it is a whole PNG, JPEG or WebP file that a browser can show."""
    from PIL import Image

    too_large = f"a plan may have at most {MAX_PIXELS // 10**6} million pixels; save it smaller"
    try:
        image_type(image)
    except ValueError as error:
        raise RadiofixError(str(error)) from None
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(io.BytesIO(image), formats=["PNG", "JPEG", "WEBP"]) as opened,
        ):
            if opened.width * opened.height > MAX_PIXELS:
                raise RadiofixError(too_large)
            opened.load()
            turned = opened.getexif().get(_ORIENTATION, 1) > 4  # browsers show a photo upright
            return opened.height if turned else opened.width
    except Image.DecompressionBombError:
        raise RadiofixError(too_large) from None
    except (OSError, SyntaxError, ValueError):
        raise RadiofixError("the plan's image is damaged; save it again") from None


def _check_outlines(site: Site) -> None:
    """Refuse a room, zone or walkable area that is not a valid polygon."""
    for floor in site.floors:
        areas = [(repr(area.name), area.geometry) for area in (*floor.rooms, *floor.zones)]
        for name, polygon in (*areas, *(("a walkable area", one) for one in floor.walkable)):
            shape = shapely.Polygon(polygon.coordinates[0], polygon.coordinates[1:])
            if not shape.is_valid:
                raise RadiofixError(
                    f"the outline of {name} on floor {floor.name} crosses itself or encloses"
                    " nothing; draw it again",
                    hint=shapely.is_valid_reason(shape),
                )
