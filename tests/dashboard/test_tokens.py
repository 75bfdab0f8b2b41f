"""Tokens with roles, their limits, and the web origins that may use them."""

import hashlib
import time
from types import SimpleNamespace

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from radiofix.hosting.page import ingress_page
from radiofix.main import application
from radiofix_broker.hosting.ports import LOOPBACK
from radiofix_dashboard.access import Access
from radiofix_dashboard.api.dependencies import Locating, LocatingByKey
from radiofix_dashboard.dashboard import Dashboard, Host
from radiofix_dashboard.rates import Rates
from radiofix_dashboard.sessions import Visitor
from radiofix_dashboard.users import Users
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.groups import Description
from radiofix_schemas.versions import NewerFormatError
from radiofix_site import audit
from radiofix_site.devices.groups import describe
from radiofix_site.settings import change_settings
from radiofix_site.tokens import Tokens
from radiofix_store import open_store
from tests.support.dashboard import serving
from tests.support.waiting import wait_until
from tests.support.ward import bearer, expire

APP = "https://app.example.org"


def run(store_url, *words):
    arguments = [*words, "--store", store_url]
    return CliRunner().invoke(application(arguments), arguments, catch_exceptions=False)


def test_the_command_issues_what_it_is_asked_to(served, store_url):
    added = run(
        store_url,
        *["token", "add", "wall", "--role", "viewer", "--group", "Pumps", "--expires", "2d"],
    )
    assert "no device is in the group pumps" in added.stderr
    assert Tokens(served.store).all()["wall"].expires == pytest.approx(
        time.time() + 172_800, abs=60
    )
    run(store_url, "token", "add", "hub")
    listed = run(store_url, "token", "list").stdout.splitlines()
    assert listed[0] == "sightings      hub"
    assert listed[1].startswith("viewer         wall, limited to pumps, expires 2")
    for options, cause in (
        ("--role viewer --source mist", "either a role or a source"),
        ("--role editor --group pumps", "can be limited"),
        ("--role viewer --group ,", "empty"),
        ("--role viewer --expires 2001-01-01", "still to come"),
        ("--role viewer --expires 90", "still to come"),
    ):
        with pytest.raises(RadiofixError, match=cause):
            run(store_url, "token", "add", "other", *options.split())

    # On loopback no token is needed, but one that is sent counts.
    wall = {"Authorization": f"Bearer {added.stdout.strip()}"}
    assert served.api.get("settings").is_success
    assert served.api.get("devices", headers=wall).is_success
    assert served.api.get("settings", headers=wall).status_code == 403
    expire(served.store, "wall")
    assert "has expired" in served.api.get("devices", headers=wall).text
    for wrong in ("Bearer", "Bearer guess"):
        assert served.api.get("devices", headers={"Authorization": wrong}).status_code == 401


def test_the_api_issues_no_more_than_was_meant(served):
    api, editor = served.api, bearer(served.store, "script", "editor")
    wanted = {"name": "new", "role": "viewer"}
    assert api.post("sources/tokens", json=wanted, headers=editor).status_code == 403
    assert '\\"groups\\"?' in api.post("sources/tokens", json=wanted | {"group": "pumps"}).text
    token = api.post("sources/tokens", json=wanted).json()["token"]
    assert token not in api.get("sources/tokens").text
    hub = bearer(served.store, "hub", source="sightings")
    assert api.post("ingest/sightings", json=[], headers=hub).is_success
    expire(served.store, "hub")
    assert api.post("ingest/sightings", json=[], headers=hub).status_code == 401
    large = api.post("rules", content=b" " * 65_537, headers=editor)
    assert (large.status_code, "at most 65,536 bytes" in large.json()["detail"]) == (413, True)


def test_format_1_gains_no_rights_and_a_later_one_is_refused(store_url):
    with open_store(store_url) as store:
        proof = hashlib.sha256(b"old").hexdigest()
        store.tokens.put("hub", {"v": 1, "source": "sightings", "proof": proof})
        store.users.put("ann", {"v": 1, "role": "viewer", "password_hash": "", "stamp": ""})
        assert Tokens(store).holder("sightings", "old") == "hub"
        assert Tokens(store).with_role("old") is None
        assert Users(store).get("ann").groups == ()
        store.tokens.put("later", {"v": 3})
        with pytest.raises(NewerFormatError):
            Tokens(store).all()


