"""Floors, zones, time zones and failures as Live, History and Usage show them, in Chromium."""

import csv
import re
import time
from datetime import datetime
from itertools import product

import shapely
from playwright.sync_api import expect

from radiofix_schemas.groups import Description
from radiofix_schemas.site import Site
from radiofix_site.devices.forget import forget
from radiofix_site.devices.groups import describe
from radiofix_store.history.records import DAY, HOUR
from tests.dashboard.test_page_history import downloaded
from tests.dashboard.test_page_live import is_on_floor, tile
from tests.support import clinic, hospital
from tests.support.page import PHONE, Map, listed, opened, press, sees

# The boxes of the texts that each canvas was last painted with.
NOTE_TEXTS = """() => {
const drawing = CanvasRenderingContext2D.prototype;
const { fillText, reset } = drawing;
drawing.reset = function () { this.canvas.texts = []; reset.call(this); };
drawing.fillText = function (text, x, y) {
    const half = this.measureText(text).width / 2;
    this.canvas.texts?.push([text, x - half, y - 6, x + half, y + 6]);
    fillText.call(this, text, x, y);
};}"""
TEXTS = '[...document.querySelectorAll("canvas")].map((canvas) => canvas.texts)'


def floor_tab(page, floor):
    name = re.compile(rf"^Floor {floor}\b")
    return page.get_by_role("group", name="Floor").get_by_role("button", name=name)


def at(text):
    return round(datetime.fromisoformat(text).timestamp())


def test_live_follows_its_floor_and_says_what_an_address_lacks(browser, working, put):
    rooms = hospital.site().floors[0].rooms
    floors = [{"name": n, "rooms": rooms if n in (6, 16) else rooms[:1]} for n in range(1, 18)]
    working.store.site.put(Site(floors=floors))
    put("Cart", "Room 1")
    for number in (9, 16, 23):
        put(f"porter-{number}", f"Room {number}")
    with opened(browser, f"{working.url}/#/live?floor=16&wall", **PHONE) as page:
        expect(page.locator(".occupancy .lines").first).to_contain_text("Floor 16")
        expect(floor_tab(page, 16)).to_be_in_viewport(ratio=1)

        page.goto(f"{working.url}/#/live?floor=16")
        tile(page, "Room 1", 6).click()
        expect(listed(page)).to_have_text(["Cart"])
        floor_tab(page, 16).click()
        expect(listed(page)).to_have_count(4)
        page.get_by_label("Search devices").fill("near room 16 floor 6")
        expect(listed(page).first).to_have_text("porter-16")

        page.goto(f"{working.url}/#/live?zone=Room 9")
        expect(listed(page)).to_have_text(["porter-9"])
        for query, said in {
            "floor=6&zone=Mars": "Floor 6 has no room or zone “Mars”",
            "floor=99": "The site has no Floor 99",
            "floor=16&device=nobody": "No device is named “nobody”",
            "floor=16&device=cart": "Did you mean Cart?",
        }.items():
            page.goto(f"{working.url}/#/live?{query}")
            sees(page, said)
        page.get_by_role("link", name="Cart").click()
        is_on_floor(page, 6)

        page.set_viewport_size({"width": 844, "height": 390})
        page.evaluate(NOTE_TEXTS)
        page.goto(f"{working.url}/#/live?floor=6")
        press(page, "Show the whole floor")
        assert Map(page).pixels(28, 0)[0] - Map(page).pixels(0, 0)[0] > 300
        names, labels = page.evaluate(TEXTS)
    assert len(names) > 30
    assert labels
    pairs = product(names, labels)
    assert not [(a[0], b[0]) for a, b in pairs if shapely.box(*a[1:]) & shapely.box(*b[1:])]


