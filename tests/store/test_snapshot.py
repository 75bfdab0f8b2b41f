"""A store's folder that is archived file by file while it is written to."""

import json
import os
import shutil
import sqlite3
import time
import zipfile
from itertools import count
from pathlib import Path

import pytest

from radiofix.hosting import hot_backup
from radiofix_broker.background import repeating
from radiofix_site.devices.forget import forget
from radiofix_store import StoreError, open_store
from radiofix_store.backends.sqlite import snapshot
from tests.formats import specimens
from tests.support.stored import NOON, move
from tests.support.supervisor import Supervisor
from tests.support.waiting import wait_until


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def store(folder):
    with opened(folder) as own:
        move(own, "keys", NOON)
        own.history.drain()
        yield own


@pytest.fixture(scope="module")
def supervisor():
    """It runs no add-on, so it only archives."""
    with Supervisor() as own:
        yield own


@pytest.fixture
def restored(supervisor, folder, tmp_path):
    """Archives the folder, and gives the one that it is restored to."""

    def back_up_and_restore(*meanwhile):
        supervisor.restore(supervisor.back_up(folder, *meanwhile), tmp_path / "restored")
        return tmp_path / "restored"

    return back_up_and_restore


def opened(folder):
    return open_store(f"sqlite:///{folder}/store.db")


def moves(folder):
    """The seconds at which history has an event of the keys. Their state must be of the last."""
    with opened(folder) as store:
        seconds = [round(event.t - NOON) for event in store.history.events("keys")]
        assert store.tracks.get("keys").ordering.last_received_at == NOON + seconds[-1]
        return seconds


def mover(store, first=1):
    seconds = count(first)

    def move_and_drain():
        move(store, "keys", NOON + next(seconds))
        store.history.drain()

    return move_and_drain


def leftovers(folder):
    return [path.name for path in folder.glob("*snapshot*") if path.suffix != ".lock"]


def test_files_of_different_moments_give_way_to_the_snapshot(store, folder, restored):
    mover(store)()
    move(store, "keys", NOON + 2)  # which is still in the log
    (folder / "options.json").write_text("{}")
    hot_backup.begin(folder / "store.db")
    copy = restored(mover(store, first=3))
    assert moves(copy) == [0, 1, 2]
    assert (copy / "options.json").read_text() == "{}"
    assert not leftovers(copy)
    assert (copy / "store.db").stat().st_mode & 0o077 == 0


def test_with_no_snapshot_such_an_archive_lacks_some_history(store, restored):
    with opened(restored(mover(store))) as copy:
        last = max(event.t for event in copy.history.events())
        assert last < copy.tracks.get("keys").ordering.last_received_at


def test_a_snapshot_is_of_one_moment_though_writers_go_on(store, folder, restored):
    with repeating(mover(store), 0):
        wait_until(lambda: len(list(store.history.events())) > 3)
        for _ in range(5):
            hot_backup.begin(folder / "store.db")
            alone = folder.with_name("alone")
            shutil.rmtree(alone, ignore_errors=True)
            alone.mkdir()
            shutil.copy(folder / "store.db-snapshot.zip", alone)
            seconds = moves(alone)
            assert seconds == list(range(len(seconds)))


def test_a_snapshot_that_was_left_replaces_nothing(store, folder, restored):
    hot_backup.begin(folder / "store.db")
    mover(store)()
    assert moves(folder) == [0, 1]
    with hot_backup.tidying(folder / "store.db"):
        assert not leftovers(folder)
        hot_backup.begin(folder / "store.db")
        move(store, "keys", NOON + 2)
    assert moves(restored()) == [0, 1, 2]  # of the stopped add-on, with its WALs as after a crash


def test_a_snapshot_that_was_left_expires(store, folder, monkeypatch):
    file = folder / "store.db"
    monkeypatch.setattr(hot_backup, "CHECK_SECONDS", 0.01)
    with hot_backup.tidying(file):
        hot_backup.begin(file)
        hot_backup.end(file, hot_backup.LONGEST_SECONDS)
        assert leftovers(folder)
        long_ago = time.time() - hot_backup.LONGEST_SECONDS - 1
        os.utime(folder / "store.db-snapshot.zip", (long_ago, long_ago))
        wait_until(lambda: not leftovers(folder))


