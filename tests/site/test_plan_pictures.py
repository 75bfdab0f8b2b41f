import base64
import io

import pytest
from PIL import Image

from radiofix_schemas.errors import RadiofixError
from radiofix_site.plans.plan_pictures import picture_of

RED, WHITE = (255, 0, 0), (255, 255, 255)


def svg(inside):
    names = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'<svg {names} width="200mm" height="100mm" viewBox="0 0 20 10">{inside}</svg>'


def drawn(file):
    return Image.open(io.BytesIO(picture_of(file))).convert("RGB")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_svg_keeps_its_shape_and_its_text(encoding):
    inside = '<rect width="10" height="10" fill="red"/><text x="11" y="8" font-size="8">Hü</text>'
    picture = drawn(svg(inside).encode(encoding))
    assert (picture.size, picture.getpixel((100, 100))) == ((4_096, 2_048), RED)
    assert picture.crop((2_100, 0, 4_096, 2_048)).getextrema() == ((0, 255),) * 3


def test_an_svg_shows_the_pictures_in_it_and_none_of_the_server_s(tmp_path):
    Image.new("RGB", (1, 1), "red").save(path := tmp_path / "private.png")
    own = f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"
    nested = svg(f'<image href="{path}" width="20" height="20"/>')
    links = own, path, f"data:image/svg+xml;base64,{base64.b64encode(nested.encode()).decode()}"
    images = (
        f'<image xlink:href="{link}" x="{5 * n}" width="5" height="5"/>'
        for n, link in enumerate(links)
    )
    picture = drawn(svg("".join(images)).encode())
    assert [picture.getpixel((512 + 1_024 * n, 512)) for n in range(3)] == [RED, WHITE, WHITE]


def test_a_page_that_the_pdf_lacks_is_refused():
    page, pdf = Image.new("RGB", (20, 10)), io.BytesIO()
    page.save(pdf, "PDF", save_all=True, append_images=[page])
    with pytest.raises(RadiofixError, match="this PDF has 2 pages"):
        picture_of(pdf.getvalue(), 3)
