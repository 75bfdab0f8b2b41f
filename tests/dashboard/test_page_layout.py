"""Every view, with 70 rooms and long names: it fits, and axe finds nothing serious."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.hospital import LONG_DEVICE, LONG_ROOM, stayed
from tests.support.page import PHONE, opened
from tests.support.servers import UnavailableError

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
VIEWS = {
    "live": LONG_DEVICE,
    f"live?device={LONG_DEVICE}": "Last located",
    "history?span=28800": "Time by room",
    "health": "Needs attention",
    "guide": LONG_ROOM,
    "alerts": "Acknowledge",
    "usage": LONG_ROOM,
    "access": "POST rules",
    "setup/plan": "Floors",
    "setup/rooms": LONG_ROOM,
    "setup/radios": "Issue a token",
    "setup/devices": LONG_DEVICE,
    "setup/survey": "From a file",
    "setup/model": "Fit a model",
    "setup/site": "history-days",
}
SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes[0].html}`)"""
CUT = """[...document.querySelectorAll("main, main :is(.lines > *, h2, .scroll, .button)")]
    .filter((one) => one.scrollWidth > one.clientWidth + 1 && one.clientWidth > 1)
    .map((one) => `cut: ${one.innerText.slice(0, 60)}`)"""
SMALL = """[...document.querySelectorAll(".button, .segments button, nav a, .steps a")]
    .filter((one) => one.checkVisibility() && one.offsetHeight < 40)
    .map((one) => `small: ${one.outerHTML.slice(0, 100)}`)"""


@pytest.mark.parametrize(
    ("scheme", "screen"), [("light", PHONE), ("dark", {})], ids=["390", "1280"]
)
def test_every_view_fits_and_is_accessible(browser, working, put, scheme, screen):
    if not AXE.exists():
        raise UnavailableError("axe is not installed; `make lint` installs it")
    working.api.post("rules", json={"name": "in", "when": "inside", "zone": LONG_ROOM})
    working.api.post("rules", json={"name": "idle", "when": "inside", "zone": LONG_ROOM[::-1]})
    stayed(working.store, ("cart", LONG_ROOM, 600, 60))
    faults = {}
    with opened(browser, working.url, color_scheme=scheme, **screen) as page:
        page.evaluate(AXE.read_text())
        for view, text in VIEWS.items():
            put(LONG_DEVICE, LONG_ROOM)
            page.goto(f"{working.url}/#/{view}")
            expect(page.locator("main").get_by_text(text).first).to_be_visible()
            checks = SERIOUS, CUT, *[SMALL] * bool(screen)
            faults[view] = [fault for check in checks for fault in page.evaluate(check)]
    assert {view: found for view, found in faults.items() if found} == {}
