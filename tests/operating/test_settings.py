"""Settings belong to the site, and a data folder to one `up`."""

import time

import pytest

from radiofix_store import open_store
from radiofix_store.history.records import DAY
from tests.support.fixtures import Stack
from tests.support.live import Client, RunningWorker, office_model
from tests.support.postgres import PASSWORD
from tests.support.processes import run_radiofix
from tests.support.stored import move
from tests.support.waiting import wait_until

FREE_PORTS = "--mqtt-port", 0, "--http-port", 0


@pytest.fixture
def settings(tmp_path):
    def run(*words, status=0):
        return run_radiofix(
            "settings", *words, "--data-dir", tmp_path, status=status
        ).output.strip()

    return run


def test_they_are_shown_set_and_unset(settings, postgres):
    assert settings("history-days", 90) == settings("history-days") == "90"
    assert settings("away-seconds", 600, "--for", "keys").startswith("600\nNote: no device")
    assert settings("faint-dbm", -95) == "-95"
    settings("history", postgres.new_database())
    listed = settings()
    rows = [" ".join(line.split()) for line in listed.splitlines()]
    assert rows[0].startswith("history-days 90 set")
    assert rows[-1] == "away-seconds --for keys 600 set"
    assert ("postgresql://127.0.0.1" in listed, PASSWORD in listed) == (True, False)
    assert settings("away-seconds", "default", "--for", "keys") == "default"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["history-day", 3], 'did you mean "history-days"?'),
        (["history-days", "a week"], "history-days: must be a number"),
        (["history-days", "nan"], "finite"),
        (["tracker", "best"], "bayes"),
        (["history", "mysql://me:hunter2@host/db"], "postgresql://"),
        (["history-days", 3, "--for", "keys"], "only away-seconds"),
    ],
)
def test_a_wrong_one_is_refused_with_its_cause(settings, words, cause):
    said = settings(*words, status=1)
    assert (cause in said, "hunter2" in said) == (True, False)


def test_an_option_is_remembered_and_a_second_up_is_refused(tmp_path, start_radiofix, settings):
    def up(*options):
        return start_radiofix("up", "--data-dir", tmp_path, *FREE_PORTS, *options)

    with up("--history-days", 90) as first:
        first.wait_for("Dashboard")
        second = up()
        assert second.wait() == 1
        assert "another `radiofix up` is using" in second.stderr
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        for days in (100, 60, 1):
            move(store, "cart", time.time() - days * DAY)
        up().wait_for("Dashboard")
        wait_until(lambda: len(list(store.history.points())) == 2, "the oldest point to expire")
    assert settings("history-days") == "90"


def test_every_worker_follows_them_and_puts_them_back_after_a_wipe(mosquitto, redis, caplog):
    stack = Stack(mosquitto.url, redis.url)
    with open_store(stack.store) as store, Client(stack.broker) as client:
        store.models.push(office_model())
        with RunningWorker(stack, history_days=90), RunningWorker(stack):
            store.site_settings.change({"away-seconds": 1})
            client.ask("cart")
            wait_until(lambda: "no scan for" in client.wait("event", 1)[-1]["reason"])
            assert client.wait("event", 5)[-1]["type"] == "away"
            before = store.site_settings.stored()
            redis.client().flushall()
            wait_until(lambda: store.site_settings.stored() == before)
    assert "the store has been wiped" in caplog.text


def test_a_command_can_name_the_history_database_but_not_swap_it(tmp_path, postgres):
    url, where = postgres.new_database(), ("--data-dir", tmp_path / "new")
    with open_store(f"sqlite:///{tmp_path}/old.db") as store:
        store.site_settings.change({"history": url})
        move(store, "cart", time.time())
        store.history.drain()
    run_radiofix("settings", "max-age", 2, *where)
    run_radiofix(
        "history", "--history", f"sqlite:///{tmp_path}/empty.db", *where
    )  # changes nothing
    assert "cart" in run_radiofix("history", "--history", url, *where).stdout
    assert "cart" in run_radiofix("history", "--stays", *where).stdout
    other = postgres.new_database()
    assert (
        "is in postgresql:" in run_radiofix("history", "--history", other, *where, status=1).stderr
    )
    run_radiofix("backup", tmp_path / "backup", *where, env={"RADIOFIX_HISTORY": url})
