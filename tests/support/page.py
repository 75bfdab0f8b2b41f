"""Using the dashboard's page in a browser. Any console error fails a test."""

import contextlib

from playwright.sync_api import expect

from tests.support.waiting import wait_until

PATIENCE = 90_000  # milliseconds
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}

PIXELS = """async (point) => {
    const { viewport } = await import("./js/map/viewport.js");
    const canvas = document.querySelector("canvas");
    canvas.scrollIntoView({ block: "nearest" });
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
    const { left, top } = canvas.getBoundingClientRect();
    const [x, y] = viewport.camera.toScreen(point);
    return [left + x, top + y];
}"""

# The box, in page pixels, around the pixels of a canvas that pass one of these tests.
FIND = """([layer, what]) => {
    const passes = {
        plan: (r, g, b) => r - b > 60 && g - b > 60,
        marker: (r, g, b, a) => a === 255 && b > 200 && r < 60,
    }[what];
    const canvas = document.querySelectorAll("canvas")[layer];
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data, width } = copy.getImageData(0, 0, canvas.width, canvas.height);
    const { left, top } = canvas.getBoundingClientRect();
    const box = [Infinity, Infinity, -Infinity, -Infinity];
    for (let at = 0; at < data.length; at += 4) {
        if (!passes(data[at], data[at + 1], data[at + 2], data[at + 3])) continue;
        const [x, y] = [left + ((at / 4) % width), top + Math.floor(at / 4 / width)];
        [box[0], box[1]] = [Math.min(box[0], x), Math.min(box[1], y)];
        [box[2], box[3]] = [Math.max(box[2], x), Math.max(box[3], y)];
    }
    return box[0] < Infinity ? box : null;
}"""


@contextlib.contextmanager
def opened(
    browser,
    url,
    *,
    offline_at_times=False,
    refused_at_times=False,
    unavailable_at_times=False,
    **options,
):
    errors = []
    with browser.new_context(ignore_https_errors=True, **options) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda said: said.type == "error" and errors.append(said.text))
        page.on(
            "request",
            lambda asked: asked.url.startswith(url.partition("#")[0]) or errors.append(asked.url),
        )
        page.goto(url)
        try:
            yield page
        finally:
            excused = ["net::ERR_"] * offline_at_times + ["status of 4"] * refused_at_times
            excused += ["status of 503"] * unavailable_at_times
            left = [e for e in errors if not any(excuse in e for excuse in excused)]
            assert not left, left


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, *links):
    for name in links:
        page.get_by_role("link", name=name, exact=True).click()


def answer(page, text):
    page.locator("dialog input").first.fill(text)
    page.keyboard.press("Enter")


def upload(page, button, name, content):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content})


def sees(page, text):
    expect(page.get_by_text(text).filter(visible=True).first).to_be_visible()


def listed(page):
    """The names in Live's list of devices."""
    return page.get_by_role("list", name="Devices").locator("b")


class Map:
    """Taps and drags in metres, wherever the page has put them."""

    def __init__(self, page):
        self.page = page

    def pixels(self, x, y):
        return self.page.evaluate(PIXELS, [x, y])

    def tap(self, x, y):
        self.page.mouse.click(*self.pixels(x, y))

    def drag(self, start, end):
        self.page.mouse.move(*self.pixels(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.pixels(*end), steps=4)
        self.page.mouse.up()


class Office:
    """The 32 by 16 m that the plan shows, wherever the page has drawn it."""

    def __init__(self, page):
        self.page = page
        self.left, _, right, self.bottom = wait_until(
            lambda: page.evaluate(FIND, [0, "plan"]), "the plan"
        )
        self.zoom = (right - self.left) / 32

    def tap(self, x, y):
        self.page.mouse.click(self.left + x * self.zoom, self.bottom - y * self.zoom)

    def marker_x(self):
        box = self.page.evaluate(FIND, [1, "marker"])
        return ((box[0] + box[2]) / 2 - self.left) / self.zoom if box else float("nan")
