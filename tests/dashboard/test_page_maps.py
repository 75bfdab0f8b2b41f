"""Importing a map in degrees, in Chromium."""

from playwright.sync_api import expect

from radiofix_schemas.site import Site
from tests.site.test_maps import venue, zipped
from tests.support.geography import HALL, survey_text
from tests.support.page import opened, upload


def test_an_archive_is_added_to_the_site_and_its_notes_are_shown(browser, served):
    served.store.site.put(Site(floors=[{"name": "K"}]))
    with opened(browser, f"{served.url}/#/setup/site") as page:
        upload(page, "Import", "mall.zip", zipped(venue()))
        expect(page.locator("dialog")).to_contain_text("All else stays")
        page.locator("dialog").get_by_role("button", name="Import").click()
        expect(page.get_by_text("2 as walls, columns or voids")).to_be_visible()
        expect(page.get_by_label("Latitude")).to_have_value("60.17")
    assert [len(floor.rooms) for floor in served.store.site.get().floors] == [3, 1]
    exported = served.api.get("site/rooms.geojson").json()["features"][0]
    assert exported["properties"] == {"name": "Kahvila", "floor": "K", "kind": "room"}

    served.store.site.put(Site(earth=HALL))
    preview = served.api.post("survey/file/preview", content=survey_text([3])).json()
    assert preview["places"][1] == [3, 4, "1"]
