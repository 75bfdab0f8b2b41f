"""Drawing and editing a site, in Chromium."""

import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from radiofix_estimator.surveys import to_frames
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.site import Site
from tests.support import hospital
from tests.support.hospital import area
from tests.support.page import Map, answer, go, opened, press, sees, upload
from tests.support.waiting import wait_until


def floor(served, index=0):
    return served.store.site.get().floors[index]


def test_corners_are_dragged_snapped_added_removed_and_undone(browser, served):
    def has_corners(*corners):
        def found():
            return floor(served).rooms[0].geometry.coordinates[0][:-1]

        wait_until(lambda: found() == list(corners), lambda: f"{corners}, not {found()}", 20)
        expect(page.get_by_role("button", name="Undo")).to_be_visible()
        page.wait_for_function(
            "async n => (await import('./js/site.js')).site.floors[0].rooms[0].rings[0].length > n",
            arg=len(corners),
        )

    rooms = [area("West", 0, 0, 10, 10), area("East", 12, 0, 24, 12)]
    walls = [{"coordinates": [(x, 14), (x + 5, 14)]} for x in (0, 8, 16)]
    served.store.site.put(Site(floors=[{"name": "1", "rooms": rooms, "walls": walls}]))
    with opened(browser, f"{served.url}/#/setup/rooms") as page:
        sees(page, "Wall 3")
        plan = Map(page)
        plan.tap(5, 5)
        sees(page, "West: drag a corner")
        plan.drag((10, 10), (11.9, 11.9))
        sees(page, "The chosen corner")
        has_corners((10, 0), (12, 12), (0, 10), (0, 0))
        plan.tap(5, 0)
        expect(page.get_by_label("x", exact=True)).to_have_value("5")
        has_corners((10, 0), (12, 12), (0, 10), (0, 0), (5, 0))
        plan.tap(0, 10)
        press(page, "Remove corner")
        has_corners((10, 0), (12, 12), (0, 0), (5, 0))
        for _ in range(3):
            page.keyboard.press("Control+z")
        wait_until(
            lambda: (
                floor(served).rooms == Site(floors=[{"name": "1", "rooms": rooms}]).floors[0].rooms
            )
        )

        plan.tap(10, 14)
        press(page, "Delete")
        expect(page.get_by_text("Wall 3")).to_be_hidden()
        press(page, "Draw a wall")
        plan.tap(3, 3)
        page.keyboard.press("Control+z")
        sees(page, "Tap where the wall starts")
        wait_until(lambda: [wall.coordinates[0][0] for wall in floor(served).walls] == [0, 16])


def test_the_origin_stays_and_a_survey_is_not_misaligned_unasked(browser, served, plan, survey):
    def origin_in_pixels():
        own = floor(served).plan
        return [-metres / own.scale for metres in own.origin]

    served.api.put("site/plan", params={"floor": "1", "scale": 0.05}, content=plan)
    with opened(browser, f"{served.url}/#/setup/plan") as page:
        press(page, "Set origin")
        Map(page).tap(8, 4)
        expect(page.get_by_label("Bottom left x")).not_to_have_value("0")
        assert (before := origin_in_pixels()) == pytest.approx([160, 80], abs=2)
        press(page, "Set scale")
        Map(page).tap(0, 6)
        Map(page).tap(10, 6)
        answer(page, "20")
        sees(page, "The scale is set")
        assert floor(served).plan.scale == pytest.approx(0.1, rel=0.02)
        assert origin_in_pixels() == pytest.approx(before)

        served.store.surveys.add(to_frames(survey))
        sees(page, "With a plan and a survey")
        placed = floor(served).plan
        page.get_by_label("Width in metres").fill("10")
        press(page, "Apply")
        sees(page, "Move the plan under the survey?")
        press(page, "Cancel")
        upload(page, "Replace plan", "other.png", plan)
        sees(page, "Replace this plan?")
        press(page, "Cancel")
        expect(page.get_by_role("button", name="Undo")).to_be_hidden()
        assert floor(served).plan == placed


