"""Signing in through OpenID Connect, against a provider that is not ours."""

import base64
import contextlib
import hashlib
import time
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from joserfc.jwk import RSAKey
from oidc_provider_mock import User, run_server_in_thread
from playwright.sync_api import expect

from radiofix.options.sign_on import SignOnOptions
from radiofix_dashboard import provider as provider_module
from radiofix_dashboard.access import Access
from radiofix_dashboard.provider import Grant, Provider
from radiofix_dashboard.sessions import Sessions
from radiofix_schemas.errors import RadiofixError
from radiofix_site import audit
from tests.support import hospital
from tests.support.dashboard import serving_https
from tests.support.page import PATIENCE, go, press, sees

ROLES = ["it=editor", "desk=viewer", "porters=viewer:pumps", "cn=beds,ou=ward=viewer:Beds,asset"]
PEOPLE = {
    "ivy": ["it", "porters"],
    "lobby": ["porters", "cn=beds,ou=ward"],  # a local user has this name too
    "dan": ["porters", "desk"],
    "guest": ["editor", "viewer"],
}


@pytest.fixture
def site(embedded, store_url, tmp_path, monkeypatch):
    """A dashboard, its provider's address, and a function that stops the provider."""
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # the provider has no TLS
    monkeypatch.setenv("NO_PROXY", "localhost")
    users = [
        User(sub=f"id-{name}", claims={"preferred_username": name, "realm_access": {"roles": own}})
        for name, own in PEOPLE.items()
    ]
    (tmp_path / "secret").write_text("a secret\n")
    with contextlib.ExitStack() as running:
        server = running.enter_context(run_server_in_thread(require_nonce=True, user_claims=users))
        issuer = f"http://localhost:{server.server_port}"
        options = SignOnOptions(issuer, "map", tmp_path / "secret", "realm_access.roles", ROLES)
        with serving_https(embedded.url, store_url, tmp_path, provider=options.provider()) as own:
            yield own, issuer, running.close


def callback_for(dashboard, name, **changes):
    """Where the provider sends the browser back to."""
    address = httpx.URL(
        dashboard.api.get(f"{dashboard.url}/api/session/provider").headers["Location"]
    )
    form = {"sub": f"id-{name}"} if name else {"action": "deny"}
    answer = httpx.post(address.copy_merge_params(changes), data=form, trust_env=False)
    return answer.headers["Location"]


def sign_in(dashboard, name, **changes):
    """The session, or why there is none."""
    dashboard.api.cookies.clear()
    back = dashboard.api.get(callback_for(dashboard, name, **changes)).headers["Location"]
    session = dashboard.api.get(f"{dashboard.url}/api/session").json()
    assert (back == "/") == bool(session["role"])
    return (session["role"], session["groups"]) if back == "/" else back.partition("refused=")[2]


def test_the_claim_gives_the_role_and_the_limit(site):
    dashboard, issuer, _ = site
    assert sign_in(dashboard, "ivy") == ("editor", [])
    assert sign_in(dashboard, "dan") == ("viewer", [])
    assert sign_in(dashboard, "guest") == sign_in(dashboard, "unknown") == "role"
    assert sign_in(dashboard, "lobby") == ("viewer", ["asset", "beds", "pumps"])
    assert dashboard.api.get("health").status_code == 403  # which the local lobby may see
    dashboard.store.users.put("lobby", None)
    assert dashboard.api.get("devices").is_success
    rows = [(row.who, row.via, row.outcome) for row in audit.rows(dashboard.store)]
    assert rows[0] == ("ivy", "provider", "done")
    assert ("guest", "provider", "failed") in rows

    (cookie,) = dashboard.api.cookies.values()
    same = SignOnOptions(issuer, "map", None, "realm_access.roles", ROLES).provider()
    assert (
        Sessions(dashboard.store, same).visitor(cookie, time.time()).signature == "provider/lobby"
    )
    assert Sessions(dashboard.store, same).visitor(cookie, time.time() + 3_601) is None
    for other in (None, replace(same, grants=same.grants[:1])):
        assert Sessions(dashboard.store, other).visitor(cookie, time.time()) is None


