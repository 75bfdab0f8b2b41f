"""Surveying by stops, walks and files, in Chromium."""

import io
import time

import pytest
from openpyxl import Workbook
from playwright.sync_api import expect

from radiofix_estimator.surveys import to_frames
from radiofix_schemas.site import Site
from tests.support.dashboard import finish
from tests.support.hospital import area
from tests.support.mqtt import Probe
from tests.support.page import Map, answer, go, listed, opened, press, sees, upload
from tests.support.waiting import wait_until

DROP = """(text) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "survey.csv"));
    const drop = new DragEvent("drop", { dataTransfer, bubbles: true });
    document.querySelector("canvas").dispatchEvent(drop);
}"""


@pytest.fixture
def planned(served, plan):
    served.api.put("site/plan", params={"floor": "1", "scale": 0.05}, content=plan)
    return served


def stop(served, device, at, **place):
    device.at = at
    asked = {"device": device.name, "scans": 3, "settle": 0.2} | place
    assert finish(served.api, served.api.post("survey/visits", json=asked))["state"] == "done"


def test_a_tap_keeps_its_position_after_a_model_of_rooms_only(browser, served, carry, plan):
    phone = carry("phone")
    for room, at in {"Hall": (4, 3), "Kitchen": (28, 3)}.items():
        stop(served, phone, at, room=room, floor="1")
    finish(served.api, served.api.post("models/refit"))
    served.api.put("site/plan", params={"floor": "1", "scale": 0.05}, content=plan)
    with opened(browser, f"{served.url}/#/setup/survey") as page:
        page.get_by_label("Device that you carry").fill("phone")
        Map(page).tap(20, 10)
        sees(page, "Saved 5 scans")
    last = served.store.surveys.visits()[-1].first
    assert (last.x, last.y) == pytest.approx((20, 10), abs=0.2)


def test_a_stop_and_a_comparison_come_back_after_a_reload(browser, planned, survey):
    with opened(browser, f"{planned.url}/#/setup/survey") as page, Probe(planned.broker) as probe:
        page.get_by_label("Device that you carry").fill("late")
        probe.send("radiofix/default/status/agent/late", b'{"online": true}')
        expect(page.locator("#surveyors option")).to_have_attribute("value", "late")
        Map(page).tap(20, 10)
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        page.reload()
        with opened(browser, f"{planned.url}/#/setup") as second:
            sees(second, "A survey with late")
        press(page, "Cancel")
        sees(page, "Tap where late stands")
        assert planned.api.get("jobs").json()[0]["state"] == "cancelled"

        planned.store.surveys.add(to_frames(survey.take(survey.floor == "1")))
        go(page, "Model")
        press(page, "Fit")
        page.reload()
        sees(page, "The model is fitted. It is active.")
        page.reload()
        sees(page, "On held-out scans")


def test_a_walk_places_scans_along_its_legs(browser, planned, carry):
    carry("phone")
    with opened(browser, f"{planned.url}/#/setup/survey?mode=walk") as page:
        page.get_by_label("Device that you carry").fill("phone")
        Map(page).tap(2, 2)
        sees(page, "Walk at a steady pace")
        time.sleep(0.6)
        Map(page).tap(22, 2)
        expect(page.get_by_role("button", name="Finish")).to_be_enabled()
        page.reload()
        time.sleep(0.6)
        sees(page, "Walk at a steady pace")
        with page.expect_response("**/turns"):
            Map(page).tap(22, 12)
        renamed = planned.api.post("site/rename", json={"floor": "1", "to": "Ground"})
        assert "a survey with phone is under way" in renamed.text
        press(page, "Cancel")
        page.locator("dialog", has_text="Discard this walk?").get_by_text("Cancel").click()
        press(page, "Finish")
        sees(page, "Walk · ")
        sees(page, "Suggested next stop")
        press(page, "Where it is unsure")
        sees(page, "Doubt, from")
    places = [(frame.x, frame.y) for _, frame in planned.store.surveys.scans("scan")]
    assert all(abs(y - 2) < 0.2 or abs(x - 22) < 0.2 for x, y in places)
    assert min(places)[0] < 20
    assert max(y for _, y in places) > 8


