import gzip
import random
import resource
from functools import partial

import pytest

from radiofix_schemas.prior import Prior
from radiofix_site.plans.description import export_site
from radiofix_store import HistoryError, StoreError, open_store
from radiofix_store.backup.file import write_backup
from radiofix_store.backup.restore import restore_backup
from radiofix_store.history import writing
from tests.support.health import stored_findings
from tests.support.postgres import PASSWORD
from tests.support.processes import run_radiofix
from tests.support.proxy import Proxy
from tests.support.stored import NOON, PLANNED, PNG, Blob, move, surveyed


def contents(store):
    return (
        [(facts, store.models.file(facts.id)) for facts in store.models.all()],
        store.models.activations(),
        store.surveys.scans(),
        export_site(store),
        (store.enrolment.names(), store.priors.all(), store.users.all()),
        dict(store.tracks.all()),
        (list(store.history.points()), list(store.history.events())),
        (list(store.history.stays()), list(store.history.totals())),
    )


@pytest.fixture
def source(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/source.db") as store:
        store.models.push(Blob("a"))
        store.models.push(Blob("b"))
        store.surveys.add([("cart", surveyed(n)) for n in range(600)])
        store.site.put(PLANNED, {"ground": PNG})
        store.enrolment.add([("badge", "tag")])
        store.priors.put({"badge": Prior()})
        store.users.put("desk", {"role": "viewer"})
        for second in (0, 1, 100):
            move(store, "cart", NOON + second)
        write_backup(store, tmp_path / "backup")
        yield store


def test_a_whole_site_moves_from_sqlite_to_any_store_and_back(source, store, tmp_path):
    restore_backup(store, tmp_path / "backup")
    assert contents(store) == contents(source)
    write_backup(store, tmp_path / "again")
    with open_store(source.database.name, "copy") as copy:
        restore_backup(copy, tmp_path / "again")
        assert contents(copy) == contents(source)


def test_a_site_in_use_is_overwritten_only_when_asked(source, store, tmp_path):
    store.models.push(Blob("other"))
    store.surveys.add([("cart", surveyed(1)), ("cart", surveyed(9999))])
    with pytest.raises(StoreError, match="not empty"):
        restore_backup(store, tmp_path / "backup")
    restore_backup(store, tmp_path / "backup", replace=True)
    assert contents(store) == contents(source)


def test_history_written_since_a_wipe_outlives_the_restore(source, store, tmp_path):
    move(store, "cart", NOON + 1000)
    restore_backup(store, tmp_path / "backup")
    assert [point.time - NOON for point in store.history.points()] == [0, 1, 100, 1000]


@pytest.mark.parametrize("length", [0, 10, -200, -3])
def test_a_cut_backup_changes_nothing(source, tmp_path, length):
    before, path = contents(source), tmp_path / "backup"
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(StoreError, match="damaged"):
        restore_backup(source, path, replace=True, history=f"sqlite:///{tmp_path}/other.db")
    assert not source.site_settings.stored()
    assert contents(source) == before


def test_an_empty_site_does_not_overwrite_a_backup(source, tmp_path):
    before = (tmp_path / "backup").read_bytes()
    with (
        open_store(source.database.name, "typo") as empty,
        pytest.raises(StoreError, match="empty"),
    ):
        write_backup(empty, tmp_path / "backup")
    assert (tmp_path / "backup").read_bytes() == before


def test_history_moves_into_postgres_and_its_address_stays_out_of_backups(
    source, postgres, tmp_path
):
    with open_store(source.database.name, "fleet") as fleet:
        fleet.site_settings.change({"history": postgres.new_database()})
        restore_backup(fleet, tmp_path / "backup", replace=True)
        assert fleet.history.archive().name.startswith("postgresql:")
        assert contents(fleet) == contents(source)
        write_backup(fleet, tmp_path / "again")
    assert PASSWORD.encode() not in gzip.decompress((tmp_path / "again").read_bytes())
    with open_store(source.database.name, "wiped") as wiped:
        restore_backup(wiped, tmp_path / "again")
        assert "kept its history in postgresql://" in stored_findings(wiped)[0].cause
        wiped.site_settings.change({"history": None})
        assert not stored_findings(wiped)


def test_a_backup_of_a_wiped_store_leaves_the_good_one_and_reports_the_wipe(
    source, redis, tmp_path
):
    path = tmp_path / "nightly"
    with open_store(redis.url) as store:
        restore_backup(store, tmp_path / "backup")
        write_backup(store, path)
        good = path.read_bytes()
        redis.client().flushall()
        for second in range(5):
            move(store, "cart", NOON + second)
        with pytest.raises(StoreError, match=r"2 models against 0, 600 survey .* has been wiped"):
            write_backup(store, path)
        assert path.read_bytes() == good
        restore_backup(store, path)
        store.models.remove("a")  # what someone chose to remove is no loss
        store.surveys.add((), replacing=store.surveys.scans()[:10])
        assert write_backup(store, path)["survey_scans"] == 590
    assert sorted(file.name for file in tmp_path.glob("nightly*")) == ["nightly"]


@pytest.mark.parametrize("loss", ["survey", "history", "its database", "another file"])
def test_no_fuller_file_is_replaced_unasked(source, tmp_path, loss):
    path, options = tmp_path / "backup", {"history": loss != "history"}
    source.site_settings.change({"history-days": 36_500})
    if loss == "its database":
        with source.history.drain().transaction() as held:
            writing.clear(held)
    elif loss == "survey":
        source.surveys.add((), replacing=source.surveys.scans()[:500])
    elif loss == "another file":
        path.write_text("x,y,room\n")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="so it was kept"):
        write_backup(source, path, **options)
    assert path.read_bytes() == before
    write_backup(source, path, force=True, **options)
    assert path.read_bytes() != before


