"""Who may use each route. A new route needs a row in ROUTES."""

import json
import re
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts

from radiofix_dashboard.access import Access
from radiofix_dashboard.api import admission, dependencies
from radiofix_dashboard.app import create_app
from radiofix_dashboard.users import Users
from radiofix_site.tokens import Tokens
from tests.support import ward
from tests.support.dashboard import serving_https
from tests.support.ward import HIDDEN, NURSE, PUMP, ROOM, SAFE, UNSEEN

EDITORS = {"editor", "editor's token"}
VIEWERS = {*EDITORS, "viewer", "viewer's token"}
ONLY_PUMPS = {"limited viewer", "limited token"}
LIMITED = {*VIEWERS, *ONLY_PUMPS}
LOCATORS = {*LIMITED, "locate token"}
STRANGERS = {"stranger", "expired token", "revoked token", "source's token"}
ANYONE = LOCATORS | STRANGERS

# Near misses, for which an error would suggest a hidden name.
SLIPS = [name[:-1] for name in (NURSE, SAFE, UNSEEN)]
OF_DEVICES = ["", f"device={PUMP}", *(f"device={name}" for name in SLIPS)]

# By route: who is let in, and then the queries to try, if one with no parameters will not do.
ROUTES = {
    "GET /openapi.json": [ANYONE],
    "GET /api/session": [LOCATORS | {"stranger"}],
    "POST /api/session": [ANYONE],
    "DELETE /api/session": [LOCATORS | {"stranger"}],
    "GET /api/session/provider": [ANYONE],
    "GET /api/session/callback": [ANYONE],
    "POST ingest/{source}": [{"source's token"}],
    "POST locate": [LOCATORS],
    "POST /v1/geolocate": [LOCATORS],
    "GET devices": [LIMITED],
    "GET device": [LIMITED, *(f"name={name}" for name in (PUMP, *SLIPS))],
    "GET groups": [LIMITED, "", "stopped=true"],
    "GET nearest": [
        LIMITED,
        *(f"to={name}" for name in (ROOM, PUMP, "zzz", NURSE.upper(), *SLIPS)),
        *("x=0&y=0", "x=0&y=0&group=staff", "x=0&y=0&group=asset"),
    ],
    "GET nearest/places": [LIMITED, *(f"to={name}" for name in (PUMP, NURSE.upper(), *SLIPS))],
    "GET inventory": [EDITORS],
    "GET stream": [LIMITED],
    "GET history/playback": [LIMITED, *OF_DEVICES],
    "GET history/{what}.{form}": [LIMITED, *OF_DEVICES],
    "GET history/occupants": [LIMITED, "zone=Room 2", f"zone={SLIPS[0]}"],
    "GET history/contacts": [LIMITED, *OF_DEVICES[1:]],
    "GET history/contacts.csv": [LIMITED, *OF_DEVICES[1:]],
    "GET usage/week": [LIMITED, "", "group=pumps"],
    "GET usage.csv": [LIMITED, "", "zone=Room 2"],
    "GET alerts": [LIMITED],
    "GET rules": [LIMITED],
    "GET rules/file": [LIMITED],
    "GET site": [LIMITED],
    "GET site/images/{key}": [LIMITED],
    "GET survey/outline": [LIMITED],
    "GET site/file": [VIEWERS],
    "GET site/rooms.geojson": [VIEWERS],
    "GET health": [VIEWERS],
    "GET health/transmitters": [VIEWERS],
    "POST tags/discover": [EDITORS, "seconds=0"],
    **{
        route: [EDITORS]
        for route in [
            *("DELETE device", "POST device/rename", "PUT groups", "DELETE health/part"),
            *("POST alerts/{alert}/acknowledge", "POST rules", "DELETE rules", "PUT rules/file"),
            *("GET webhooks", "POST webhooks", "DELETE webhooks"),
            *("POST webhooks/rotate", "POST webhooks/test"),
            *("PUT site", "POST site/rename", "PUT site/plan", "GET site/doubts", "PUT site/file"),
            *("POST site", "POST site/plan", "POST site/file"),
            *("GET radios", "GET radios/plan", "PUT radios/room"),
            *("GET tags", "GET tags/namesake", "POST tags", "DELETE tags"),
            *("GET sources", "POST sources/phones", "DELETE sources/phones"),
            *("GET sources/tokens", "POST sources/tokens", "DELETE sources/tokens"),
            *("GET survey/visits", "POST survey/visits", "DELETE survey/visits"),
            *("POST survey/walks", "POST survey/walks/{job_id}/turns"),
            *("POST survey/walks/{job_id}/finish", "GET survey/rooms", "POST survey/rooms"),
            *("GET survey/coverage", "GET survey/advice", "POST survey/weak-spots"),
            *("GET survey/file", "POST survey/file", "POST survey/file/preview"),
            "DELETE survey/file/{import_id}",
            *("GET models", "POST models/refit", "POST models/rollback"),
            "POST models/{model_id}/activate",
            *("GET jobs", "GET jobs/{job_id}", "DELETE jobs/{job_id}"),
            *("GET settings", "PATCH settings", "GET audit", "GET audit.csv"),
        ]
    },
}
PATHS = {
    "ingest/{source}": ["ingest/sightings"],
    "history/{what}.{form}": [
        f"history/{what}.{form}"
        for what in ("tracks", "events", "stays")
        for form in ("csv", "geojson")
    ],
}
# Their answers name the pump, and to a viewer with no limit also a hidden device.
NAMING = {"devices", "device", "groups", "nearest", "stream", "alerts", "history/playback"}