def test_an_answer_counts_only_for_the_sign_in_that_asked(site, monkeypatch):
    dashboard, _, stop_provider = site
    api, ask, asked = dashboard.api, provider_module._ask, []  # noqa: SLF001
    assert sign_in(dashboard, None) in ("denied", "stale")  # this provider leaves out the state
    assert sign_in(dashboard, "ivy", state="another") == "stale"
    assert sign_in(dashboard, "ivy", nonce="another") == "invalid"
    callback = callback_for(dashboard, "ivy")
    api.cookies.clear()
    assert api.get(callback).headers["Location"].endswith("stale")

    async def with_other_keys(*arguments, **options):
        answer = await ask(*arguments, **options)
        for key in answer.get("keys", ()):
            key["n"] = RSAKey.generate_key().as_dict()["n"]
        return answer

    monkeypatch.setattr(provider_module, "_ask", with_other_keys)
    assert sign_in(dashboard, "ivy") == "invalid"

    # This provider does not check PKCE, so the test does.
    monkeypatch.setattr(
        provider_module, "_ask", lambda *a, **k: asked.append(k.get("data")) or ask(*a, **k)
    )
    address = api.get(f"{dashboard.url}/api/session/provider").headers["Location"]
    callback = httpx.post(address, data={"sub": "id-ivy"}, trust_env=False).headers["Location"]
    assert api.get(callback).headers["Location"] == "/"
    (form,), query = filter(None, asked), dict(parse_qsl(urlsplit(address).query))
    digest = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
    assert (query["code_challenge"], query["code_challenge_method"]) == (
        digest.decode()[:-1],
        "S256",
    )
    assert api.get(callback).headers["Location"].endswith("stale")

    stop_provider()
    assert api.get(f"{dashboard.url}/api/session/provider").headers["Location"].endswith("down")
    login = {"user": "admin", "password": "admin's password"}
    assert api.post(f"{dashboard.url}/api/session", json=login).status_code == 204


def test_a_browser_signs_in_and_finds_its_export_in_the_audit_log(browser, site):
    dashboard, issuer, stop_provider = site
    dashboard.store.site.put(hospital.site())
    hospital.stayed(dashboard.store, ("cart", "Room 1", 600, 60))
    with browser.new_context(ignore_https_errors=True) as context:
        ours = (dashboard.url, issuer)  # the provider's form would load a style sheet from the web
        context.route(lambda url: not url.startswith(ours), lambda route: route.abort())
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.goto(f"{dashboard.url}/#/history?device=cart")
        press(page, "Use single sign-on")
        press(page, "id-guest")
        sees(page, "Your account has no role on this site")
        press(page, "Use single sign-on")
        press(page, "id-ivy")
        with page.expect_download() as download:
            go(page, "Stays as CSV")
        assert "cart,6,Room 1" in download.value.path().read_text()
        go(page, "Access")
        entry = page.get_by_role("listitem").filter(has_text="ivy · export · GET history/stays.csv")
        expect(entry).to_contain_text("provider · 127.0.0.1 · device: cart; since: ")

        for key, _ in list(dashboard.store.kv.items("sessions")):  # as when its time is up
            dashboard.store.kv.write({("sessions", key): None})
        press(page, "id-ivy")
        expect(entry).to_be_visible()
        press(page, "Log out ivy")
        stop_provider()
        press(page, "Use single sign-on")
        sees(page, "provider cannot be reached")


def test_options_that_cannot_work_are_refused_at_the_start():
    for text in ("editor", "it=admin", "it=editor:pumps", "it=viewer:", "=viewer"):
        with pytest.raises(RadiofixError):
            Grant.parse(text)
    with pytest.raises(RadiofixError, match="--oidc-role"):
        SignOnOptions("https://login.example", "map").provider()
    provider = Provider(issuer="http://login.example", client="map", grants=[])
    for urls, cause in (((), "--public-url"), (("https://map.example",), "must be an https")):
        with pytest.raises(RadiofixError, match=cause):
            Access(urls=urls, provider=provider).check("127.0.0.1")
