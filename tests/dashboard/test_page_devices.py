"""Devices and their addresses, in the API and on the page."""

from playwright.sync_api import expect

from radiofix_site.devices.groups import known_devices
from tests.support.page import PHONE, opened, press, sees

MAC, OTHER = "02:00:00:bb:00:01", "02:00:00:bb:00:02"
PUMP = {"name": "pump", "id": MAC, "kind": "asset", "groups": ["icu"]}


def test_the_api_says_what_it_did_to_a_device(served):
    api = served.api
    assert api.post("tags", json=PUMP).json() == {"text": "Enrolled pump."}
    more = api.post("tags", json={"name": "pump", "id": OTHER, "groups": ["spare"]})
    assert "pump was already an asset in icu" in more.json()["text"]
    for refused in (
        api.delete("tags", params={"name": "Pump"}),
        api.put("groups", json={"name": "Pump", "groups": []}),
    ):
        assert refused.status_code == 404
        assert 'did you mean "pump"' in refused.json()["detail"]
    assert api.delete("tags", params={"name": "pump", "id": ""}).status_code == 400
    api.delete("tags", params={"name": "pump", "id": MAC}).raise_for_status()
    assert api.get("tags").json() == {"pump": [OTHER]}
    assert api.get("groups").json() == {"pump": {"kind": "asset", "groups": ["icu", "spare"]}}


def test_the_page_asks_before_it_uses_a_name_again(browser, served):
    def enrol(address, groups):
        press(page, "Type an address")
        page.get_by_label("Name", exact=True).fill("pump")
        page.get_by_label("Address, iBeacon").fill(address)
        page.get_by_label("Groups").fill(groups)
        press(page, "Enrol")

    served.api.post("tags", json=PUMP).raise_for_status()
    with opened(browser, f"{served.url}/#/setup/devices", **PHONE) as page:
        enrol(OTHER, "beds")
        sees(page, "It is an asset in icu")
        page.get_by_label("pump is in use").get_by_role("button", name="Cancel").click()
        sees(page, "Give this tag another name")
        assert known_devices(served.store) == [("pump", [MAC], "asset", ("icu",))]
        press(page, "Enrol")
        press(page, "Add the tag to it")
        press(page, f"Remove {MAC}")
        press(page, "Remove")
        expect(page.locator("dialog")).to_have_count(0)
        assert known_devices(served.store) == [("pump", [OTHER], "asset", ("icu",))]

        press(page, "Stop tracking pump")
        press(page, "Stop tracking")
        expect(page.get_by_role("list", name="Devices")).to_contain_text("Stopped")
        enrol(MAC, "beds")
        page.get_by_label("Put it back in icu").check()
        press(page, "Track it again")
        expect(page.locator("dialog")).to_have_count(0)
        assert known_devices(served.store) == [("pump", [MAC], "asset", ("beds", "icu"))]
