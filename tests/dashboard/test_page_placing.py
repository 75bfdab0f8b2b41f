"""From an empty site to a located tag with no survey, in Chromium. The radio is simulated."""

import math
import time

import pytest

from radiofix_schemas.site import Site
from tests.support.live import Client
from tests.support.page import Map, answer, go, opened, press, sees, upload
from tests.support.waiting import wait_until

RECEIVERS = {"north": (16, 14), "east": (29, 3), "west": (3, 3), "south": (16, 2)}
TAG, AT = "02:00:00:bb:00:01", (12, 6)


def set_scale(page, plan):
    """The plan comes 30 m wide unless something lies below it. It is made a fifteenth wider."""
    upload(page, "Upload a plan", "plan.png", plan)
    sees(page, "To set the scale")
    Map(page).tap(5, 5)
    Map(page).tap(20, 5)
    answer(page, "16")
    sees(page, "The scale is set")


def test_a_plan_some_receivers_and_a_tag_are_enough(browser, working, plan):
    def located():
        for name, xy in RECEIVERS.items():
            level = round(-47 - 25 * math.log10(math.dist(xy, AT)))
            client.send("heard", name, {"t": time.time(), "rssi": {TAG: level}})
        time.sleep(0.2)
        return client.got("location")

    with Client(working.broker) as client, opened(browser, f"{working.url}/#/setup/plan") as page:
        located()
        set_scale(page, plan)
        go(page, "Radios")
        for name, xy in RECEIVERS.items():
            press(page, f"Place {name}")
            sees(page, f"Tap where {name} is")
            Map(page).tap(*xy)
            page.get_by_role("button", name=f"Move {name}", exact=True).wait_for()
        sees(page, "A mean error of about")
        go(page, "Devices")
        press(page, "Type an address")
        page.get_by_label("Address, iBeacon id or irk:").fill(TAG)
        answer(page, "cart")
        location = wait_until(located, "a location")[-1]
        assert math.dist((location["x"], location["y"]), AT) < 4

        go(page, "Model")
        sees(page, "Devices are located already")
        go(page, "Survey")
        sees(page, "Suggested next stop")
        go(page, "Health")
        sees(page, "From positions, not calibrated yet")


def test_radios_that_had_positions_keep_them_when_a_plan_is_scaled(browser, served, plan):
    radios = [{"id": name, "x": x, "y": y} for name, (x, y) in RECEIVERS.items()]
    served.store.site.put(before := Site(floors=[{"name": "1", "transmitters": radios}]))
    with opened(browser, f"{served.url}/#/setup/plan") as page:
        set_scale(page, plan)
    floor = served.store.site.get().floors[0]
    assert floor.plan.scale * 640 == pytest.approx(28 * 16 / 15, rel=0.02)
    assert floor.transmitters == before.floors[0].transmitters
