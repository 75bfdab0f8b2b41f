"""SQLite's live file: what stays out of the store's own, and what happens when it is lost."""

import multiprocessing
import shutil
import sqlite3
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import pytest

from radiofix_site.devices.forget import forget
from radiofix_store import DeviceState, open_store
from radiofix_store.backends.base import HISTORY, STAMP_BYTES, Write
from radiofix_store.backends.sqlite.tables import SAVE_SECONDS
from radiofix_store.formats import pack_device_state, unpack_device_state
from radiofix_store.tables.health import Delivery, LastSeen
from radiofix_store.tables.lease import Lease
from radiofix_store.tables.relearning import Sampled
from radiofix_store.tables.service_time import Beat
from radiofix_worker.clock import Clocks, SiteClock
from tests.support.stored import NOON, Blob, move


def opened(folder):
    return open_store(f"sqlite:///{folder}/store.db")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def store(folder):
    """It has a model, and a cart whose one event is unsent."""
    with opened(folder) as store:
        store.models.push(Blob("a"))
        move(store, "cart", NOON, outbox=[b"event"])
        store.tracks.table.claim(NOON, 10)
        yield store


def step(store, device="cart", deadline=NOON + 10, **more):
    """Add one to a device's `rev`, unless another writer is first."""
    (stored,) = store.tracks.table.read([device])
    state = DeviceState(rev=unpack_device_state(stored).rev + 1, track=device.encode() * 1_000)
    write = Write(device, stored[:STAMP_BYTES], pack_device_state(state), deadline, **more)
    return store.tracks.table.commit([write], NOON)[0]


def beat(store, time):
    assert store.service_time.replace(store.service_time.get(), Beat(time, time, 0.0))


def stored_bytes(folder):
    return [(folder / name).read_bytes() for name in ("store.db", "store.db-wal")]


def in_another_process(function, *arguments):
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(function, *arguments))


def killed(folder):
    """A copy of the files as kill -9 would leave them."""
    return shutil.copytree(folder, folder.with_name("copy"))


def test_a_device_at_rest_leaves_the_store_untouched_and_an_event_does_not(store, folder):
    table, sample = store.tracks.table, store.relearning["heard"].recent
    table.sent([("cart", b"event")])
    before, lease = stored_bytes(folder), Lease(store.kv, "history", 5.0)
    for now in range(int(NOON), int(NOON) + 100, 5):
        assert step(store, deadline=now)
        assert table.claim(now, 10).devices == ["cart"]
        assert lease.hold(now)
        beat(store, now)
        store.health.note_receivers({"hall": now}, {"hall": Delivery(now)})
        store.health.note_parts({("receiver", "hall"): LastSeen(now, online=True)})
        sample.add([Sampled("cart", str(now), {"hall": -60.0})], sample.salt())
    assert stored_bytes(folder) == before
    assert step(store, outbox=[b"left"])
    assert stored_bytes(folder) != before


def _seen(folder):
    with opened(folder) as store:
        held = not Lease(store.kv, "history", 5.0).hold(NOON)
        return dict(store.tracks.all())["cart"].rev, store.service_time.get().time, held


def test_another_process_sees_what_is_live(store, folder):
    step(store)
    beat(store, NOON + 1)
    Lease(store.kv, "history", 5.0).hold(NOON)
    assert in_another_process(_seen, [folder]) == [(1, NOON + 1, True)]


def _race(folder):
    with opened(folder) as store:
        for number in range(300):
            while not step(store, entry=b"" if number % 10 else b"entry"):
                pass
            if number % 70 == 0:
                store.tracks.table.claim(NOON + number * SAVE_SECONDS, 10)


def test_processes_that_race_lose_no_update_and_double_no_entry(store, folder):
    in_another_process(_race, [folder] * 2)
    assert (store.tracks.get("cart").rev, store.log.lag(HISTORY)) == (600, 1 + 60)


def test_a_killed_or_copied_store_has_all_that_was_live(store, folder):
    step(store, deadline=NOON + 50)
    store.health.note_receivers({"hall": NOON})
    with opened(killed(folder)) as copy:
        assert (copy.tracks.get("cart").rev, copy.health.receivers()) == (1, {"hall": NOON})
        assert [copy.tracks.table.claim(NOON + t, 10).devices for t in (49, 50)] == [[], ["cart"]]


def _tear(file):
    """As when a power cut spares only some of a value's pages."""
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE live_tracks SET record = substr(record, 1, 2000)")


