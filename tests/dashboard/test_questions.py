"""Contacts, batteries, free fields and the nearest place, on a made-up ward."""

import json
import re
import time
from itertools import islice

from playwright.sync_api import expect

from radiofix_schemas.frames import FixFrame, encode
from radiofix_schemas.groups import Description
from radiofix_schemas.site import Site
from radiofix_site.devices import forget
from radiofix_site.devices.groups import describe
from radiofix_site.reports import contacts
from tests.support import hospital, ward
from tests.support.hospital import area
from tests.support.mqtt import Probe
from tests.support.page import go, listed, opened, press, sees
from tests.support.waiting import wait_until

ROOMS = [area("Bay", 0, 0, 10, 6), area("Hall", 10, 0, 40, 6)]
FLOORS = [
    {"name": "6", "rooms": ROOMS, "zones": [area("Fire exit east", 38, 0, 40, 2)]},
    {"name": "7", "rooms": ROOMS, "zones": [area("Fire exit", 4, 0, 6, 2)]},
]
DEVICES = {
    "pump-1": Description("asset", ["pumps"], {"serial": "SN-4472", "owner": "Cardiology"}),
    "pump-2": Description("asset", ["pumps"]),
    "nurse": Description("person", ["staff"], {"phone": "5150"}),
}
BATTERIES = {"pump-1": 12, "pump-2": 35, "nurse": None}


def fill(dashboard):
    """In the Bay, pump-1 was with pump-2 for 2 minutes, and with the nurse for 6."""
    store = dashboard.store
    store.site.put(Site(floors=FLOORS))
    describe(store, DEVICES)
    stays = ("pump-1", "Bay", 720, 120), ("pump-2", "Bay", 240, 60), ("nurse", "Bay", 780, 360)
    hospital.stayed(store, *stays)
    with Probe(dashboard.broker) as probe:

        def are_located():
            for (name, battery), x in zip(BATTERIES.items(), (5, 20, 30), strict=True):
                place = {"x": x, "y": 1, "floor": "6", "room": "Bay" if x < 10 else "Hall"}
                fix = FixFrame(t=time.time(), battery=battery, radius95=1, **place)
                probe.send(f"radiofix/default/fix/{name}", encode(fix))
            return len(dashboard.api.get("devices").json()) == len(DEVICES)

        wait_until(are_located)


def test_the_api_answers_within_a_limit_and_is_audited(working, monkeypatch):
    monkeypatch.setattr(forget, "_RELOAD_SECONDS", 0)
    fill(working)
    api, until = working.api, time.time() - 30
    porter = ward.bearer(working.store, "porter", "viewer", groups=["pumps"])

    def get(path, headers=None, **query):
        return api.get(path, params=query, headers=headers)

    def minutes(path, headers=None, **query):
        found = get(f"history/{path}", headers, until=until, **query).json()
        return [(one["device"], round(one["seconds"] / 60)) for one in found]

    assert minutes("contacts", device="pump-1") == [("nurse", 6), ("pump-2", 2)]
    assert minutes("contacts", device="pump-1", minutes=5) == [("nurse", 6)]
    assert minutes("contacts", porter, device="pump-1") == [("pump-2", 2)]
    assert minutes("occupants", zone="6/Bay") == [("pump-1", 10), ("nurse", 7), ("pump-2", 3)]
    assert minutes("occupants", porter, zone="Bay") == [("pump-1", 10), ("pump-2", 3)]
    assert minutes("occupants", zone="Bay", floor="7") == []
    written = contacts.as_csv(contacts.contacts(working.store, "pump-1", 0, until))
    assert get("history/contacts.csv", device="pump-1", until=until).text == written
    stays = get("history/stays.csv", porter, zone="Bay", until=until).text.splitlines()[1:]
    assert [row.split(",")[:3] for row in stays] == [["pump-1", "6", "Bay"], ["pump-2", "6", "Bay"]]

    exits = get("nearest/places", porter, name="fire exit", to="pump-1").json()
    assert [(one["floor"], one["distance"]) for one in exits] == [("7", 0), ("6", 33)]
    assert get("nearest/places", porter, name="exit", to="nurse").status_code == 404

    api.put("groups", json={"name": "pump-1", "fields": {"owner": "", "Due": "May"}})
    told = {one["device"]: (one["battery"], one["fields"]) for one in get("devices", porter).json()}
    assert told == {"pump-1": (12, {"serial": "SN-4472", "due": "May"}), "pump-2": (35, {})}
    assert "5150" in get("groups").text
    assert "5150" not in get("groups", porter).text
    with api.stream("GET", "stream") as response:
        frames = (json.loads(line[5:]) for line in response.iter_lines() if line)
        markers = (one for frame in islice(frames, 20) for one in frame["devices"])
        assert (
            next(m for m in markers if m["device"] == "pump-1" and "battery" in m)["battery"] == 12
        )

    def entries():
        found = (one for one in get("audit").json() if one["what"].startswith("GET history/c"))
        return [(one["action"], one["detail"].partition(";")[0], one["count"]) for one in found]

    before = len(entries())
    for back in range(20):
        get("history/contacts", device="pump-1", since=until - back)
    assert len(entries()) <= before + 1  # a new quarter of an hour may have begun
    assert ("export", "device: pump-1", 1) in entries()
    assert sum(count for action, _, count in entries() if action == "playback") == 23
    api.delete("device", params={"name": "pump-1"}).raise_for_status()
    assert {detail for _, detail, _ in entries()} == {"device: (forgotten)"}


