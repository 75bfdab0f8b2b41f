"""An archive of format 2 is upgraded when it is first opened."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from radiofix_schemas.groups import Description
from radiofix_schemas.versions import NewerFormatError
from radiofix_site.devices.groups import describe
from radiofix_store import open_store
from radiofix_store.history import writing
from radiofix_store.history.records import DAY
from tests.formats import busy_site, specimens
from tests.formats.test_released import RELEASED, expected
from tests.support.stored import NOON

RELEASE = next(path for path in RELEASED if path.name == "52bc400")
THEN = expected(RELEASE)["sqlite"]["busy"]


def opened(folder, *statements):
    """The busy site, after some changes to a copy of its history."""
    for file in RELEASE.glob("*.db"):
        shutil.copy(file, folder)
    with closing(sqlite3.connect(folder / "store-history.db")) as database, database:
        for statement in statements:
            database.execute(statement)
    return open_store(f"sqlite:///{folder}/store.db", busy_site.NAME)


@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_it_can_be_written_to_and_its_size_is_known(kind, tmp_path, request):
    if kind == "redis":
        redis = request.getfixturevalue("redis")
        specimens.load_redis(redis.client(), (RELEASE / "redis.msgpack").read_bytes())
    with opened(tmp_path) if kind == "sqlite" else open_store(redis.url, busy_site.NAME) as store:
        before, archive = busy_site.history(store), store.history.drain()
        assert store.history.trim(NOON + DAY) > 0
        assert busy_site.history(store) == before
        with archive.transaction() as held:
            writing.clear(held)
        assert archive.size() == 0


def test_totals_with_no_usage_become_usage(tmp_path):
    older = "SELECT site, hour - 240, floor, zone, 60, 90, 2, 3 FROM radiofix_totals"
    with opened(tmp_path, f"INSERT INTO radiofix_totals {older}") as store:
        describe(store, {"pump-1": Description(None, [])})
        store.history.trim(NOON + DAY)
        totals = [list(total) for total in store.history.totals()]
    assert totals == [[t[0] - 240, *t[1:3], 60, 90, 2, 3] for t in THEN["totals"]] + THEN["totals"]


def test_usage_whose_stays_expired_under_a_shorter_retention_is_kept(tmp_path):
    notes = json.dumps({"v": 2, "days": 90, "trimmed_until": NOON - 60 * DAY})
    older = 'SELECT site, day - 10, "group", packed FROM radiofix_usage'
    lowered = f"UPDATE radiofix_sites SET notes = '{notes}'"  # noqa: S608
    with opened(tmp_path, lowered, f"INSERT INTO radiofix_usage {older}") as store:
        describe(store, {"pump-1": Description(None, [])})
        store.history.trim(NOON + DAY)
        assert len([*store.history.usage("pumps", 0, NOON - DAY)]) == 1


def test_a_newer_archive_is_refused(tmp_path):
    with opened(tmp_path) as store:
        with store.history.archive().transaction() as held:
            held.note(v=99)
        with pytest.raises(NewerFormatError):
            list(store.history.points())