def _cut(file):
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    file.write_bytes(file.read_bytes()[:3_000])


def _garble(file):
    for path in file.parent.glob(f"{file.name}*"):
        path.write_bytes(bytes(range(256)) * 40)


DAMAGE = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "cut short": _cut,
    "garbled": _garble,
    "torn": _tear,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_live_file_costs_only_what_followed_the_last_event(store, folder, damage):
    step(store)
    beat(store, NOON + 60)
    step(store, outbox=[b"left"], entry=b"left")
    step(store)
    DAMAGE[damage]((copy := killed(folder)) / "store.db-live")
    with opened(copy) as after:
        assert (after.models.active(), after.tracks.get("cart").rev) == ("a", 2)
        assert after.log.lag(HISTORY) == 2
        unsent = after.tracks.table.claim(NOON + 9, 10).messages
        assert sorted(unsent) == [("cart", b"event"), ("cart", b"left")]
        without_a_battery = Clocks(wall=lambda: NOON - 3_600, monotonic=lambda: 0.0)
        assert SiteClock(after.service_time, without_a_battery).now() == NOON + 60
        assert step(after)
        assert all(path.stat().st_mode & 0o077 == 0 for path in copy.iterdir())


def test_a_live_file_that_is_older_than_the_store_turns_nothing_back(store, folder):
    step(store)
    beat(store, NOON + 1)
    old = {path.name: path.read_bytes() for path in folder.glob("store.db-live*")}
    beat(store, NOON + 30)
    step(store, outbox=[b"left"])
    copy = killed(folder)
    for name, content in old.items():
        (copy / name).write_bytes(content)
    with opened(copy) as after:
        assert (after.tracks.get("cart").rev, after.service_time.get().time) == (2, NOON + 30)


def test_all_go_on_together_when_the_live_file_is_deleted_under_them(store, folder):
    step(store)
    (folder / "store.db-live").unlink()
    with opened(folder) as other:
        assert step(other)
        assert step(store)
        assert other.tracks.get("cart").rev == store.tracks.get("cart").rev == 2


@pytest.mark.parametrize("when", ["now and then", "at closing"])
def test_what_is_live_reaches_the_store(store, folder, when):
    store.health.note_receivers({"hall": NOON, "attic": NOON})
    store.tracks.table.claim(NOON + SAVE_SECONDS, 10)
    step(store)
    store.health.note_receivers({"attic": None})
    assert store.health.receivers() == {"hall": NOON}
    if when == "at closing":
        store.close()
    else:
        store.tracks.table.claim(NOON + 2 * SAVE_SECONDS, 10)
    ((copy := killed(folder)) / "store.db-live").unlink()
    with opened(copy) as after:
        assert (after.tracks.get("cart").rev, after.health.receivers()) == (1, {"hall": NOON})


@pytest.mark.parametrize("by", ["an older copy", "another store"])
def test_a_replaced_store_is_not_overlaid(store, folder, tmp_path, by):
    if by == "an older copy":
        shutil.copytree(folder, tmp_path / "other")
    with opened(tmp_path / "other") as other:
        if by == "another store":
            move(other, "cart", NOON)
    step(store)
    store.tracks.table.claim(NOON + SAVE_SECONDS, 10)
    step(store)
    store.health.note_receivers({"hall": NOON})
    copy = killed(folder)
    (copy / "store.db-wal").unlink()
    shutil.copy(tmp_path / "other/store.db", copy)
    with opened(copy) as after:
        assert (after.tracks.get("cart").rev, after.health.receivers()) == (0, {})


def test_forgetting_leaves_no_trace_in_the_live_files(store, folder):
    move(store, "badge-77", NOON)
    sample = store.relearning["scan"].recent
    for _ in range(20):
        step(store, "badge-77")
        store.health.note_clashes({"badge-77": NOON})
        sample.add([Sampled("badge-77", "spot", {"badge-77-home": -50.0})], sample.salt())
    with opened(folder) as command:
        forget(command, "badge-77")
        assert not [path.name for path in folder.iterdir() if b"badge-77" in path.read_bytes()]


def test_a_batch_does_not_wait_for_a_writer_of_the_store(store, folder):
    with closing(sqlite3.connect(folder / "store.db")) as survey:
        survey.execute("BEGIN IMMEDIATE")
        beat(store, NOON)
        assert step(store, deadline=NOON)
        assert store.tracks.table.claim(NOON + 1, 10).devices == ["cart"]