def served_routes():
    routes = iter_route_contexts(create_app(SimpleNamespace(access=Access())).routes)
    return {
        f"{method} {route.path.removeprefix('/api/sites/{site}/')}"
        for route in routes
        for method in route.methods or ()  # the page's files have none
        if method != "HEAD"
    }


def test_every_route_has_a_row():
    assert served_routes() == ROUTES.keys()
    assert ROUTES.keys() >= admission.UNRECORDED | admission.OPEN_TO_LIMITED


@pytest.fixture
def filled(embedded, store_url, tmp_path):
    with serving_https(embedded.url, store_url, tmp_path, worker=True) as dashboard:
        ward.fill(dashboard)
        yield dashboard


def logged_in(dashboard, user):
    login = {"user": user, "password": f"{user}'s password"}
    cookie = dashboard.api.post(f"{dashboard.url}/api/session", json=login).headers["Set-Cookie"]
    dashboard.api.cookies.clear()
    return {"Cookie": cookie.partition(";")[0]}


def callers(dashboard):
    store = dashboard.store
    Users(store).put("porter", "viewer", "porter's password", ["pumps"])
    headers = {
        "stranger": {},
        "viewer": logged_in(dashboard, "lobby"),
        "editor": logged_in(dashboard, "admin"),
        "limited viewer": logged_in(dashboard, "porter"),
        "viewer's token": ward.bearer(store, "viewer", "viewer"),
        "editor's token": ward.bearer(store, "editor", "editor"),
        "locate token": ward.bearer(store, "locate", "locate"),
        "limited token": ward.bearer(store, "limited", "viewer", groups=["pumps"]),
        "source's token": ward.bearer(store, "source", source="sightings"),
        "expired token": ward.bearer(store, "expired", "editor"),
        "revoked token": ward.bearer(store, "revoked", "editor"),
    }
    for name in ("expired", "revoked"):
        assert dashboard.api.get("settings", headers=headers[f"{name} token"]).is_success
    ward.expire(store, "expired")
    Tokens(store).revoke("revoked")
    return headers


def ask(dashboard, method, address, headers):
    """The status, and the answer or a stream's first frame."""
    address = dashboard.url + address if address.startswith("/") else address
    with dashboard.api.stream(method, address, headers=headers) as response:
        endless = "event-stream" in response.headers.get("Content-Type", "")
        text = next(response.iter_lines()) if endless else response.read().decode()
        return response.status_code, text