def holds(folder, text):
    return any(text in path.read_bytes() for path in folder.rglob("*snapshot*") if path.is_file())


def test_a_forgotten_device_leaves_the_snapshot_which_stays_whole(store, folder, restored):
    move(store, "secret-tag", NOON)
    store.history.drain()
    hot_backup.begin(folder / "store.db")
    assert holds(folder, b"secret-tag")
    forget(store, "secret-tag")
    assert not holds(folder, b"secret-tag")
    assert moves(restored(mover(store))) == [0]


def test_a_full_disk_leaves_no_snapshot_and_stops_no_forgetting(store, folder, monkeypatch):
    move(store, "secret-tag", NOON)
    hot_backup.begin(folder / "store.db")
    full = shutil.disk_usage(folder)._replace(free=1 << 20)
    monkeypatch.setattr(snapshot.shutil, "disk_usage", lambda _: full)
    forget(store, "secret-tag")
    assert not leftovers(folder)
    with pytest.raises(StoreError, match="MB of free disk"):
        hot_backup.begin(folder / "store.db")
    assert not leftovers(folder)


def test_a_store_that_stays_locked_fails_the_backup_and_keeps_no_lock(store, folder, monkeypatch):
    monkeypatch.setattr(snapshot, "LOCK_SECONDS", 0.01)
    writer = sqlite3.connect(folder / "store.db", isolation_level=None)
    writer.execute("BEGIN IMMEDIATE")
    with pytest.raises(StoreError, match="locked"):
        hot_backup.begin(folder / "store.db")
    writer.close()
    mover(store)()
    assert (moves(folder), leftovers(folder)) == ([0, 1], [])


def test_a_restore_that_is_cut_short_starts_again(store, folder, restored, monkeypatch):
    hot_backup.begin(folder / "store.db")
    copy, real = restored(mover(store)), zipfile.ZipFile.open

    def fail_on_the_store(archive, name, *arguments):
        if name == "store.db" and not (copy / name).exists():
            raise OSError(28, "No space left on device")
        return real(archive, name, *arguments)

    with monkeypatch.context() as patched:
        patched.setattr(zipfile.ZipFile, "open", fail_on_the_store)
        with pytest.raises(StoreError, match="No space left"):
            opened(copy)
    assert moves(copy) == [0]


def test_a_backup_straight_after_a_restore_is_of_what_was_restored(store, folder, restored):
    hot_backup.begin(folder / "store.db")
    copy = restored(mover(store))
    hot_backup.begin(copy / "store.db")
    hot_backup.end(copy / "store.db")
    assert moves(copy) == [0]


def test_a_damaged_snapshot_is_refused_and_nothing_is_deleted(store, folder, restored):
    hot_backup.begin(folder / "store.db")
    copy = restored()
    packed = bytearray((copy / "store.db-snapshot.zip").read_bytes())
    packed[len(packed) // 2] ^= 1
    (copy / "store.db-snapshot.zip").write_bytes(packed)
    before = {path: path.read_bytes() for path in copy.iterdir()}
    with pytest.raises(StoreError, match="is damaged; restore another backup"):
        opened(copy)
    assert before == {path: path.read_bytes() for path in before}


def test_a_cold_backup_of_a_release_restores(folder, restored):
    release = Path(specimens.__file__).with_name("released") / "52bc400"
    folder.mkdir()
    for file in release.glob("store*.db"):
        shutil.copy(file, folder)
    then = json.loads((release / "expected.json").read_text())["sqlite"]["contents"]
    with hot_backup.tidying((copy := restored()) / "store.db"), opened(copy) as store:
        found = specimens.contents(store)
    assert sorted(found.pop("points")) == sorted(then.pop("points"))
    assert found == then