def searches(page):
    search = page.get_by_role("searchbox", name="Search devices")
    low = page.get_by_role("img", name="Low battery")
    expect(low).to_have_accessible_name("Low battery: 12%")
    for text, found in {
        "sn-44": ["pump-1"],
        "pump 2": ["pump-2"],
        "phone 51": ["nurse"],
    }.items():
        search.fill(text)
        expect(listed(page)).to_have_text(found)
    search.fill("nearest fire exit to Bay")
    places = page.get_by_role("list", name="Places").get_by_role("button")
    expect(places).to_contain_text(["28.0 m", "1 floor away"])
    places.last.click()
    expect(page).to_have_url(re.compile("floor=7"))
    expect(places).to_contain_text(["28.0 m", "1 floor away"])


def adds_a_battery_rule(page):
    go(page, "Alerts")
    press(page, "Add a rule")
    page.get_by_label("Name").fill("flat")
    page.get_by_label("When").select_option(label="A battery is low")
    page.get_by_label("in per cent").fill("")
    page.get_by_label("in volts").fill("2.5")
    press(page, "Save")
    sees(page, "cannot fire: its devices tell their batteries in per cent")
    press(page, "Edit flat")
    page.get_by_label("in per cent").fill("40")
    press(page, "Save")
    sees(page, "Any device has a battery below 40% or 2.5 V")


def edits_fields(page):
    go(page, "Set up", "Devices")
    sees(page, "Low battery 35%")
    press(page, "Edit pump-1")
    press(page, "Remove field 1")
    press(page, "Add a field")
    page.get_by_label("Field 2", exact=True).fill("Next service")
    page.get_by_label("Value 2").fill("<b>May</b>")
    press(page, "Save")
    expect(page.locator("dialog")).to_have_count(0)
    go(page, "Live")
    search = page.get_by_role("searchbox", name="Search devices")
    search.fill("low battery")
    expect(listed(page)).to_have_text(["pump-1", "pump-2"])
    search.press("Enter")
    expect(page.locator(".detail dl").last).to_have_text("Next service<b>May</b>SerialSN-4472")
    sees(page, "12% · Low")


def traces_contacts(page):
    go(page, "History")
    page.get_by_label("Room or zone").select_option(label="Bay · Floor 6")
    there = page.get_by_role("list", name="Who was there").locator("b")
    expect(there).to_have_text(["pump-1", "nurse", "pump-2"])
    there.first.click()
    met = page.get_by_role("list", name="Contacts").get_by_role("button")
    expect(met).to_contain_text(["6 min", "2 min"])
    page.get_by_label("For at least").select_option(label="5 minutes")
    expect(met).to_contain_text(["nurse"])
    with page.expect_download() as download:
        go(page, "Contacts as CSV")
    rows = download.value.path().read_text().splitlines()[1:]
    assert [row.split(",")[:2] for row in rows] == [["nurse", "6.0"]]


def test_a_ward_manager_asks_them_in_the_page(browser, working):
    fill(working)
    with opened(browser, working.url) as page:
        searches(page)
        adds_a_battery_rule(page)
        edits_fields(page)
        traces_contacts(page)