def test_routes_that_locate_know_their_caller_for_one_request_to_the_store(store_url):
    app, clock = FastAPI(), SimpleNamespace(now=0.0)

    @app.get("/header")
    def by_header(visitor: Locating):
        return visitor

    @app.get("/key")
    def by_key(visitor: LocatingByKey):
        return visitor

    with open_store(store_url) as store, TestClient(app) as client:
        host = Host(None, Access(urls=(APP,)))
        dashboard = app.state.dashboard = Dashboard(None, store, host, None)
        dashboard.rates = Rates(lambda: clock.now)
        token = Tokens(store).issue("app", role="locate", groups=["pumps"])
        header = {"Authorization": f"Bearer {token}"}
        visitor = Visitor(*client.get("/header", headers=header).json())
        assert visitor == ("app", "locate", "token", ["pumps"])
        assert client.get("/key").status_code == client.get("/key?key=guess").status_code == 401
        assert client.get(f"/header?key={token}").status_code == 401

        reads, get = [], store.kv.get
        store.kv.get = lambda *cell: reads.append(cell) or get(*cell)
        assert client.get(f"/key?key={token}").json()[0] == "app"
        assert reads == [("revisions", "tokens")]

        assert all(dashboard.rates.allows("app", 2_000) for _ in range(1_997))
        assert client.get("/header", headers=header).is_success
        over = client.get("/header", headers=header)
        assert (over.status_code, over.headers["Retry-After"]) == (429, "1")
        assert client.get("/header", headers=bearer(store, "other", "locate")).is_success
        clock.now = 1.0
        assert client.get("/header", headers=header).is_success

        describe(store, {"pump": Description("asset", ["pumps"])})
        assert dashboard.may_track(visitor, "pump")
        assert not dashboard.may_track(visitor, "nurse")
        assert not dashboard.may_track(visitor._replace(role="viewer"), "pump")


def test_ingress_offers_no_tokens_and_names_its_user(embedded, store_url):
    page = ingress_page(LOOPBACK, 0, LOOPBACK)
    with serving(embedded.url, store_url, page=page, headers={"X-Remote-User-Name": "bo"}) as own:
        Tokens(own.store).issue("old", "sightings")
        for wanted in ({"source": "sightings"}, {"role": "viewer"}):
            refused = own.api.post("sources/tokens", json={"name": "hub"} | wanted)
            assert (refused.status_code, "Home Assistant" in refused.text) == (403, True)
        assert own.api.get("sources/tokens").status_code == 403
        assert own.api.get("sources").json()["tokens"] == {}
        assert {row[1:3] for row in audit.rows(own.store)} == {("bo", "home-assistant")}


@pytest.mark.parametrize("kind", ["served", "secured"])
def test_a_named_origin_may_call_with_a_token_and_nothing_else(request, kind):
    dashboard = request.getfixturevalue(kind)
    api, origin = dashboard.api, {"Origin": APP, "Sec-Fetch-Site": "cross-site"}
    token, login = bearer(dashboard.store, "app", "viewer"), f"{dashboard.url}/api/session"
    admin = {"user": "admin", "password": "admin's password"}
    api.post(login, json=admin)
    refused = api.get("devices", headers=origin | token)
    assert refused.status_code == 403
    assert refused.headers["Content-Security-Policy"].endswith("frame-ancestors 'none'")

    api.patch("settings", json={"web-origins": "HTTPS://App.example.org:443/"}).raise_for_status()
    wait_until(lambda: api.get("devices", headers=origin | token).is_success)
    asking = {"Access-Control-Request-Method": "GET"}
    asking["Access-Control-Request-Headers"] = "authorization"
    allowed = api.options("devices", headers=origin | asking).raise_for_status().headers
    assert allowed["Access-Control-Allow-Origin"] == APP
    assert allowed["Content-Security-Policy"].endswith(f"frame-ancestors {APP}")
    assert "Access-Control-Allow-Credentials" not in allowed
    assert api.get("devices").is_success
    assert api.get("devices", headers=origin).status_code == 401
    assert api.post(login, json=admin, headers=origin).status_code == 403
    assert api.get("devices", headers=token | {"Origin": f"{APP}.example"}).status_code == 403


def test_an_origin_is_a_scheme_and_a_host(store_url):
    with open_store(store_url) as store:
        for wrong in (
            "*",
            "null",
            "app.example",
            f"{APP}/map",
            "https://*.example",
            "http://a;b",
            "",
        ):
            with pytest.raises(RadiofixError, match="web-origins: give"):
                change_settings(store, {"web-origins": wrong})
        change_settings(store, {"web-origins": f"{APP}, http://localhost:3000"})
        assert store.site_settings.get().web_origins == f"{APP} http://localhost:3000"
