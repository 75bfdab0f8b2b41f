"""The audit log, from the API and the command line."""

import csv
import getpass
import io
import time
from itertools import pairwise

import pytest
from typer.testing import CliRunner

from radiofix.main import application
from radiofix_schemas.errors import RadiofixError
from radiofix_site import audit
from radiofix_site.audit import Actor
from radiofix_store import open_store
from radiofix_store.tables import audit as table
from tests.support import hospital
from tests.support.ward import bearer

IRK = "irk:" + "0123456789abcdef" * 2
SOMEONE = Actor("bo", "command", "here")


def run(store_url, line):
    arguments = [*line.split(), "--store", store_url]
    return CliRunner().invoke(application(arguments), arguments, catch_exceptions=False).stdout


def entries(store_url, *columns, options=""):
    rows = csv.DictReader(io.StringIO(run(store_url, f"audit {options}")))
    return [tuple(row[name] for name in columns) for row in rows if row["what"] != "audit"]


def stored(store):
    return b"".join(value for name in table.TABLES for _, value in store.kv.items(name)).decode()


@pytest.fixture(params=["sqlite", "redis"])
def either_url(request, store_url):
    return store_url if request.param == "sqlite" else request.getfixturevalue("redis").url


def test_it_says_who_did_what_and_holds_no_secret(secured, store_url):
    api, session = secured.api, f"{secured.url}/api/session"
    api.post(session, json={"user": "typed in the wrong field", "password": "admin"})
    api.post(session, json={"user": "admin", "password": "a guess"})
    api.post(session, json={"user": "admin", "password": "admin's password"})
    api.post("tags", json={"name": "=keys", "id": IRK}).raise_for_status()
    hook = api.post("webhooks", json={"name": "pager", "url": "http://127.0.0.1:9/?key=hush"})
    token = api.post("sources/tokens", json={"name": "app", "role": "viewer"}).json()["token"]
    api.delete("sources/tokens", params={"name": token})
    api.patch("settings", json={"history-days": "30", "tracker": None}).raise_for_status()
    assert "only with `radiofix settings`" in api.patch("settings", json={"audit-days": "1"}).text
    script = {"Authorization": f"Bearer {token}"}
    for second in range(1, 21):
        api.get("devices", headers=script)
        api.get("history/playback", params={"since": second, "until": 60 + second}, headers=script)
    api.get("history/stays.csv?device==keys", headers=script).raise_for_status()
    api.delete("device?name==keys", headers=script)
    api.get("devices", headers={"Authorization": "Bearer a wrong token"})
    assert api.get("audit?limit=1").json()[0]["via"] == "token"
    api.delete(session)
    run(store_url, f"device add badge {IRK.replace('0', '1')}")
    run(store_url, "device list")
    run(store_url, "history badge --stays --since 2026-01-01T00:00Z")
    with pytest.raises(RadiofixError):
        run(store_url, "settings history postgresql://me:hush@127.0.0.1:nowhere/history")
    audit.record(secured.store, Actor("=1+1", "provider", ""), "change", "x", {"value": "a://hush"})

    me, period = (
        getpass.getuser(),
        "since: 1970-01-01T00:00:01+00:00; until: 1970-01-01T00:01:20+00:00",
    )
    found = entries(store_url, "who", "via", "action", "what", "detail", "outcome", "count")
    playbacks = [row for row in found if row[2] == "playback"]
    assert sum(int(row[-1]) for row in playbacks) == 20
    assert len(playbacks) == 2 or playbacks[0][4] == period  # two, if a quarter of an hour ended
    assert [row[:-1] for row in found if row not in playbacks] == [
        ("", "password", "sign-in", "session", "", "failed"),
        ("admin", "password", "sign-in", "session", "", "failed"),
        ("admin", "password", "sign-in", "session", "", "done"),
        ("admin", "password", "change", "POST tags", "name: =keys", "done"),
        ("admin", "password", "change", "POST webhooks", "name: pager", "done"),
        ("admin", "password", "change", "POST sources/tokens", "name: app; role: viewer", "done"),
        ("admin", "password", "change", "DELETE sources/tokens", "", "failed"),
        (
            "admin",
            "password",
            "change",
            "PATCH settings",
            "history-days: 30; tracker: default",
            "done",
        ),
        ("admin", "password", "change", "PATCH settings", "", "failed"),
        ("app", "token", "export", "GET history/stays.csv", "device: =keys", "done"),
        ("app", "token", "erase", "DELETE device", "", "refused"),
        ("", "token", "sign-in", "token", "", "failed"),
        ("admin", "password", "sign-out", "session", "", "done"),
        (me, "command", "change", "device add", "name: badge", "done"),
        (
            me,
            "command",
            "export",
            "history",
            "stays: yes; device: badge; since: 2026-01-01T00:00:00+00:00",
            "done",
        ),
        (me, "command", "change", "settings", "", "failed"),
        ("'=1+1", "provider", "change", "x", "value: (withheld)", "done"),
    ]
    for secret in ("wrong", "guess", "hush", "abcdef", token, hook.json()["secret"]):
        assert secret not in stored(secured.store)