def test_each_caller_gets_only_what_is_theirs(filled, monkeypatch):
    for role in dependencies.REQUESTS_PER_SECOND:
        monkeypatch.setitem(dependencies.REQUESTS_PER_SECOND, role, 10**6)
    headers = callers(filled)
    assert headers.keys() == ANYONE
    for route in sorted(ROUTES, key=lambda route: route == "DELETE /api/session"):
        (method, path), (admitted, *queries) = route.split(), ROUTES[route]
        paths = PATHS.get(path, [re.sub(r"{\w+}", "x", path)])
        addresses = [f"{one}?{query}" for one in paths for query in queries or [""]]
        for caller, own in headers.items():
            all_of_them = caller in ("viewer", *ONLY_PUMPS)
            tried = addresses if all_of_them else addresses[:1]
            answers = [ask(filled, method, address, own) for address in tried]
            statuses, text = {one for one, _ in answers}, " ".join(one for _, one in answers)
            context = route, caller, statuses, text[:300]
            if caller in admitted:
                assert not statuses & {401, 403}, context
                assert max(statuses) < 500, context
                assert "keyInvalid" not in text, context
            elif "geolocate" in path:
                assert (statuses, '"keyInvalid"' in text) == ({400}, True), context
            else:
                unknown = caller in STRANGERS or "ingest" in path
                assert statuses == {401 if unknown else 403}, context
            named = [name for name in HIDDEN if name in text]
            if caller not in VIEWERS:
                assert not named, context
            if method == "GET" and path in {*NAMING, *PATHS} and all_of_them:
                assert PUMP in text, context
                assert named or caller != "viewer", context


def test_a_limited_viewers_figures_and_stream_hold_only_their_groups(filled):
    api, porter = filled.api, ward.bearer(filled.store, "porter", "viewer", groups=["pumps"])
    api.headers.update(ward.bearer(filled.store, "editor", "editor"))

    def seen(path, **query):
        return api.get(path, params=query, headers=porter)

    assert {one["fired"]["rule"] for one in seen("alerts").json()} == {"anyone", "pumps"}
    assert [one["rule"]["name"] for one in seen("rules").json()] == ["pumps"]
    assert ["6", "Room 2", 300.0, 300.0] in seen("history/playback").json()["rooms"]
    assert ["6", "Room 2", 300.0, 900.0] in api.get("history/playback").json()["rooms"]
    for headers, peak in ((porter, 1), ({}, 3)):
        rows = api.get("usage.csv?zone=Room 2", headers=headers).text.splitlines()[1:]
        assert {int(row.split(",")[-2]) for row in rows} == {peak}
    hours = [hour for zone in seen("usage/week").json()["zones"] for hour in zone["hours"]]
    assert {hour[3] for hour in hours} == {1}
    for group in ("staff", "asset", "person"):
        assert seen("usage/week", group=group).status_code == 404
    assert seen("history/totals.csv").status_code == 403
    hidden, absent = (seen("device", name=name).text for name in (NURSE, "nurse-absent"))
    assert hidden == absent.replace("nurse-absent", NURSE)

    with api.stream("GET", "stream", headers=porter) as response:
        frames = (json.loads(line[5:]) for line in response.iter_lines() if line)
        assert [one["device"] for one in next(frames)["devices"]] == [PUMP]
        api.put("groups", json={"name": PUMP, "groups": []}).raise_for_status()
        whole = next(frame for frame in frames if frame["whole"])
        assert whole["devices"] == whole["events"] == []
        assert seen("usage/week").is_success
        api.put("groups", json={"name": SAFE, "groups": ["pumps"]}).raise_for_status()
        whole = next(frame for frame in frames if frame["whole"])
        assert [one["device"] for one in whole["devices"]] == [SAFE]
        Tokens(filled.store).revoke("porter")
        assert len(list(frames)) <= 1  # which may have been on its way
