"""A site of two floors, from its plans to its usage, in Chromium. The radio is made up."""

import contextlib
import itertools
import re
import time

from playwright.sync_api import expect

from radiofix_broker.background import repeating
from radiofix_broker.client import capture
from radiofix_schemas.frames import HeardFrame, encode
from tests.support.mqtt import Probe
from tests.support.page import Map, answer, go, opened, press, sees, upload
from tests.support.waiting import wait_until

ADDRESS = "02:00:00:bb:00:07"
ROOMS = {"Kitchen": ("1", 0), "Hall": ("1", 16), "Bedroom": ("2", 0), "Study": ("2", 16)}  # west x


class Tag:
    """Each room has a receiver, which hears the tag best while it is there."""

    def __init__(self, probe):
        self.room, self._probe, self._turns = "Kitchen", probe, itertools.count()

    def report(self):
        wobble = next(self._turns) % 7 / 2
        for room in ROOMS:
            level = (-45 if room == self.room else -75) - wobble
            frame = HeardFrame(t=time.time(), rssi={ADDRESS: level}, others=3)
            self._probe.send(f"radiofix/default/heard/rx-{room.lower()}", encode(frame))


@contextlib.contextmanager
def carried(broker):
    with Probe(broker) as probe, repeating((tag := Tag(probe)).report, 0.3):
        yield tag


def saved(page, text):
    answer(page, text)
    expect(page.locator("dialog")).to_be_hidden()


def tabs(page):
    return page.get_by_role("group", name="Floor").get_by_role("button")


def on_floor(page, name):
    tabs(page).filter(has_text=name).click()


def each_room(page):
    for room, (floor, west) in ROOMS.items():
        on_floor(page, floor)
        yield room, west


def draw_plans(page, store, plan):
    for floor in "1", "2":
        if floor == "2":
            press(page, "Add a floor")
            saved(page, floor)
        upload(page, "Upload a plan", f"{floor}.png", plan)
        sees(page, f"Plan of Floor {floor}")
        page.get_by_label("Width in metres").fill("32")
        press(page, "Apply")
        wait_until(lambda: (own := store.site.get().floors[-1].plan) and own.scale == 0.05)


def draw_rooms(page):
    go(page, "Rooms")
    for room, west in each_room(page):
        press(page, "Draw a room")
        Map(page).tap(west + 1, 1)
        Map(page).tap(west + 15, 15)
        press(page, "Finish")
        saved(page, room)


def place_receivers(page, store):
    go(page, "Radios")
    for room, west in each_room(page):
        press(page, f"Place rx-{room.lower()}")
        Map(page).tap(west + 8, 8)
        page.get_by_role("list", name="Placed").get_by_label(f"Edit rx-{room.lower()}").click()
        page.get_by_label("Its room").fill(room)
        press(page, "Save")
        expect(page.locator("dialog")).to_be_hidden()
    assert store.receiver_rooms.with_floors()["rx-bedroom"] == ("2", ("Bedroom", "set"))


def fit(page, store):
    before = store.models.active("heard")
    press(page, "Refit and compare")
    return wait_until(lambda: (now := store.models.active("heard")) != before and now, "a fit", 90)


def test_a_tag_is_upstairs_after_renaming_and_rolling_back(browser, working, plan, monkeypatch):
    monkeypatch.setattr(capture, "TAG_SETTLE_SECONDS", 1.5)
    store = working.store
    with carried(working.broker) as tag, opened(browser, f"{working.url}/#/setup/plan") as page:
        draw_plans(page, store, plan)
        draw_rooms(page)
        place_receivers(page, store)

        go(page, "Devices")
        press(page, "Type an address")
        page.get_by_label("Address").fill(ADDRESS)
        saved(page, "keys")
        wait_until(lambda: store.models.active("heard"), "a model of the receivers' rooms")

        go(page, "Survey")
        page.get_by_label("Device that you carry").fill("keys")
        page.get_by_label("Scans at each place").select_option("3")
        for number, (tag.room, west) in enumerate(each_room(page), 1):
            sees(page, "Tap where keys stands")
            Map(page).tap(west + 8, 7)
            sees(page, f"from {number} visit")
        assert [visit.first.floor for visit in store.surveys.visits()] == ["1", "1", "2", "2"]

        go(page, "Model")
        first = fit(page, store)
        go(page, "Plan")
        press(page, "Rename Floor 2")
        saved(page, "Upstairs")
        go(page, "Rooms")
        on_floor(page, "Upstairs")
        press(page, "Rename Bedroom")
        saved(page, "Nursery")
        assert store.models.active("heard") == first
        go(page, "Model")
        fit(page, store)
        expect(page.get_by_role("button", name=f"Activate {first}")).to_be_visible()
        press(page, "Roll back")
        wait_until(lambda: store.models.active("heard") == first)

        tag.room = "Bedroom"

        def located():
            found = working.api.get("device", params={"name": "keys"}).json()
            return found["model"], found["floor"], found["room"]

        wait_until(lambda: located() == (first, "Upstairs", "Nursery"), located)
        go(page, "Live")
        expect(tabs(page)).to_have_count(2)
        row = page.get_by_role("list", name="Devices").get_by_role("listitem")
        expect(row).to_contain_text(re.compile("keys.*Nursery.*Upstairs"))
        for view in "History", "Usage":
            go(page, view)
            sees(page, "Nursery")
            expect(page.locator("main")).not_to_contain_text(re.compile("Bedroom|Floor 2"))
    assert {(stay.floor, stay.zone) for stay in store.history.stays("keys")} <= {
        ("1", "Kitchen"),
        ("1", "Hall"),
        ("Upstairs", "Nursery"),
        ("Upstairs", "Study"),
    }
