"""History follows the setting that names its database, and leaves nothing behind."""

import pytest

from radiofix_site.devices.forget import forget
from radiofix_site.settings import change_settings
from radiofix_store import HistoryError, open_store
from radiofix_store.backends.redis import archive as redis_archive
from radiofix_store.backup.file import read_batches, write_backup
from radiofix_store.history.records import DAY
from radiofix_store.tables.settings import SettingError
from tests.support.postgres import PASSWORD
from tests.support.stored import NOON, record, walk


def everything(store):
    parts = store.history.points, store.history.stays, store.history.events, store.history.totals
    return [list(part()) for part in parts]


def fill(store):
    for device in ("annabel", "bob"):
        record(store, walk(device, NOON, 900, step=10))
    store.history.drain()
    store.history.trim(NOON + DAY)
    return everything(store)


@pytest.fixture
def site(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        yield store


def test_it_moves_from_the_store_through_two_databases_and_back(store, postgres, tmp_path):
    before, last = fill(store), None
    for url in (f"sqlite:///{tmp_path}/first.db", postgres.new_database(), None):
        change_settings(store, {"history": url})
        assert everything(store) == before
        assert store.history.archive_at(last).size() == 0 < store.history.archive().size()
        assert not store.site_settings.databases_left()
        last = url
    assert b"annabel" not in b"".join(path.read_bytes() for path in tmp_path.glob("first.db*"))


@pytest.mark.parametrize("new", ["second.db", None])
def test_before_a_worker_has_moved_it_it_is_read_and_erased_where_it_is(site, tmp_path, new):
    site.site_settings.change({"history": f"sqlite:///{tmp_path}/first.db"})
    before = fill(site)
    site.site_settings.change({"history": new and f"sqlite:///{tmp_path}/{new}"})  # as --history
    assert everything(site) == before
    forget(site, "annabel")
    assert b"annabel" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())
    site.history.drain()
    assert list(site.history.stays()) == [stay for stay in before[1] if stay.device == "bob"]
    assert not site.history.archive_at(f"sqlite:///{tmp_path}/first.db").size()


def test_another_name_for_the_same_database_loses_nothing(site, postgres, tmp_path):
    change_settings(site, {"history": (url := postgres.new_database())})
    before = fill(site)
    site.site_settings.change({"history": url.replace("127.0.0.1", "localhost")})
    assert site.site_settings.databases_left() == [url]
    write_backup(site, tmp_path / "backup")
    assert PASSWORD not in repr(list(read_batches(tmp_path / "backup")))
    site.history.drain()
    assert (everything(site), site.site_settings.databases_left()) == (before, [])


def test_a_database_that_is_out_of_reach_is_left_only_on_purpose(site, tmp_path):
    first, second = (f"sqlite:///{tmp_path}/{name}.db" for name in ("first", "second"))
    change_settings(site, {"history": first})
    fill(site)
    site.history.archive().close()
    (tmp_path / "first.db").write_bytes(b"damaged" * 1_000)
    with pytest.raises(HistoryError, match="cannot move") as refused:
        change_settings(site, {"history": second})
    assert ("--abandon" in refused.value.hint, site.site_settings.get().history) == (True, first)

    site.site_settings.change({"history": second})
    record(site, walk("cart", NOON, 60))
    with pytest.raises(HistoryError, match=r"first\.db"):
        site.history.drain()
    assert site.history.archive().size() > 0
    with pytest.raises(HistoryError, match="was not erased"):
        forget(site, "annabel")

    change_settings(site, {"history": second}, abandon=True)
    assert {stay.device for stay in site.history.stays()} == {"cart"}


def test_it_is_not_moved_into_a_store_that_would_drop_it(redis, tmp_path, monkeypatch):
    with open_store(redis.url) as store:
        change_settings(store, {"history": f"sqlite:///{tmp_path}/first.db"})
        fill(store)
        monkeypatch.setattr(redis_archive, "DEFAULT_BYTES", 100)
        with pytest.raises(SettingError, match="has room for"):
            change_settings(store, {"history": None})
        assert store.site_settings.get().history