def test_a_backup_without_history_replaces_none(source, store, tmp_path):
    write_backup(source, tmp_path / "bare", history=False)
    move(store, "other", NOON)
    restore_backup(store, tmp_path / "bare", replace=True)
    assert [point.device for point in store.history.points()] == ["other"]


@pytest.mark.parametrize(
    ("theirs", "ours", "kept"), [(90, None, 90), (None, 90, 90), (2, None, 7), (None, 2, 7)]
)
def test_a_restore_shortens_no_retention(source, store, tmp_path, theirs, ours, kept):
    source.site_settings.change({"history-days": theirs})
    write_backup(source, tmp_path / "backup")
    store.site_settings.change({"history-days": ours})
    move(store, "other", NOON)
    restore_backup(store, tmp_path / "backup")
    assert store.site_settings.get().history_days == kept


def in_use(store):
    store.models.push(Blob("other"))
    store.surveys.add([("cart", surveyed(9999))])
    move(store, "other", NOON)
    return contents(store)


def test_a_restore_into_a_full_redis_changes_nothing(source, redis, tmp_path):
    with open_store(redis.url) as store:
        before = in_use(store)
        redis.client().config_set("maxmemory", 1)
        with pytest.raises(StoreError, match="is full"):
            restore_backup(store, tmp_path / "backup", replace=True)
        assert contents(store) == before


@pytest.mark.parametrize("file_limit", [60_000, 5_000_000], ids=["history", "store"])
def test_a_restore_that_runs_out_of_disk_changes_nothing(source, tmp_path, file_limit):
    """No file may grow past the limit, which is met by history's part or else by the store's."""
    source.site.put(PLANNED, {"ground": random.Random(0).randbytes(6_000_000)})
    write_backup(source, tmp_path / "backup")
    url = f"sqlite:///{tmp_path}/target.db"
    with open_store(url) as store:
        before = in_use(store)
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (file_limit, file_limit))
    run_radiofix(
        "restore", tmp_path / "backup", "--replace", "--store", url, status=1, preexec_fn=limit
    )
    with open_store(url) as store:
        assert contents(store) == before


def test_the_store_is_put_back_if_history_cannot_commit(source, postgres, tmp_path, monkeypatch):
    with Proxy(postgres.url) as link, open_store(source.database.name, "fleet") as store:
        url = postgres.new_database().replace(str(postgres.port), link.url.rpartition(":")[2])
        store.site_settings.change({"history": url})
        before, write = in_use(store), store.kv.write
        monkeypatch.setattr(store.kv, "write", lambda *a, **k: (link.cut(), write(*a, **k))[1])
        with pytest.raises(HistoryError):
            restore_backup(store, tmp_path / "backup", replace=True)
        assert contents(store) == before


def test_it_restores_into_a_new_relative_data_dir(source, tmp_path):
    run_radiofix("restore", "backup", "--data-dir", "new/site", cwd=tmp_path)
    with open_store(f"sqlite:///{tmp_path}/new/site/store.db") as store:
        assert contents(store) == contents(source)
