"""The dashboard while its history database or its store is out of reach."""

import pytest

from tests.support import hospital
from tests.support.dashboard import serving
from tests.support.page import go, opened, press, sees
from tests.support.proxy import Proxy

EXPORTS = [f"history/{what}.csv" for what in ("tracks", "events", "stays", "totals")]
ROUTES = ["history/playback", "history/tracks.geojson", *EXPORTS, "usage/week", "usage.csv"]


@pytest.fixture
def cable(served, postgres):
    """The link to the site's history database, which holds one stay."""
    url = postgres.new_database()
    with Proxy(url) as proxy:
        port = proxy.url.rpartition(":")[2]
        served.store.site_settings.change({"history": url.replace(f":{postgres.port}", f":{port}")})
        served.store.site.put(hospital.site())
        hospital.stayed(served.store, ("ann", "Room 1", 600, 300))
        yield proxy


def statuses(api):
    return {route: api.get(route).status_code for route in ROUTES}


def test_history_out_of_reach_is_503_until_it_is_back(served, cable):
    with cable.down():
        assert statuses(served.api) == dict.fromkeys(ROUTES, 503)
        assert "the history at" in served.api.get("history/stays.csv").json()["detail"]
    assert statuses(served.api) == dict.fromkeys(ROUTES, 200)
    assert served.api.get("history/totals.csv", params={"device": "ann"}).status_code == 400


def test_a_store_out_of_reach_is_503(embedded, redis):
    with serving(embedded.url, redis.url) as served:
        redis.kill()
        assert statuses(served.api) == dict.fromkeys(ROUTES, 503)


def test_the_page_says_that_history_is_out_of_reach(browser, served, cable):
    url = f"{served.url}/#/history?since=0&until=4000000000"
    with opened(browser, url, unavailable_at_times=True) as page:
        sees(page, "Time by room")
        with cable.down():
            press(page, "Load the latest")
            sees(page, "This could not be refreshed: the history at")
            go(page, "Usage")
            sees(page, "It could not be loaded")
        press(page, "Try again")
        sees(page, "By room and zone")
