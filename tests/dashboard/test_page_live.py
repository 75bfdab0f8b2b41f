"""Live and the address, in Chromium."""

import re
import time

from playwright.sync_api import expect

from radiofix_schemas.messages import Location, State, Zone
from tests.support.hospital import LONG_DEVICE, LONG_ROOM, middle
from tests.support.mqtt import Probe
from tests.support.page import PHONE, Map, go, listed, opened, press, sees
from tests.support.waiting import wait_until


def tile(page, room, floor):
    name = re.compile(rf"^{room} Floor {floor} \d")
    return page.get_by_role("region", name="Occupancy").get_by_role("button", name=name)


def is_on_floor(page, floor):
    chosen = page.get_by_role("group", name="Floor").get_by_role("button", pressed=True)
    expect(chosen).to_have_accessible_name(re.compile(rf"^Floor {floor}\b"))


def tell(served, device, **fields):
    """Publish a state as a worker would."""
    now, (x, y) = time.time(), middle("Room 1")
    usual = {"presence": "present", "floor": "6", "room": "Room 1", "x": x, "y": y}
    state = State(device=device, rev=1, t=now, seen=now, valid_until=now + 600, **usual | fields)
    with Probe(served.broker) as probe:
        probe.send(f"radiofix/default/state/{device}", state.model_dump_json().encode())


def test_a_tile_or_a_search_lists_exactly_those_counted(browser, working, put):
    put("Zoë", "Room 1")
    put("upstairs", "Room 1", "16")
    put("cart-6", "Room 12", "16")
    put(LONG_DEVICE, "Room 12")
    with opened(browser, f"{working.url}/#/live?floor=6") as page:
        expect(listed(page)).to_have_count(4)
        tiles = page.locator(".occupancy .lines")
        expect(tiles).to_have_count(70)
        order = tiles.all_inner_texts()

        tile(page, "Room 1", 16).click()
        expect(listed(page)).to_have_text(["upstairs"])
        is_on_floor(page, 16)
        search = page.get_by_label("Search devices")
        for text, names in {
            "floor 6": [LONG_DEVICE, "Zoë"],
            "room 1": ["upstairs", "Zoë"],
            "floor 1": [],
            "zoe": ["Zoë"],
        }.items():
            search.fill(text)
            expect(listed(page)).to_have_text(names)
        search.press("Enter")
        expect(page.get_by_role("heading", name="Zoë")).to_be_visible()
        is_on_floor(page, 6)

        put("late", "Room 34", "16")
        expect(tile(page, "Room 34", 16).locator("b")).to_have_text("1")
        assert tiles.all_inner_texts() == order


def test_a_device_outside_the_survey_is_in_no_room(browser, working, put):
    zones = [Zone(floor="6", name="Room 1")]
    with opened(browser, working.url) as page:
        tell(working, "lost", zones=zones)
        outside = Location(device="lost", rev=2, t=time.time(), room="Room 1", outside=True)
        with Probe(working.broker) as probe:
            probe.send("radiofix/default/location/lost", outside.model_dump_json().encode())
        tell(working, "found", zones=zones)
        expect(listed(page)).to_have_count(2)
        sees(page, "Outside the surveyed area")
        expect(tile(page, "Room 1", 6).locator("b")).to_have_text("1")
        tile(page, "Room 1", 6).click()
        expect(listed(page)).to_have_text(["found"])

        tell(working, "gone", presence="away", floor="16")
        page.goto(f"{working.url}/#/live?device=gone")
        sees(page, "Last at Room 1 · Floor 16")
        is_on_floor(page, 16)


def test_the_address_holds_what_is_chosen(browser, working, put):
    put("cart", "Room 1")
    with opened(browser, working.url) as page:
        listed(page).click()
        expect(page).to_have_url(re.compile("device=cart"))
        page.go_back()
        expect(listed(page)).to_have_text(["cart"])

        page.get_by_role("group", name="Floor").get_by_text("Floor 16").click()
        go(page, "Set up", "Survey")
        page.reload()
        is_on_floor(page, 16)
        page.goto(f"{working.url}/#/live?floor=6")
        is_on_floor(page, 6)

        page.goto(f"{working.url}/#/live?floor=16&q=nobody")
        sees(page, "No device matches")
        press(page, "Wall screen")
        page.reload()
        is_on_floor(page, 16)
        expect(listed(page)).to_have_text(["cart"])
        press(page, "Leave the wall screen")
        expect(page.get_by_label("Search devices")).to_be_empty()


def test_a_phone_shows_a_tile_s_answer_and_follows_the_chosen_device(browser, working, put):
    put("cart", "Room 1")
    with opened(browser, working.url, **PHONE) as page:
        expect(listed(page)).to_have_count(1)
        tile(page, "Room 34", 16).tap()
        expect(page.get_by_text("Nobody is in Room 34")).to_be_in_viewport()

        page.goto(f"{working.url}/#/live?device=cart")
        for _ in range(4):
            press(page, "Zoom in")
        put("cart", LONG_ROOM)
        wait_until(lambda: 0 < Map(page).pixels(*middle(LONG_ROOM))[0] < 390, "the map to follow")


def test_a_group_is_listed_by_distance(browser, working, put):
    places = {"far": ("Room 7",), "near": ("Room 2",), "above": ("Room 1", "16")}
    for name, place in (places | {"ann": ("Room 1",)}).items():
        put(name, *place)
    for name in places:
        pump = {"name": name, "kind": "asset", "groups": ["pumps"], "new": True}
        working.api.put("groups", json=pump).raise_for_status()
    with opened(browser, f"{working.url}/#/live?floor=6") as page:
        expect(listed(page)).to_have_count(4)
        for search, metres in {
            "nearest pump to ANN": "24.0 m",
            "pumps near room 1": "22.0 m",
        }.items():
            page.get_by_label("Search devices").fill(search)
            expect(listed(page)).to_have_text(["near", "far", "above"])
            sees(page, metres)
        page.get_by_label("Search devices").fill("pumps")
        expect(listed(page)).to_have_text(["above", "far", "near"])
    found = working.api.get("nearest", params={"group": "pumps", "to": "ann", "limit": 1}).json()
    assert [(one["device"], one["distance"]) for one in found] == [("near", 4)]
    working.api.put("groups", json={"name": "far", "kind": "asset", "groups": ["free"]})
    working.api.put("groups", json={"name": "far", "kind": "asset", "groups": []})
    assert working.api.get("nearest", params={"group": "free", "to": "ann"}).json() == []
    assert "beds" in working.api.get("nearest", params={"group": "beds", "to": "ann"}).text
    assert "Mars" in working.api.get("nearest", params={"group": "pumps", "to": "Mars"}).text
