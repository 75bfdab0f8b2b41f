"""Receivers whose source says where they stand. Mist's messages are synthetic."""

import json
import time

import numpy as np
import pytest

from radiofix_agent.bridge.sources import SOURCES
from radiofix_schemas.messages import MapPosition
from radiofix_schemas.site import Floor, Site
from radiofix_site.devices.enrolment import enrol
from radiofix_site.plans.description import save_site
from radiofix_site.plans.renaming import rename_floor
from radiofix_site.plans.reported import place_reported
from radiofix_site.tokens import Tokens
from radiofix_store import open_store
from tests.support.dashboard import serving
from tests.support.live import Client, office_model
from tests.support.sources import mist_headers
from tests.support.waiting import wait_until

MAP, TAG = "bd42f0c3-2e6a-4f8a-ac2d-d34e268c1418", "020000bb0001"
CORNERS = {f"020000aa000{n}": at for n, at in enumerate([(0, 0), (12, 0), (0, 12), (12, 12)])}


def webhook(**fields):
    """The tag is at (3, 3) on Mist's map."""
    events = [
        {"device_id": f"00000000-0000-0000-1000-{name}", "mac": TAG, "map_id": MAP}
        | {"rssi": round(-47 - 25 * np.log10(np.hypot(x - 3, y - 3))), "ap_loc": [x, y, 2.75]}
        | fields
        for name, (x, y) in CORNERS.items()
    ]
    return json.dumps({"topic": "asset-raw-rssi", "events": events}).encode()


def at(x, on=MAP):
    return MapPosition(map=on, x=x, y=-1)


def positions(store):
    return {f.name: {one.id: one.x for one in f.transmitters} for f in store.site.get().floors}


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as opened:
        yield opened


def test_an_empty_site_locates_a_tag_from_mist_s_webhook_alone(embedded, tmp_path):
    with (
        serving(embedded.url, f"sqlite:///{tmp_path}/store.db", worker=True) as served,
        Client(embedded.url) as client,
    ):
        enrol(served.store, [("tag", TAG)])
        headers = mist_headers(Tokens(served.store).issue("mist", "mist"), webhook())

        def located():
            served.api.post("ingest/mist", content=webhook(), headers=headers).raise_for_status()
            time.sleep(0.2)
            return [one for one in client.got("location") if one["x"] is not None]

        location = wait_until(located, "coordinates")[0]
    assert location["floor"] == "Map bd42f0c3"
    assert np.hypot(location["x"] - 3, location["y"] + 3) < 3


@pytest.mark.parametrize("bad", [[1], ["a", "b"], [1e300, 0], 7, None])
def test_a_bad_position_costs_no_sighting(bad):
    report = SOURCES["mist"].report([], webhook(ap_loc=bad))
    assert (len(report.sightings), report.positions) == (len(CORNERS), {})


def test_reports_follow_a_renamed_floor_and_yield_to_a_person(store):
    reported = {"a": at(1), "b": at(2), "c": at(3, "upstairs")}
    place_reported(store, reported)
    rename_floor(store, "Map bd42f0c3", "Ground")
    site = store.site.get().model_dump()
    del site["floors"][0]["transmitters"][0]
    save_site(store, Site.model_validate(site), {})
    place_reported(store, reported | {"b": at(5), "d": at(4)})
    assert positions(store) == {"Ground": {"b": 5, "d": 4}, "Map upstairs": {"c": 3}}


def test_a_site_with_coordinates_of_its_own_is_left_alone(store):
    save_site(store, Site(floors=[Floor(name="1")]), {})
    place_reported(store, {"a": at(1)})
    assert positions(store) == {"1": {}}
    save_site(store, Site(), {})
    store.models.push(office_model())
    place_reported(store, {"a": at(1)})
    assert not positions(store)
