"""Checking an uploaded plan image."""

import io

from PIL import Image

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import image_type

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
