"""The API refuses what it would otherwise pass over, and changes nothing when it does."""

import re
import ssl

import httpx

from radiofix.hosting.page import Page
from radiofix_broker.hosting.mosquitto.certificates import authority
from radiofix_broker.hosting.ports import LOOPBACK, listen
from radiofix_dashboard.access import Access
from radiofix_dashboard.users import Users
from radiofix_site.tokens import Tokens
from tests.support.dashboard import serving
from tests.support.stored import NOON, move

NIGHT = {"name": "night", "when": "inside", "zone": "Store", "hours": {"start": "22:00"}}


def refusal(response):
    return response.status_code, response.json()["detail"]


def test_every_route_takes_its_own_parameters_and_no_other(served):
    paths = served.api.get(f"{served.url}/openapi.json").json()["paths"]
    ours = [path for path in paths if not re.search("/(ingest|session|v1)/", path)]  # others' own
    routes = [(path, *one) for path in ours for one in paths[path].items()]
    assert len(routes) > 50
    for path, method, described in routes:
        url = served.url + re.sub(r"\{\w+\}", "1", path.replace("{site}", "default"))
        own = {one["name"]: "1" for one in described.get("parameters", ()) if one["in"] == "query"}
        status, detail = refusal(served.api.request(method, url, params=own | {"zzz": "1"}))
        assert (status, detail[:23]) == (422, 'no such parameter "zzz"'), (method, path)


def test_a_slip_is_refused_with_its_near_match(served):
    move(served.store, "pump-1", NOON)
    Tokens(served.store).issue("gateway", "sightings")
    api = served.api
    for response, status, words in [
        (api.get("history/stays.csv?devcie=pump-1"), 422, 'did you mean "device"?'),
        (api.get("history/stays.csv?device=a&device=b"), 422, "device takes one value"),
        (api.get(f"{served.url}/api/sites/Default/devices"), 404, 'did you mean "default"?'),
        (api.delete("device?name=Pump-1"), 404, 'did you mean "pump-1"?'),
        (api.delete("sources/tokens?name=gatway"), 404, 'did you mean "gateway"?'),
        (api.patch("settings", json={"history_days": "3"}), 404, 'did you mean "history-days"?'),
        (api.post("rules", json=NIGHT | {"minuts": 1}), 422, 'field; did you mean "minutes"?'),
        (api.post("rules", json=NIGHT | {"hours": {"strat": ""}}), 422, 'did you mean "start"?'),
    ]:
        assert response.status_code == status, response.text
        assert words in response.json()["detail"]
    assert served.store.tracks.get("pump-1")


def test_a_sender_may_add_parameters_of_its_own(served):
    token = Tokens(served.store).issue("phone", "sensor-logger")
    sent = served.api.post(f"ingest/sensor-logger?token={token}&app=2", json={"payload": []})
    assert sent.status_code == 200, sent.text


def test_only_a_rule_that_is_saved_gives_the_site_its_time_zone(served):
    def post(rule, zone="Asia/Tokyo", **query):
        response = served.api.post("rules", json=rule, params={"time_zone": zone, **query})
        return response.is_success, served.store.site_settings.get().time_zone

    assert post(NIGHT | {"zone": None}) == (False, None)
    assert post(NIGHT, replacing="gone") == (False, None)
    assert post(NIGHT, "Mars/Olympus") == (False, None)
    assert post(NIGHT | {"name": "always", "hours": None}) == (True, None)
    assert post(NIGHT) == (True, "Asia/Tokyo")
    assert post(NIGHT, "Europe/Berlin", replacing="night") == (True, "Asia/Tokyo")
    assert served.api.patch("settings", json={"time-zone": None}).status_code == 400


def test_two_dashboards_on_one_host_both_stay_logged_in(secured, tmp_path):
    listener = listen(LOOPBACK, 0, "--http-port")
    url = f"https://{LOOPBACK}:{listener.getsockname()[1]}"
    files = {"cert_file": tmp_path / "server.crt", "key_file": tmp_path / "server.key"}
    page = Page(listener, Access(urls=(url,), **files), url)
    trust = ssl.create_default_context(cafile=authority(tmp_path))
    with (
        serving(secured.broker, f"sqlite:///{tmp_path}/other.db", page=page, verify=trust) as other,
        httpx.Client(verify=trust, trust_env=False) as browser,
    ):
        Users(other.store).put("ward", "viewer", "ward's password")
        sessions = {"lobby": f"{secured.url}/api/session", "ward": f"{url}/api/session"}
        for user, session in sessions.items():  # as a phone's keyboard leaves them
            browser.post(session, json={"user": f"{user} ", "password": f"{user}'s password "})
        assert [browser.get(one).json()["user"] for one in sessions.values()] == ["lobby", "ward"]
        browser.delete(sessions["ward"])
        assert [browser.get(one).json()["user"] for one in sessions.values()] == ["lobby", None]