def test_a_renamed_or_removed_room_is_gone(browser, working, carry):
    rooms = [area("West", 0, 0, 16, 16), area("East", 16, 0, 32, 16)]
    working.store.site.put(Site(floors=[{"name": "1", "rooms": rooms}]))
    phone = carry("phone")
    for x, y, room in [(28, 3, "East"), (28, 13, "East"), (4, 13, "West"), (4, 3, "West")]:
        stop(working, phone, (x, y), x=x, y=y, floor="1", room=room)
    finish(working.api, working.api.post("models/refit"))
    working.api.post("rules", json={"name": "out", "when": "leaves", "zone": "west"})
    with opened(browser, f"{working.url}/#/setup/rooms") as page:
        for button, act in {
            "Rename West": lambda: answer(page, "Lab"),
            "Remove East": lambda: press(page, "Remove"),
        }.items():
            before = working.store.models.active()
            press(page, button)
            act()
            wait_until(lambda: working.store.models.active() != before)  # noqa: B023
            wait_until(lambda: "running" not in working.api.get("jobs").text)
        go(page, "Live")
        expect(page.locator(".occupancy li")).to_have_text(["Lab1"])
        expect(listed(page)).to_have_text(["phone"])
    assert {frame.room for _, frame in working.store.surveys.scans()} == {"Lab", None}
    assert working.store.rules.all()[0].zone == "Lab"


def test_every_visit_can_be_reached_and_coverage_is_only_where_it_was(browser, planned, survey):
    def covered():
        return {
            (a["floor"], a["x"], a["y"], a["size"])
            for a in planned.api.get("survey/coverage").json()["areas"]
        }

    planned.store.surveys.add(to_frames(survey))
    visits, before = len(planned.store.surveys.visits()), covered()
    assert visits == len(survey) / 2  # spots above each other are different visits
    with opened(browser, f"{planned.url}/#/setup/survey") as page:
        rows = page.get_by_role("list", name="Visits").locator(".pick")
        press(page, f"Show more ({visits - 20} left)")
        press(page, f"Show the other {visits - 40}")
        expect(rows).to_have_count(visits)
        assert len(set(rows.all_inner_texts())) == visits
        page.get_by_role("button", name="Remove the visit").first.click()
        press(page, "Remove")
        expect(rows).to_have_count(visits - 1)
    assert len(before - covered()) == 1
    assert covered() < before


def test_a_file_is_previewed_explained_and_imported(browser, planned):
    def floors():
        return {frame.floor for _, frame in planned.store.surveys.scans()}

    rows = [(x, 3, -40 - x, -80 + x) for x in range(2, 42, 4)]
    unclear = "\n".join(";".join(map(str, row)) for row in [("u", "v", "ap1", "ap2"), *rows])
    book, saved = Workbook(), io.BytesIO()
    for row in [("Survey of May",), (), ("X", "Y", "ap1", "ap2"), *rows]:
        book.active.append(row)
    book.save(saved)
    with opened(browser, f"{planned.url}/#/setup/survey") as page:
        sees(page, "From a file")
        page.evaluate(DROP, unclear)
        expect(page.get_by_role("button", name="Import")).to_be_disabled()
        page.get_by_label("Column for x").select_option(label="u")
        page.get_by_label("Column for y").select_option(label="v")
        sees(page, "10 places of the file on this floor")
        sees(page, "20% of its places on this floor lie off the plan")
        assert planned.store.surveys.count() == 0
        press(page, "Import")
        sees(page, "Stored 10 scans")

        upload(page, "Choose a survey file", "survey.xlsx", saved.getvalue())
        press(page, "Import")
        sees(page, "10 were there already")
        assert floors() == {"1"}

        upload(page, "Choose a survey file", "up.csv", b"x,y,floor,ap1\n1,1,2,-50\n2,2,2,-60")
        page.get_by_label("The file's floor 2 is").select_option(label="Floor 2, as it is")
        page.get_by_label("It is a survey of").select_option(label="Tags")
        press(page, "Import")
        sees(page, "Stored 2 scans")
        assert floors() == {"1", "2"}
        press(page, "Take back the last import")
        press(page, "Take back")
        sees(page, "10 scans from")
        assert floors() == {"1"}