def test_forgetting_takes_out_every_name_even_from_a_restored_backup(
    either_url, embedded, tmp_path
):
    names = ["ann", *(f"name{n}" for n in range(7)), "zoe"]
    run(either_url, "device set ann --new --group staff")
    run(either_url, "device set zoe-2 --new --group staff")
    for old, new in pairwise(names):
        run(either_url, f"device rename {old} {new}")
        run(either_url, f"history {new} -o {tmp_path}/{new.title()}_tracks.csv")
    run(either_url, "device set name6 --new --group others")
    run(either_url, f"backup {tmp_path}/site.backup")
    run(either_url, "settings audit-days 400")
    run(either_url, f"forget zoe --broker {embedded.url}")

    def check(url):
        details = " ".join(detail for (detail,) in entries(url, "detail")).lower()
        assert [name for name in names if name in details] == ["name6", "zoe"]
        assert (details.count("name6"), details.count("zoe"), "zoe-2" in details) == (1, 1, True)

    check(either_url)
    before = entries(either_url, "action", "what", "detail")
    assert before[-1] == ("erase", "forget", "")
    run(either_url, f"restore {tmp_path}/site.backup --replace")
    check(either_url)
    assert entries(either_url, "action", "what", "detail")[:-1] == before

    elsewhere = f"sqlite:///{tmp_path}/other.db"
    run(elsewhere, "settings history-days 9")  # its entry does not make the site one in use
    run(elsewhere, f"restore {tmp_path}/site.backup")
    assert entries(elsewhere, "what").count(("device rename",)) == len(names) - 1


def test_the_api_forgets_a_device_that_only_the_log_still_names(served):
    audit.record(served.store, SOMEONE, "export", "history", {"device": "ann"})
    assert served.api.delete("device?name=ann").status_code == 204
    assert [row.detail for row in audit.rows(served.store)] == ["device: (forgotten)", ""]
    assert served.api.delete("device?name=bob").status_code == 404
    assert "ann" not in stored(served.store)
    editor = bearer(served.store, "script", "editor")
    assert "erase,DELETE device" in served.api.get("audit.csv", headers=editor).text


def test_a_flood_pushes_out_only_its_own_sort(either_url, monkeypatch):
    monkeypatch.setitem(table.MOST_ENTRIES, table.STRANGERS, 10)
    with open_store(either_url) as store:
        audit.record(store, SOMEONE, "export", "history")
        audit.record(store, SOMEONE, "sign-in", "session")
        for number in range(40):
            stranger = Actor("", "password", f"192.0.2.{number}")
            audit.record(store, stranger, "sign-in", "session", {}, "failed")
        outcomes = [row.outcome for row in audit.rows(store)]
        assert outcomes[:2] == ["done", "done"]
        assert 9 <= outcomes.count("failed") <= 10


def test_it_expires_by_its_own_setting_which_a_restore_does_not_shorten(store_url, tmp_path):
    now = time.time()
    with open_store(store_url) as store:
        store.site.put(hospital.site())
        run(store_url, "settings audit-days 2")
        run(store_url, f"backup {tmp_path}/site.backup")
        run(store_url, "settings audit-days 30")
        run(store_url, "settings history-days 0")
        for days in (40, 20):
            t = now - days * table.DAY
            old = table.Entry(
                t=t, last=t, action="export", what=f"{days} days", **SOMEONE._asdict()
            )
            store.audit.add(old)
        run(store_url, f"restore {tmp_path}/site.backup --replace")
        assert entries(store_url, "what")[0] == ("20 days",)
        assert ("20 days",) not in entries(store_url, "what", options="--since 1d")
        run(store_url, "settings audit-days 10")
        assert " days" not in stored(store)
        store.audit.expire(now + 10_000 * table.DAY)  # a wrong clock
        assert "restore" in stored(store)


def test_a_command_that_stores_nothing_begins_no_site(store_url):
    with pytest.raises(RadiofixError):
        run(store_url, "token add app --role editor --group pumps --site typo")
    run(store_url, "history --site typo")
    with open_store(store_url) as store:
        assert store.database.sites() == []
