"""A site that is given a history database, or loses it for a while."""

import sqlite3
from contextlib import closing

import psycopg
import pytest

from radiofix_site.devices.forget import forget
from radiofix_store import HistoryError, open_store
from radiofix_store.history import history, sql_engines
from radiofix_store.history.records import DAY, Records, Span, hour_of
from radiofix_worker.services.history import HistoryWriter
from tests.support.fixtures import Stack
from tests.support.health import stored_findings
from tests.support.live import Client, RunningWorker
from tests.support.postgres import PASSWORD, Postgres, pgbouncer
from tests.support.stored import NOON, move, record, walk
from tests.support.timeline import Timeline
from tests.support.waiting import wait_until

LAB = (None, "Lab")


def everything(store):
    parts = store.history.points, store.history.stays, store.history.events, store.history.totals
    return [list(part()) for part in parts]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_the_stores_own_history_moves_into_it(store, kind, request, tmp_path):
    for hours in range(3):
        move(store, "cart", NOON + 3_600 * hours)
    store.history.drain()
    before, url = everything(store), f"sqlite:///{tmp_path}/history.db"
    if kind == "postgres":
        url = request.getfixturevalue("postgres").new_database()
    store.site_settings.change({"history": url})
    assert everything(store) == before
    assert store.history.archive_at(None).size() > 0 == store.history.archive().size()
    store.history.drain()
    assert everything(store) == before
    assert store.history.archive_at(None).size() == 0 < store.history.archive().size()


def test_naming_the_stores_own_file_loses_nothing(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        move(store, "cart", NOON)
        store.history.drain()
        before = everything(store)
        store.site_settings.change({"history": f"sqlite:///{tmp_path}/./store-history.db"})
        store.history.drain()
        assert everything(store) == before


def test_while_it_is_down_positions_flow_and_nothing_is_lost(mosquitto, redis, monkeypatch, caplog):
    monkeypatch.setattr(history, "LONGEST_LOG", 10)
    stack, rooms = Stack(mosquitto.url, redis.url), [f"room {n}" for n in range(30)]
    with (
        Postgres() as postgres,
        open_store(stack.store) as store,
        Client(stack.broker) as client,
        RunningWorker(stack, history=postgres.url) as worker,
    ):
        for n, room in enumerate(rooms):
            if n == 5:
                store.history.drain()
                postgres.kill()
            client.send("fix", "cart", {"t": n, "room": room})
            client.wait("location", n + 1)
        worker.skip(6)
        wait_until(lambda: store.log.lag("history") <= 10, "the store's archive to take over")
        (concern,) = stored_findings(store)
        assert concern.severity == "fault"
        with pytest.raises(HistoryError, match="Run this again"):
            forget(store, "nobody")
        postgres.start()
        assert [stay.zone for stay in store.history.stays()] == rooms
        assert not stored_findings(store)
    assert PASSWORD not in caplog.text + str(concern)


def test_a_start_with_the_clock_far_ahead_deletes_nothing_at_once(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        move(store, "cart", NOON)
        store.history.drain()
        store.history.trim(NOON + 60)
        timeline = Timeline(store)
        timeline.wall_step = 1e8
        writer = HistoryWriter(timeline.pipeline)
        while writer.run():
            pass
        assert store.history.archive().notes().expired_at > NOON + 60
        assert all(everything(store))


def test_sites_that_fill_a_redis_between_them_each_give_way(redis):
    with open_store(redis.url, "one") as one, open_store(redis.url, "two") as two:
        for store in (one, two):
            for device in range(30):
                record(store, walk(f"cart-{device}", NOON + device, 3_600))
            store.history.drain()
        client = redis.client()
        client.config_set("maxmemory", 1)  # by mistake, which costs nothing
        size = one.history.trim(NOON)
        assert not one.history.archive().notes().thinned_until
        client.config_set("maxmemory", client.info("memory")["used_memory"])
        assert one.history.trim(NOON) < size
        assert len(list(one.history.stays())) == 30 * 12


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_stays_and_totals_can_be_read_with_sql(kind, request, tmp_path):
    path, hour = tmp_path / "history.db", hour_of(NOON)
    url = request.getfixturevalue("postgres").new_database() if kind == "postgres" else None
    spans = [Span("a", NOON, NOON + 4_000, [LAB]), Span("b", NOON, NOON + 60, [LAB], [LAB])]
    with (
        open_store(f"sqlite:///{tmp_path}/store.db") as store,
        closing(psycopg.connect(url, autocommit=True) if url else sqlite3.connect(path)) as sql,
    ):
        # Its hours begin at half past, and those of totals do not.
        store.site_settings.change(
            {"history": url or f"sqlite:///{path}", "time-zone": "Asia/Kolkata"}
        )
        record(store, Records(spans=spans))
        store.history.drain()
        store.history.trim(NOON + DAY)
        stays = "SELECT device, floor, zone, since, until, resumed FROM radiofix_stays ORDER BY 1"
        assert sql.execute(stays).fetchall() == [
            ("a", "", "Lab", NOON, NOON + 4_000, False),
            ("b", "", "Lab", NOON, NOON + 60, True),
        ]
        totals = "SELECT * FROM radiofix_totals ORDER BY hour"
        assert sql.execute(totals).fetchall() == [
            ("default", hour, "", "Lab", 3_600, 3_660, 2, 1),
            ("default", hour + 1, "", "Lab", 400, 400, 1, 0),
        ]
        forget(store, "a")
        store.history.trim(NOON + DAY)
        assert sql.execute(totals).fetchall() == [("default", hour, "", "Lab", 60, 60, 1, 0)]


def test_it_works_through_pgbouncer_in_transaction_mode(postgres, tmp_path):
    with (
        pgbouncer(postgres, postgres.new_database()) as url,
        open_store(f"sqlite:///{tmp_path}/store.db") as store,
    ):
        store.site_settings.change({"history": url})
        for n in range(12):  # psycopg would prepare a statement at its sixth use
            move(store, "cart", NOON + n)
            store.history.drain()
        store.history.trim(NOON + DAY)
        assert [len(part) for part in everything(store)] == [12, 12, 12, 1]
        forget(store, "cart")
        assert not any(everything(store))


def test_a_read_behind_a_lock_times_out(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(sql_engines, "READ_LOCK_SECONDS", 0.05)
    url = postgres.new_database()
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        store.site_settings.change({"history": url})
        move(store, "cart", NOON)
        store.history.drain()
        with psycopg.connect(url) as other:
            other.execute("LOCK TABLE radiofix_stays")
            with pytest.raises(HistoryError, match="lock timeout"):
                everything(store)
        assert all(everything(store))