def test_history_shows_a_device_s_floor_in_the_site_s_time(browser, served):
    store, autumn = served.store, at("2026-10-25T02:10+02:00")
    store.site.put(clinic.site())
    store.site_settings.change({"time-zone": "Europe/Berlin", "history-days": 36_500})
    clinic.rested(store, "ann", autumn, HOUR, (1.5, 1.5), "3", "Kitchen", "Stove")
    clinic.rested(store, "bob", autumn, 600, (3, 3), "4", "Kitchen")
    period = f"since={autumn - 2 * HOUR}&until={autumn + 4 * HOUR}"
    url = f"{served.url}/#/history?floor=3&{period}"
    with opened(browser, url, timezone_id="America/New_York", refused_at_times=True) as page:
        sees(page, "Times are in Europe/Berlin.")
        expect(page.get_by_label("From")).to_have_value("2026-10-25T00:10")
        expect(page.get_by_label("Until")).to_have_value("2026-10-25T05:10")
        expect(page.locator(".moment")).to_have_text(re.compile(r"02:10:00.*GMT\+1"))

        devices = page.get_by_role("combobox", name="Device")
        devices.select_option(label="bob")
        is_on_floor(page, 4)
        floor_tab(page, 3).click()
        sees(page, "bob was not on this floor")
        page.goto(f"{served.url}/#/history?floor=4&mode=dwell&device=ann&{period}")
        is_on_floor(page, 3)
        for title, row in {"Time by room": "Kitchen", "Time by zone": "Stove"}.items():
            rows = page.locator(f"section:has(> h2:text('{title}')) li")
            expect(rows).to_have_text([f"{row} · Floor 31 h"])

        for field, text, meant in [
            ("From", "2026-03-29T02:30", f"since={at('2026-03-29T03:30+02:00')}"),
            ("From", "2026-10-25T02:05", f"since={at('2026-10-25T02:05+02:00')}"),
            ("Until", "2026-10-25T02:05", f"until={at('2026-10-25T02:05+01:00')}"),
        ]:
            page.get_by_label(field).fill(text)
            expect(page).to_have_url(re.compile(meant))
        page.goto(f"{served.url}/#/history?device=Ann")
        sees(page, 'did you mean "ann"?')


def test_usage_counts_once_exports_as_shown_and_drops_what_is_forgotten(browser, served):
    store, noon = served.store, (time.time() // DAY - 2) * DAY + 12 * HOUR
    store.site.put(clinic.site())
    describe(store, {"cy": Description(None, ["guests"])})
    clinic.rested(store, "ann", noon, HOUR, (0.5, 0.5), "3", "Kitchen", "Stove", "Hob")
    clinic.rested(store, "bob", noon, HOUR, (6, 6), "3", "Yard")
    clinic.rested(store, "cy", noon, HOUR, (3, 3), "4", "Kitchen")
    week = time.strftime("%F", time.gmtime(noon))
    url = f"{served.url}/#/usage?week={week}&figure=device-hours"

    def exported():
        _, *rows = csv.reader(downloaded(page, "CSV by day").path().read_text().splitlines())
        return [f"{floor}/{zone}" for _, floor, zone, *_ in rows]

    def total_is(hours):
        expect(page.get_by_title(f"12:00: {hours} device-hours")).to_have_count(1)

    with opened(browser, url, refused_at_times=True, offline_at_times=True) as page:
        total_is(3)
        sees(page, "leaves out 2 zones")
        page.get_by_label("Search rooms").fill("stove")
        total_is(1)
        assert exported() == ["3/Stove"]
        page.get_by_label("Search rooms").fill("kitchen")
        total_is(2)
        assert exported() == ["3/Kitchen", "4/Kitchen"]
        press(page, "Kitchen · Floor 4")
        assert exported() == ["4/Kitchen"]
        page.goto(f"{url}&room=4/Mars")
        sees(page, "no room or zone “4/Mars”")

        page.goto(f"{url}&group=guests")
        total_is(1)
        forget(store, "cy")
        sees(page, 'No such group "guests"')
        expect(page.locator("table")).to_have_count(0)

        page.goto(url)
        total_is(2)
        page.route("**/usage/week*", lambda route: route.abort())
        store.site_settings.change({"history-days": 8})
        sees(page, "This could not be refreshed: the dashboard cannot be reached")
        total_is(2)
        forget(store, "bob")
        sees(page, "It could not be loaded")
        expect(page.locator("table")).to_have_count(0)
        page.unroute("**/usage/week*")
        press(page, "Try again")
        total_is(1)
        expect(page.get_by_text("could not be")).to_have_count(0)
