import httpx
import pytest
from typer.testing import CliRunner

from radiofix.commands.user import app as user_command
from radiofix.hosting.page import local_page
from radiofix_dashboard.access import Access
from radiofix_dashboard.sessions import (
    FAILURE_SECONDS,
    MAX_FAILURES,
    SESSION_SECONDS,
    Sessions,
    TooManyAttemptsError,
)
from radiofix_dashboard.users import Users
from radiofix_schemas.errors import RadiofixError
from radiofix_store import open_store
from tests.support.dashboard import serving


def log_in(dashboard, user, password=None, **options):
    login = {"user": user, "password": password or f"{user}'s password"}
    return dashboard.api.post(f"{dashboard.url}/api/session", json=login, **options)


def run_user(*arguments):
    return CliRunner().invoke(user_command, arguments, catch_exceptions=False).stdout


def test_on_loopback_it_answers_only_this_machine_and_its_own_page(served):
    for headers in ({}, {"Origin": served.url}, {"Host": "localhost:1"}, {"Host": "[::1]:1"}):
        assert served.api.get("devices", headers=headers).json() == []
    for headers in (
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"},
        {"X-Forwarded-For": "192.0.2.1"},
    ):
        assert served.api.get("devices", headers=headers).status_code == 403, headers
        assert served.api.put("site", headers=headers, json={}).status_code == 403, headers


def test_the_page_may_run_no_code_but_its_own(served):
    policy = served.api.get(served.url).headers["Content-Security-Policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert "unsafe" not in policy
    assert served.api.get(f"{served.url}/docs").status_code == 404


def test_a_session_ends_with_logout_a_new_password_or_its_user(secured):
    assert log_in(secured, "lobby", "a wrong password").status_code == 401
    cookie = log_in(secured, "lobby").headers["Set-Cookie"]
    assert all(flag in cookie for flag in ("HttpOnly", "Secure", "SameSite=strict"))
    secured.api.delete(f"{secured.url}/api/session")
    assert secured.api.get("devices", headers={"Cookie": cookie}).status_code == 401

    log_in(secured, "lobby")
    Users(secured.store).put("lobby", "viewer", "another password")
    assert secured.api.get("devices").status_code == 401

    log_in(secured, "admin")
    with secured.api.stream("GET", "stream") as response:
        lines = response.iter_lines()
        assert next(lines).startswith("data:")
        Users(secured.store).remove("admin")
        assert len(list(lines)) < 20


def test_guessing_is_slowed_and_sessions_expire(store_url):
    with open_store(store_url) as store:
        Users(store).put("admin", "editor", "admin's password")
        sessions = Sessions(store)
        for _ in range(MAX_FAILURES):
            assert sessions.open("admin", "a guess", "here", 0.0) is None
        with pytest.raises(TooManyAttemptsError):
            sessions.open("admin", "admin's password", "here", 1.0)
        token = sessions.open("admin", "admin's password", "here", FAILURE_SECONDS + 1.0)
        assert sessions.visitor(token, SESSION_SECONDS) == ("admin", "editor", "password", ())
        assert sessions.visitor(token, 2 * SESSION_SECONDS) is None


def test_behind_a_proxy_it_wants_https_its_own_name_and_a_login(embedded, store_url):
    page = local_page(0)._replace(access=Access(urls=("https://Map.example:443/",)))
    proxied = {"Host": "map.example", "X-Forwarded-Proto": "https", "Origin": "https://map.example"}
    with serving(embedded.url, store_url, page=page, headers=proxied) as dashboard:
        assert dashboard.api.get("devices").status_code == 401
        for wrong in ({"X-Forwarded-Proto": "http"}, {"Host": "localhost"}, {"Origin": page.url}):
            assert dashboard.api.get("devices", headers=wrong).status_code == 403

        Users(dashboard.store).put("admin", "editor", "admin's password")
        for number in range(MAX_FAILURES + 1):
            guesser = {"X-Forwarded-For": f"a lie {number}, 192.0.2.1"}
            refused = log_in(dashboard, "admin", "a guess", headers=guesser)
        assert refused.status_code == 429
        owner = {"X-Forwarded-For": "192.0.2.2"}
        assert log_in(dashboard, "admin", headers=owner).status_code == 204


@pytest.mark.parametrize("url", ["http://map.example", "map.example", "https://map.example/path"])
def test_a_public_url_is_an_https_origin(url):
    with pytest.raises(RadiofixError, match="https://NAME"):
        Access(urls=(url,)).check("127.0.0.1")


def test_it_will_not_leave_loopback_without_https():
    with pytest.raises(RadiofixError, match="--public-url"):
        Access().check("0.0.0.0")  # noqa: S104


def test_the_commands_make_a_user_who_can_log_in(mosquitto, redis, start_radiofix):
    password = run_user("add", "lobby", "--store", redis.url).strip()
    dashboard = start_radiofix(
        "dashboard", "--broker", mosquitto.url, "--store", redis.url, "--http-port", 0
    )
    url = dashboard.wait_for(r"http://\S+")[0]
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        login = client.post("/api/session", json={"user": "lobby", "password": password})
        assert login.status_code == 204
        assert client.get("/api/sites/default/devices").json() == []
        assert client.get("/api/sites/other/devices").status_code == 404
    assert dashboard.stop() == 0
    assert run_user("list", "--store", redis.url) == "viewer  lobby\n"
    run_user("remove", "lobby", "--store", redis.url)
    with open_store(redis.url) as store:
        assert Users(store).all() == {}


def test_a_mistyped_store_is_not_said_to_have_no_users(store_url):
    with pytest.raises(RadiofixError, match="there is no store"):
        run_user("list", "--store", store_url)
