"""What commands enter in the audit log."""

import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from radiofix.auditing import worker_entries
from radiofix.main import application
from radiofix_site import audit
from radiofix_store import open_store
from radiofix_store.tables.audit import TABLES
from tests.support import hospital
from tests.support.waiting import wait_until


def run(line):
    arguments = [*shlex.split(line), "--data-dir", "."]
    return CliRunner().invoke(application(arguments), arguments, catch_exceptions=False)


def entries(store):
    return [(row.what, row.detail) for row in audit.rows(store)]


def stored(store):
    return b"".join(value for name in TABLES for _, value in store.kv.items(name)).decode()


@pytest.fixture(autouse=True)
def url(tmp_path, monkeypatch):
    """That of the store in the commands' data folder."""
    monkeypatch.chdir(tmp_path)
    return f"sqlite:///{tmp_path}/store.db"


def test_a_worker_enters_the_settings_that_it_changes(url, tmp_path, mosquitto, start_radiofix):
    history = f"sqlite:///{tmp_path}/hush.db"
    with open_store(url) as first, open_store(url, "east") as east:
        east.site_settings.change({"max-devices": 9})
        sites = "--site", "default", "--site", "east"
        options = "--max-devices", 9, "--no-home-assistant", "--history", history
        start_radiofix("worker", "--broker", mosquitto.url, "--store", url, *sites, *options)
        both = "home-assistant: off; history: (withheld)"
        assert wait_until(lambda: entries(east)) == [("worker", both)]
        worker_entries(url, ["default"], {"max-devices": 9, "history": history})()  # a restart
        assert entries(first) == [("worker", f"{both}; max-devices: 9")]


def test_logins_are_entered_where_their_site_is_and_begin_none(url, tmp_path):
    run("login add early")
    assert not (tmp_path / "store.db").exists()
    with open_store(url) as store:
        store.site.put(hospital.site())
        run("login add cart-7 cart-8")
        run("login add worker --role worker --site typo --site default")
        run("login revoke cart-8")
        assert entries(store) == [
            ("login add", "names: cart-7, cart-8; role: device"),
            ("login add", "names: worker; role: worker"),
            ("login revoke", "names: cart-8"),
        ]
        assert store.database.sites() == ["default"]


def test_a_login_is_revoked_though_the_store_cannot_be_opened(redis, monkeypatch, caplog):
    monkeypatch.setenv("RADIOFIX_STORE", redis.url)
    with open_store(redis.url) as store:
        store.site.put(hospital.site())
        run("login add cart-7")
        assert entries(store) == [("login add", "names: cart-7; role: device")]
    monkeypatch.setenv("RADIOFIX_STORE", "sqlite:///damaged.db")
    Path("damaged.db").write_text("not a database, and longer than its header would be" * 9)
    assert run("login revoke cart-7").exit_code == 0
    assert "the audit log lacks this login revoke" in caplog.text
    assert "cart-7" not in run("login list").stdout


def test_entries_hold_no_address_or_field_and_lose_a_forgotten_name(url, tmp_path, embedded):
    key = "irk:" + "0123456789abcdef" * 2
    (tmp_path / "Zelda.csv").write_text(f"name,id,owner\nzelda,{key},Ward sister\n")
    with open_store(url) as store:
        store.site.put(hospital.site())
        room = hospital.site().floors[0].rooms[0].name
        run("device import Zelda.csv")
        run("device set zelda --field badge=B-4711")
        run("login add zelda")
        run("contacts zelda --minutes 5 -o zelda-contacts.csv")
        run(f"history zelda --zone '{room}'")
        before = entries(store)
        assert [what for what, detail in before if "zelda" in detail.lower()] == [
            *("device import", "device set", "login add", "contacts", "history")
        ]
        assert ("device set", "name: zelda; fields: (withheld)") in before
        assert not [text for text in ("abcdef", "sister", "4711") if text in stored(store)]
        run(f"forget zelda --broker {embedded.url}")
        assert "zelda" not in stored(store).lower()
        assert len(entries(store)) == len(before) + 1
        assert store.device_facts.fields() == {}


def test_a_long_list_says_what_it_omits_and_a_login_alone_can_be_forgotten(url, embedded):
    with open_store(url) as store:
        store.site.put(hospital.site())
        run("login add " + " ".join(f"cart-{number}" for number in range(23)))
        assert run(f"forget cart-0 --broker {embedded.url}").exit_code == 0
        detail = entries(store)[0][1]
        assert detail.startswith("names: (forgotten), cart-1, ")
        assert detail.endswith("cart-19, (3 more); role: device")