def test_drawing_on_a_floor_that_another_editor_removed_is_a_conflict(browser, served):
    served.store.site.put(both := hospital.site())
    with opened(browser, f"{served.url}/#/setup/rooms?floor=16", refused_at_times=True) as page:
        press(page, "Draw a zone")
        Map(page).tap(1, 1)
        Map(page).tap(10, 10)
        press(page, "Finish")
        served.store.site.put(left := Site(floors=both.floors[:1]))
        sees(page, "The site has no Floor 16 now")
        answer(page, "Dock")
        expect(page.locator("dialog")).to_contain_text("Someone else has removed or renamed")
        expect(page.locator("dialog input")).to_have_value("Dock")
    assert served.store.site.get() == left


def test_a_pdf_s_page_becomes_a_floor_that_is_ordered_and_matched(browser, served, survey):
    def names():
        return [one.name for one in served.store.site.get().floors]

    pages, pdf = [Image.new("RGB", (200, 100 * n), "yellow") for n in (1, 4)], io.BytesIO()
    pages[0].save(pdf, "PDF", save_all=True, append_images=pages[1:])
    served.store.site.put(Site(floors=[{"name": "Ground"}, {"name": "Roof"}]))
    with opened(browser, f"{served.url}/#/setup/plan", refused_at_times=True) as page:
        upload(page, "Upload a plan", "plans.pdf", pdf.getvalue())
        sees(page, "This PDF has 2 pages")
        answer(page, "2")
        sees(page, "To set the scale")
        image = served.store.site.image(floor(served).plan.image)
        assert Image.open(io.BytesIO(image)).size == (2_048, 4_096)

        press(page, "Rename Roof")
        answer(page, "Cellar")
        press(page, "Move Cellar down")
        wait_until(lambda: names() == ["Cellar", "Ground"])
        page.goto(f"{served.url}/#/setup/plan?floor=Ground")
        served.store.surveys.add(to_frames(survey))
        page.get_by_label("In the survey, Ground is").select_option(label="2")
        sees(page, "Plan of Floor 2")
        assert names() == ["Cellar", "2"]
        assert floor(served, 1).plan
        press(page, "Undo")
        sees(page, "Plan of Ground")
    assert {frame.floor for _, frame in served.store.surveys.scans()} == {"1", "2"}


def test_a_radio_is_placed_named_and_dragged(browser, served, model):
    served.store.models.push(model)
    radio = model.transmitters[0]
    with opened(browser, f"{served.url}/#/setup/radios") as page:
        page.get_by_label("Search by address").fill(radio)
        press(page, f"Place {radio}")
        Map(page).tap(5, 5)
        press(page, f"Edit {radio}")
        answer(page, "Over the door")
        sees(page, "Over the door")
        expect(page.locator("dialog")).to_be_hidden()
        Map(page).drag((5, 5), (20, 8))
        wait_until(lambda: floor(served).transmitters[0].x > 19)
    (placed,) = floor(served).transmitters
    assert (placed.id, placed.name, round(placed.y)) == (radio, "Over the door", 8)


def test_an_empty_file_and_a_double_click_lose_nothing(browser, served, survey):
    served.store.site.put(site := Site(floors=[{"name": "1"}]))
    ids = []
    for k in (1, 2, 3):
        served.store.models.push(fit(survey, f"knn:k={k}"))
        ids.append(served.store.models.active())
    with opened(browser, f"{served.url}/#/setup/site", refused_at_times=True) as page:
        upload(page, "Import", "site.json", b"{}")
        page.locator("dialog").get_by_role("button", name="Import").click()
        expect(page.locator("dialog").get_by_role("alert")).to_contain_text("floors")
        press(page, "Cancel")

        press(page, "Change history-days")
        answer(page, "many")
        expect(page.locator("dialog").get_by_role("alert")).to_have_text(
            "History-days: must be a number"
        )
        answer(page, "30")
        sees(page, "history-days: 30")

        go(page, "Model")
        page.get_by_role("button", name="Roll back").dblclick()
        sees(page, f"switching to {ids[1]}")
    assert served.api.post("models/rollback", params={"active": ids[2]}).is_client_error
    assert served.api.put("site", json={}).is_client_error
    assert (served.store.site.get(), served.store.models.active()) == (site, ids[1])
