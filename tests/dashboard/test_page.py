"""The page in Chromium. Any console error fails a test."""

import contextlib
import re
import time

import pytest
from playwright.sync_api import expect

from radiofix.hosting.page import local_page
from radiofix_schemas.frames import FixFrame, encode
from radiofix_site.modelling.relearning import relearn_site
from radiofix_site.plans.description import export_site
from tests.support.changing import IDS, renamed, sample_into, surveyed, walks, without
from tests.support.dashboard import serving
from tests.support.mqtt import Probe
from tests.support.page import FIND, PHONE, Office, answer, go, opened, press
from tests.support.servers import free_port
from tests.support.waiting import wait_until

PANTRY = {
    "name": "Pantry",
    "geometry": {"type": "Polygon", "coordinates": [[(24, 0), (32, 0), (32, 7), (24, 7), (24, 0)]]},
}
ROOMS = "import('./js/site.js').then(({site}) => site.floors[0].rooms.map(({name}) => name))"


def forget(page, broker, device):
    """Clear its state until the page has dropped it, as a scan may still be on its way."""

    def is_gone():
        probe.send(f"radiofix/default/state/{device}", b"")
        return device not in page.url + page.locator("main").inner_text()

    with Probe(broker) as probe:
        wait_until(is_gone, f"{device} to leave the page")


def test_from_an_empty_site_to_a_moving_marker(browser, working, carry, plan):
    phone = carry("phone")
    with opened(browser, working.url) as page:
        go(page, "Set up this site")
        with page.expect_file_chooser() as chooser:
            press(page, "Upload a plan")
        chooser.value.set_files({"name": "plan.png", "mimeType": "image/png", "buffer": plan})
        expect(page.get_by_text("To set the scale")).to_be_visible()
        office = Office(page)
        office.tap(4, 8)
        office.tap(28, 8)
        answer(page, "24")
        expect(page.get_by_text("The scale is set")).to_be_visible()
        assert working.store.site.get().floors[0].plan.scale == pytest.approx(0.05, rel=0.02)

        go(page, "Rooms")
        for name, corners in {
            "West": [(0.5, 0.5), (16, 0.5), (16, 15.5), (0.5, 15.5), (0.5, 0.5)],
            "East": [(16, 0.5), (31.5, 15.5), (31.5, 15.5)],
        }.items():
            press(page, "Draw a room")
            for corner in corners:
                office.tap(*corner)
            answer(page, name)
            expect(page.get_by_role("button", name=f"Rename {name}")).to_be_visible()

        go(page, "Survey")
        page.get_by_label("Device that you carry").fill("phone")
        spots = [(x, y) for x in (4, 12, 20, 28) for y in (3, 13)]
        for number, spot in enumerate(spots, start=1):
            phone.at = spot
            office.tap(*spot)
            expect(page.get_by_text(f"from {number} visit")).to_be_visible()
        last = working.store.surveys.visits()[-1].first
        assert (last.x, last.y, last.room) == pytest.approx((28, 13, None), abs=0.5)

        go(page, "Model")
        press(page, "Fit")
        go(page, "See it live")
        expect(page.get_by_role("list", name="Devices")).to_contain_text("East")
        office = Office(page)
        wait_until(lambda: office.marker_x() > 20, "the marker in the east")
        phone.at = (4, 3)
        wait_until(lambda: office.marker_x() < 12, "the marker in the west")
        expect(page.get_by_text("entered West").first).to_be_visible()

        page.get_by_role("list", name="Devices").get_by_role("button").click()
        expect(page.get_by_text("Less likely")).to_be_visible()
        go(page, "Show its history")
        press(page, "Play")
        expect(page.get_by_text("Time by room")).to_be_visible()
        press(page, "Dwell heat map")
        expect(page.get_by_text("Less time")).to_be_visible()
        with page.expect_download() as download:
            go(page, "Tracks as CSV")
        assert "\nphone," in download.value.path().read_text()

        page.goto(f"{working.url}/#/live?device=phone")
        expect(page.get_by_text("Less likely")).to_be_visible()
        phone.done.set()
        forget(page, working.broker, "phone")
        expect(page.get_by_text("Less likely")).to_be_hidden()


