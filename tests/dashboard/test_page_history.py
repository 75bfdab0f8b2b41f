"""History, Usage and Alerts, in Chromium."""

import csv
import re
import time

from playwright.sync_api import expect

from radiofix_site.devices.forget import forget
from tests.support import hospital
from tests.support.endpoint import HookServer
from tests.support.hospital import ROOMS, stayed
from tests.support.page import answer, go, opened, press, sees, upload
from tests.support.waiting import wait_until

HOUR = 3_600


def downloaded(page, link):
    with page.expect_download() as download:
        go(page, link)
    return download.value


def test_time_by_room_is_true_and_whole(browser, served):
    served.store.site.put(hospital.site())
    stayed(
        served.store,
        *((name, "Room 1", 2 * HOUR, HOUR) for name in ("ann", "bob", "cy")),
        ("bed", "Room 2", 61 * HOUR, HOUR),
        ("cot", "Room 3", 84 * HOUR, HOUR),
        *(
            ("cart", room, 9 * HOUR - 60 * n, 9 * HOUR - 60 * (n + 1))
            for n, room in enumerate(ROOMS[3:23])
        ),
    )
    with opened(browser, f"{served.url}/#/history?span={7 * 24 * HOUR}") as page:
        rows = page.locator("li.meter")
        expect(rows.nth(2)).to_have_text(re.compile("Room 1 .*In use for 1 h3 device-hours"))
        expect(rows.nth(0)).to_contain_text("3 days 11 h")
        expect(rows.nth(1)).to_contain_text("2 days 12 h")
        press(page, "Show the other 11")
        expect(rows).to_have_count(23)

        page.goto(f"{served.url}/#/history?span={24 * HOUR}&device=cart")
        expect(rows.first).to_contain_text("60 s")
        press(page, "Show the other 8")
        tones = page.locator(".meter .bar div").evaluate_all(
            "bars => bars.map(bar => getComputedStyle(bar).backgroundColor)"
        )
        assert len(set(tones)) == 20
        links = "Events as GeoJSON", "Events as CSV", "Tracks as CSV"
        names = {downloaded(page, link).suggested_filename for link in links}
        assert len(names) == 3
        assert all("cart" in name for name in names)


def test_an_empty_history_gives_its_cause(browser, served):
    now = round(time.time())
    with opened(browser, f"{served.url}/#/history", offline_at_times=True) as page:
        sees(page, "Nothing was located")
        page.get_by_label("Period").select_option(label="Between two times")
        page.get_by_label("From").press_sequentially("0102")
        page.get_by_label("From").fill("2999-01-01T00:00")
        sees(page, "From is after Until")
        expect(page).to_have_url(re.compile(r"since=324\d{8}"))

        page.route("**/history/playback*", lambda route: route.abort(), times=1)
        page.goto(f"{served.url}/#/history?since={now - 99 * 24 * HOUR}&until={now - 2_000 * HOUR}")
        press(page, "Try again")
        sees(page, "History is kept only since")
        served.api.patch("settings", json={"history-days": "0"}).raise_for_status()
        sees(page, "History is off")


def test_a_forgotten_device_leaves_an_open_history(browser, working, put):
    for name in ("ann", "bob"):
        put(name, "Room 1")
    wait_until(lambda: len(working.api.get("history/playback").json()["tracks"]) == 2)
    with opened(browser, f"{working.url}/#/history", refused_at_times=True) as page:
        devices = page.get_by_role("combobox", name="Device").locator("option")
        expect(devices).to_have_text(["All devices", "ann", "bob"])
        page.get_by_role("combobox", name="Device").select_option(label="ann")
        forget(working.store, "ann")
        expect(devices).to_have_text(["All devices", "bob"])

        page.goto(f"{working.url}/#/live?device=bob")
        press(page, "Forget this device")
        press(page, "Forget")
        sees(page, "No devices yet")
    assert working.api.get("history/playback").json()["tracks"] == {}


def test_a_week_of_use_is_shown_by_group_and_exported(browser, served):
    served.store.site.put(hospital.site())
    pump = {"name": "pump", "kind": "asset", "groups": ["pumps"], "new": True}
    served.api.put("groups", json=pump).raise_for_status()
    day = time.gmtime(noon := (time.time() // (24 * HOUR) - 2) * 24 * HOUR + 12 * HOUR)
    ago = time.time() - noon
    stayed(
        served.store, ("pump", "Room 2", ago, ago - 2 * HOUR), ("ann", "Room 2", ago, ago - HOUR)
    )
    url = f"{served.url}/#/usage?week={time.strftime('%F', day)}"
    with opened(browser, url, timezone_id="Asia/Tokyo") as page:
        first = page.locator(".by-room tbody tr").first
        expect(first.locator("th, td")).to_have_text(["Room 2 · Floor 6", "2", "3", "2", "2"])
        expect(page.locator(".by-room tbody tr")).to_have_count(70)
        first.get_by_role("button").click()
        expect(page.get_by_title("13:00: 100% in use")).to_have_count(1)
        press(page, "Set it to Asia/Tokyo")
        expect(page.get_by_title("22:00: 100% in use")).to_have_count(1)
        page.get_by_label("Counting").select_option(label="pumps")
        expect(first.locator("td")).to_have_text(["2", "2", "1", "1"])
        _, row = csv.reader(downloaded(page, "CSV by day").path().read_text().splitlines())
    assert (row[2:4], float(row[4])) == (["Room 2", "pumps"], 2)


def test_a_rule_is_written_fires_is_acknowledged_and_posted(browser, working, put):
    put("pump-1", "Room 3")
    url = f"{working.url}/#/setup/devices"
    with HookServer() as hook, opened(browser, url, refused_at_times=True) as page:
        press(page, "Edit pump-1")
        page.get_by_label("Groups").fill("pumps")
        page.keyboard.press("Enter")
        sees(page, "person, pumps")
        go(page, "Alerts")
        press(page, "Add a webhook")
        page.get_by_label("URL").fill("ftp://files")
        answer(page, "pager")
        expect(page.locator("dialog").get_by_role("alert")).to_contain_text("http")
        page.get_by_label("URL").fill(hook.url)
        press(page, "Save")
        sees(page, "whsec_")
        press(page, "Close")
        press(page, "Edit pager")
        page.get_by_label("Make a new secret").check()
        press(page, "Save")
        sees(page, "whsec_")
        press(page, "Close")
        press(page, "Test pager")
        sees(page, "The test reached pager")
        assert len(hook.taken[0].headers["webhook-signature"].split()) == 2

        press(page, "Add a rule")
        page.get_by_label("When").select_option(label="A device is in a room or zone")
        page.get_by_label("Group or kind").fill("pumps")
        page.get_by_label("Room or zone", exact=True).fill("room 3")
        answer(page, "misplaced")
        press(page, "Acknowledge: pump-1 is in room 3")
        sees(page, "Acknowledged")
        wait_until(lambda: "misplaced" in str(hook.posts))

        rules = downloaded(page, "Export").path().read_bytes()
        press(page, "Remove misplaced")
        press(page, "Remove")
        expect(page.get_by_role("region", name="Cleared")).to_contain_text("pump-1 is in room 3")
        upload(page, "Import", "rules.json", rules)
        sees(page, "Any device of pumps is in room 3")
