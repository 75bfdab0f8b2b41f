"""Turning a PDF or SVG plan into a picture, in a process whose crash would not be the server's.

Run as a module, it reads the file from standard input, and writes a PNG or why there is none.
"""

import io
import subprocess
import sys
from importlib import resources
from xml.etree import ElementTree as ET

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.limits import MAX_IMAGE_BYTES
from radiofix_schemas.site import image_type

MAX_DRAWING_BYTES = 50 * 1024 * 1024
PIXELS = 4_096  # along the longer side: 2.5 cm each on a floor of 100 m
TIMEOUT_SECONDS = 60
_FONT = "DejaVu Sans"
_REFUSED = 3  # the exit status that comes with a cause
_HEAD_BYTES = 65_536  # an SVG may start with a long comment or DOCTYPE


class SeveralPagesError(RadiofixError):
    """A PDF of which no page was chosen."""


def picture_of(file: bytes, page: int | None = None) -> bytes:
    """A PDF's page, counted from 1, or an SVG, as a picture. A picture comes back as it is."""
    if not (_is_pdf(file) or _is_svg(file)):
        try:
            image_type(file)
        except ValueError:
            raise RadiofixError("a plan must be a PDF, SVG, PNG, JPEG or WebP file") from None
        if len(file) > MAX_IMAGE_BYTES:
            raise RadiofixError(f"a picture may have at most {MAX_IMAGE_BYTES >> 20} MB")
        return file
    command = [sys.executable, "-P", "-m", __name__, str(page or 0)]
    try:
        done = subprocess.run(
            command, input=file, capture_output=True, timeout=TIMEOUT_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise RadiofixError("the plan takes too long to draw; save it as a PNG") from None
    if done.returncode == _REFUSED:
        cause = done.stdout.decode()
        raise (SeveralPagesError if cause.endswith(" pages") else RadiofixError)(cause)
    if done.returncode:
        raise RadiofixError("the plan is damaged or needs a password; save it again, or as a PNG")
    return done.stdout


def _is_pdf(file: bytes) -> bool:
    return b"%PDF-" in file[:1_024]


def _is_svg(file: bytes) -> bool:
    head = file[:_HEAD_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return head.startswith(b"<") and b"svg" in head


def _draw_pdf(file: bytes, page: int) -> bytes:
    import pypdfium2

    document = pypdfium2.PdfDocument(file)
    if not (1 <= page <= len(document) or len(document) == 1):
        raise RadiofixError(f"this PDF has {len(document)} pages")
    sheet = document[page - 1 if len(document) > 1 else 0]
    picture = sheet.render(scale=PIXELS / max(sheet.get_size())).to_pil()
    for form in ("PNG", "JPEG"):  # a scanned drawing can be too large as a PNG
        picture.save(saved := io.BytesIO(), form)
        if saved.tell() <= MAX_IMAGE_BYTES:
            break
    return saved.getvalue()


def _draw_svg(file: bytes) -> bytes:
    import resvg_py

    root = ET.fromstring(file)  # noqa: S314 (expat limits expansion, and loads no outside entity)
    for element in root.iter():
        for key, value in list(element.attrib.items()):
            # The renderer would draw any picture on this machine that a link names.
            if key.endswith("href") and not value.startswith(("#", "data:image/")):
                del element.attrib[key]
    # A server may have no fonts, and the drawing's own are seldom there.
    font = resources.files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    return resvg_py.svg_to_bytes(
        ET.tostring(root, "unicode"),
        width=PIXELS,
        height=PIXELS,
        dpi=96,
        background="white",
        font_files=[str(font)],
        serif_family=_FONT,
        sans_serif_family=_FONT,
    )


if __name__ == "__main__":
    given = sys.stdin.buffer.read()
    try:
        drawn = _draw_pdf(given, int(sys.argv[1])) if _is_pdf(given) else _draw_svg(given)
    except RadiofixError as error:
        sys.stdout.write(str(error))
        sys.exit(_REFUSED)
    sys.stdout.buffer.write(drawn)