def test_a_home_is_set_up_from_a_phone_with_room_names_alone(browser, working, carry, plan):
    phone = carry("phone")
    with opened(browser, working.url, **PHONE) as page:
        go(page, "Set up", "Survey")
        page.get_by_label("Device that you carry").fill("phone")
        for number, (room, at) in enumerate([("Hall", (4, 3)), ("Kitchen", (28, 3))], start=1):
            phone.at = at
            page.get_by_label("Room", exact=True).fill(room)
            press(page, "Record")
            expect(page.get_by_text(f"from {number} visit")).to_be_visible()
        go(page, "Model")
        press(page, "Fit")
        go(page, "See it live")
        expect(page.get_by_text("Rooms only, not to scale")).to_be_visible()
        expect(page.get_by_role("list", name="Devices")).to_contain_text("Kitchen")
        wait_until(lambda: page.evaluate(FIND, [1, "marker"]), "a marker in the room's tile")
        assert page.evaluate("document.querySelector('main').scrollWidth") <= 390

        first = working.store.models.active()
        go(page, "Set up", "Survey")
        page.get_by_label("Room", exact=True).fill("Kitchen")
        press(page, "Record")
        expect(page.get_by_text("from 3 visits")).to_be_visible()
        go(page, "Model")
        press(page, "Refit and compare")
        expect(
            page.locator(".note", has_text=re.compile("is no worse|may be worse|your decision"))
        ).to_be_visible()
        if (anyway := page.get_by_role("button", name="Activate anyway")).count():
            anyway.click()
        expect(page.get_by_text("It is active")).to_be_visible()
        assert working.store.models.active() != first
        press(page, "Roll back")
        expect(page.get_by_text(f"switching to {first}")).to_be_visible()

        working.api.put("site/plan", params={"floor": "1", "scale": 0.05}, content=plan)
        go(page, "Health")
        expect(page.get_by_text(first, exact=True)).to_be_visible()
        go(page, "Live")
        expect(page.get_by_text("1 device in rooms that are not drawn")).to_be_visible()


def test_a_site_is_edited_by_touch_and_keys_and_moved_as_a_file(browser, served, plan, model):
    def floor():
        return served.store.site.get().floors[0]

    served.api.put("site/plan", params={"floor": "1", "scale": 0.05}, content=plan)
    with opened(browser, f"{served.url}/#/setup/rooms", offline_at_times=True, **PHONE) as page:
        press(page, "Draw a zone")
        page.get_by_role("application").focus()
        for key in ("Enter", "ArrowRight", "ArrowUp", "Enter", "Enter"):
            page.keyboard.press(key)
            page.evaluate("new Promise(requestAnimationFrame)")
        page.route("**/site", lambda route: route.abort(), times=1)
        answer(page, "Dock")
        expect(page.get_by_text("cannot be reached")).to_be_visible()
        press(page, "Save")
        press(page, "Rename Dock")
        answer(page, "Bay")
        expect(page.get_by_role("button", name="Remove Bay")).to_be_visible()
        assert floor().zones[0].geometry.coordinates[0][0] == (16, 8)

        go(page, "Plan")
        press(page, "Set origin")
        page.get_by_role("application").tap()
        wait_until(lambda: floor().plan.origin[0] < -15, "the origin to move to the middle")
        assert floor().zones[0].geometry.coordinates[0][0] == pytest.approx((0, 0), abs=3)

        go(page, "Devices")
        press(page, "Type an address")
        page.get_by_label("Address").fill("02-00-00-BB-00-01")
        answer(page, "..")
        expect(page.get_by_text("02:00:00:bb:00:01")).to_be_visible()
        press(page, "Stop tracking ..")
        press(page, "Stop tracking")
        wait_until(lambda: not served.store.enrolment.names(), "the tag to go")

        go(page, "Site")
        page.get_by_label("Latitude").fill("48.1")
        page.get_by_label("Longitude").fill("11.5")
        press(page, "Save")
        expect(page.get_by_text("Locations now carry")).to_be_visible()
        with page.expect_download() as download:
            go(page, "Export")
        exported, before = download.value.path(), export_site(served.store)
        served.api.put("site", json={"floors": []})
        expect(page.get_by_text("This floor is blank")).to_be_visible()
        with page.expect_file_chooser() as chooser:
            press(page, "Import")
        chooser.value.set_files(exported)
        expect(page.get_by_text("The site is imported")).to_be_visible()
        assert export_site(served.store) == before
        assert before.earth.lat == 48.1

        served.api.put("site", json={"floors": [{"name": "1", "rooms": [PANTRY]}]})
        served.store.models.push(model)
        wait_until(lambda: {"Pantry", "Lab"} <= set(page.evaluate(ROOMS)), "both kinds of room")
        assert "Kitchen" not in page.evaluate(ROOMS)  # the pantry was drawn over it


