"""History of format 1 gets its stays, and keeps the retention that it was written under."""

import shutil
import sqlite3
import time
from contextlib import closing

import msgpack
import pytest

from radiofix_store import StoreError, open_store
from radiofix_store.backup.file import write_backup
from radiofix_store.backup.restore import restore_backup
from radiofix_store.history.records import DAY
from radiofix_store.history.stays import with_spans
from radiofix_store.migrations import history_1
from radiofix_store.migrations.old_tables import Chunk
from tests.formats.test_released import RELEASED
from tests.support.stored import NOON, move

RELEASE = next(path for path in RELEASED if path.name == "1bd8ec1")


def point(at, room):
    entry = msgpack.packb((1, at, at, 1.0, 2.0, "1", room, 3.0, 1.0, 2.0, "1", 3.0))
    return Chunk(int(at // 60), "cart", entry)


def event(at, kind, zone, reason="moved out"):
    message = f'{{"type": "{kind}", "floor": "1", "zone": "{zone}", "reason": "{reason}"}}'
    return Chunk(int(at // 60), "cart", msgpack.packb((1, at, message.encode())))


def test_stays_come_from_points_and_events(monkeypatch):
    monkeypatch.setattr(history_1, "_BATCH_POINTS", 7)
    seconds = [*range(0, 200, 10), *range(300, 350, 10)]
    points = [point(NOON + n, "Lab" if n < 100 else "Hall") for n in seconds]
    events = [
        event(NOON + 20.01, "entered", "Dock"),
        event(NOON + 50.01, "left", "Dock"),
        event(NOON + 270, "left", "Hall", "away: no scan for 80 s"),
    ]
    spans = [span for _, records in history_1.convert(points, events) for span in records.spans]
    stays = [(stay.zone, stay.since - NOON, stay.until - NOON) for stay in with_spans([], spans)]
    assert stays == [("Dock", 20, 50), ("Lab", 0, 100), ("Hall", 100, 190), ("Hall", 300, 340)]


@pytest.mark.parametrize(("days", "retention"), [(60, 90), (6, 7)])
def test_a_start_with_no_option_deletes_nothing(tmp_path, days, retention):
    path, now = shutil.copy(RELEASE / "store.db", tmp_path), time.time()
    rows = [("default", "points", *point(now - DAY * n, "Lab")) for n in range(days + 1)]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM history")
        database.executemany("INSERT INTO history VALUES (?, ?, ?, ?, ?)", rows)
    with open_store(f"sqlite:///{path}") as store:
        assert store.database.old_tables("default").extent() is None
        store.history.trim(now)
        assert len(list(store.history.points())) == days + 1
        assert store.site_settings.get().history_days == retention


def test_an_old_backup_is_not_expired_as_soon_as_it_is_restored(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        restore_backup(store, RELEASE / "site.backup")
        before = list(store.history.points()), list(store.history.stays())
        store.history.trim(time.time())
        assert (list(store.history.points()), list(store.history.stays())) == before
        assert all(before)


def test_a_backup_of_format_1_is_replaced_only_by_one_that_has_its_history(tmp_path):
    path = shutil.copy(RELEASE / "site.backup", tmp_path / "nightly")
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        restore_backup(store, path)
        write_backup(store, tmp_path / "bare", history=False)
        with open_store(store.database.name, "bare") as bare:
            restore_backup(bare, tmp_path / "bare")
            move(bare, "cart", time.time())
            with pytest.raises(StoreError, match="device-hours of history against 0"):
                write_backup(bare, path)
        assert write_backup(store, path)["points"]
