"""Surveying by stops, walks and files, in Chromium."""

import io
import re
import time

import pytest
from openpyxl import Workbook
from playwright.sync_api import expect

from radiofix_estimator.surveys import to_frames
from radiofix_estimator.training.receiver_rooms import with_receiver_rooms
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

OPAQUE = """([x, y]) => {
    const canvas = document.querySelectorAll("canvas")[1];
    const { left, top } = canvas.getBoundingClientRect();
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    return copy.getImageData(x - left, y - top, 1, 1).data[3] === 255;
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


def test_each_model_has_one_mean_error_on_the_page(browser, served, survey, model):
    served.store.models.push(model)
    served.store.surveys.add(to_frames(survey.take(survey.xy[:, 0] < 20)))
    compared = finish(served.api, served.api.post("models/refit"))["result"]
    own = {f"{one.summary['expected']['mean']:.2f}" for one in served.store.models.all()}
    assert f"{compared['after']['mean']:.2f}" not in own
    with opened(browser, f"{served.url}/#/setup/model") as page:
        sees(page, "On held-out scans")
        assert set(re.findall(r"(\d+\.\d\d) m", page.locator("main").inner_text())) == own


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
        page.reload()  # so the last tap is not taken for the end, however soon this follows it
        press(page, "Finish")
        sees(page, "Tap where the walk ends")
        assert planned.store.surveys.count() == 0
        Map(page).tap(2, 12)
        sees(page, "Walk · ")
        sees(page, "Suggested next stop")
        press(page, "Where it is unsure")
        sees(page, "Doubt, from")
    places = [(frame.x, frame.y) for _, frame in planned.store.surveys.scans("scan")]
    assert all(abs(y - 2) < 0.2 or abs(x - 22) < 0.2 or abs(y - 12) < 0.2 for x, y in places)
    assert any(abs(y - 12) < 0.2 and x < 20 for x, y in places)  # the last leg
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
        before = working.store.models.active()
        press(page, "Rename West")
        answer(page, "Lab")
        expect(page.locator("dialog")).to_be_hidden()
        press(page, "Remove East")
        press(page, "Remove")
        expect(page.locator("dialog")).to_be_hidden()
        go(page, "Live")
        expect(page.locator(".occupancy li")).to_have_text(["Lab1"])
        expect(listed(page)).to_have_text(["phone"])
    assert {frame.room for _, frame in working.store.surveys.scans()} == {"Lab", None}
    assert working.store.rules.all()[0].zone == "Lab"
    assert working.store.models.active() == before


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
        expect(page.get_by_role("img", name="The file's places on Floor 2")).to_be_visible()
        page.get_by_label("It is a survey of").select_option(label="Tags")
        press(page, "Import")
        sees(page, "Stored 2 scans")
        assert floors() == {"1", "2"}
        go(page, "Model", "Survey")
        press(page, "Remove the import survey.csv")
        press(page, "Remove")
        wait_until(lambda: floors() == {"2"})


def test_a_file_of_tags_shows_its_dots_whatever_device_is_carried(browser, planned):
    reading = {"reading": '{"kind": "heard", "floors": {"": "1"}}'}
    with opened(browser, f"{planned.url}/#/setup/survey") as page:

        def is_painted():
            return page.evaluate(OPAQUE, Map(page).pixels(20, 10))

        page.get_by_label("Device that you carry").fill("phone")
        assert not is_painted()
        planned.api.post("survey/file", params=reading, content=b"x,y,hall\n20,10,-50\n4,4,-70")
        wait_until(is_painted, "a dot")


def test_a_stop_is_on_the_floor_that_is_shown_after_receivers_have_rooms(
    browser, planned, carry, plan
):
    planned.api.put("site/plan", params={"floor": "2", "scale": 0.05}, content=plan)
    planned.store.models.push(with_receiver_rooms(None, {"a": "Hall", "b": "Den"}))
    carry("phone")
    with opened(browser, f"{planned.url}/#/setup/survey") as page:
        page.get_by_label("Device that you carry").fill("phone")
        Map(page).tap(20, 10)
        sees(page, "Saved 5 scans")
        assert {frame.floor for _, frame in planned.store.surveys.scans()} == {"1"}

        planned.api.post("tags", json={"name": "keys", "id": "badge-1"})
        go(page, "Guide")
        page.get_by_label("Device", exact=True).select_option(label="keys")
        page.get_by_role("button", name="Den").click()
        page.locator("dialog").get_by_label("Floor").select_option("2")
        with page.expect_request("**/survey/rooms") as asked:
            page.locator("dialog").get_by_role("button", name="Start").click()
        assert asked.value.post_data_json == {"device": "keys", "room": "Den", "floor": "2"}