def test_transmitters_are_kept_by_an_edit_and_move_with_the_plan(browser, served, plan):
    def floor():
        return served.store.site.get().floors[0]

    placed = [{"id": "hall", "x": 20, "y": 9}]
    served.api.put("site", json={"floors": [{"name": "1", "transmitters": placed}]})
    served.api.put("site/plan", params={"floor": "1", "scale": 0.05}, content=plan)
    with opened(browser, f"{served.url}/#/setup/plan") as page:
        page.get_by_label("Bottom left x").fill("-5")
        press(page, "Apply")
        wait_until(lambda: floor().plan.origin == (-5, 0), "the plan to move")
    assert [each.model_dump() for each in floor().transmitters] == [{"id": "hall", "x": 15, "y": 9}]


def test_names_stay_text_and_the_keyboard_finds_a_device(browser, working, model):
    name, room = "<img src=x onerror=alert(1)>", "<script>alert(1)</script>"
    with opened(browser, working.url) as page, Probe(working.broker) as probe:
        expect(page.get_by_text("No devices yet")).to_be_visible()
        expect(page.get_by_text("once the site has a model")).to_be_visible()
        working.store.models.push(model)
        expect(page.get_by_text("once it is heard")).to_be_visible()
        for device in (name, ".."):
            fix = FixFrame(t=time.time(), x=1, y=1, room=room)
            probe.send(f"radiofix/default/fix/{device}", encode(fix))
        devices = page.get_by_role("list", name="Devices").get_by_role("button")
        expect(devices).to_have_count(2)
        with page.expect_response("**/device?name=..") as asked:
            page.goto(f"{working.url}/#/live?device=..")
        assert asked.value.json()["device"] == ".."
        page.keyboard.press("/")
        page.keyboard.type("onerror")
        expect(devices).to_have_count(1)
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        expect(page.get_by_text(f"{name} entered {room}")).to_be_visible()
        page.keyboard.press("2")
        expect(page.get_by_role("combobox", name="Device")).to_contain_text(name)
        assert page.locator("main img, main script").count() == 0
        page.keyboard.press("t")
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_it_says_what_is_lost_and_recovers(browser, mosquitto, store_url):
    port = free_port()
    with contextlib.ExitStack() as server:
        url = server.enter_context(serving(mosquitto.url, store_url, page=local_page(port))).url
        with opened(browser, url, offline_at_times=True) as page:
            alert = page.get_by_role("alert")
            expect(alert).to_contain_text("No worker is running")
            mosquitto.stop()
            expect(alert).to_contain_text("The broker is out of reach")
            server.close()
            expect(alert).to_contain_text("Connection lost")
            mosquitto.start()
            with serving(mosquitto.url, store_url, page=local_page(port), worker=True):
                expect(alert).to_be_empty()


def test_a_viewer_logs_in_and_is_offered_no_set_up(browser, secured):
    with opened(browser, secured.url) as page:
        page.get_by_label("Name").fill("lobby")
        page.get_by_label("Password").fill("lobby's password")
        press(page, "Log in")
        expect(page.get_by_text("Nothing to show here yet")).to_be_visible()
        expect(page.get_by_role("link")).to_have_text(
            ["Live", "History", "Health", "Alerts", "Usage"]
        )
        press(page, "Log out lobby")
        expect(page.get_by_label("Password")).to_be_visible()


def test_health_shows_what_was_repaired_and_where_to_survey(browser, served):
    served.store.models.push(surveyed()[0])
    sample_into(served.store, without(renamed(walks(), {IDS[0]: "<b>new"}), IDS[3:9] + IDS[14:]))
    relearn_site(served.store, "scan")
    with opened(browser, f"{served.url}/#/health") as page:
        expect(page.locator(".verdict")).to_contain_text("A survey is needed in")
        expect(page.locator("li", has_text="Storeroom on floor 1")).to_contain_text("Survey here")
        row = page.locator("li", has_text="<b>new")
        expect(row).to_contain_text(re.compile(f"Replaced: sounds as {IDS[0]} did.*Repaired"))
        go(page, "Set up")
        go(page, "Model")
        expect(page.get_by_text("1 replaced, 10 vanished")).to_be_visible()
