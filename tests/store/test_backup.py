import pytest

from radiofix_schemas.prior import Prior
from radiofix_store import StoreError, open_store
from radiofix_store.backup import restore_backup, write_backup
from tests.support.stored import NOON, PLANNED, PNG, Blob, move, surveyed


def contents(store):
    return (
        [(facts, store.models.file(facts.id)) for facts in store.models.all()],
        store.models.activations(),
        store.surveys.scans(),
        store.site.export(),
        (store.enrolment.names(), store.priors.all(), store.users.all()),
        dict(store.tracks.all()),
        (list(store.history.points()), list(store.history.events())),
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
        restore_backup(source, path, replace=True)
    assert contents(source) == before


def test_an_empty_site_does_not_overwrite_a_backup(source, tmp_path):
    before = (tmp_path / "backup").read_bytes()
    with (
        open_store(source.database.name, "typo") as empty,
        pytest.raises(StoreError, match="empty"),
    ):
        write_backup(empty, tmp_path / "backup")
    assert (tmp_path / "backup").read_bytes() == before
