"""A restore brings back neither revoked access nor a forgotten device."""

import gzip
import io

import msgpack
import pytest

from radiofix_dashboard.users import Users
from radiofix_schemas.messages import Alert
from radiofix_schemas.webhooks import Endpoint
from radiofix_site.alerts import webhooks
from radiofix_site.devices.forget import forget
from radiofix_site.restoring import restore
from radiofix_site.tokens import Tokens
from radiofix_store import open_store
from radiofix_store.backup.file import write_backup
from radiofix_store.tables import revocations
from tests.support.stored import NOON, move

OLD, NEW = "the old password", "the new password"
FIRED = Alert(id="a", alert="a", rule="r", type="fired", t=NOON, text="pump has left")


@pytest.fixture
def backup(store, tmp_path):
    """A backup of `store`, which has two each of users, tokens, webhooks and devices."""
    for name in ("annabel", "bob"):
        Users(store).put(name, "editor", OLD)
        Tokens(store).issue(f"{name}-phone", "sightings")
        webhooks.set_webhook(store, Endpoint(name=f"{name}-pager", url="http://127.0.0.1:9/"))
    for name in ("pump", "cart"):
        move(store, name, NOON)
    write_backup(store, tmp_path / "backup")
    return tmp_path / "backup"


def access(store):
    return store.users.all(), store.tokens.all(), store.webhooks.all()


def revoke(store):
    Users(store).remove("annabel")
    Users(store).put("bob", "viewer", NEW)
    Tokens(store).revoke("annabel-phone")
    Tokens(store).revoke("bob-phone")
    Tokens(store).issue("bob-phone", "sightings")
    webhooks.remove_webhook(store, "annabel-pager")
    webhooks.rotate_secret(store, "bob-pager", 0)
    return access(store)


def devices(store):
    return {name for name, _ in store.tracks.all()} | {one.device for one in store.history.points()}


def test_what_was_revoked_or_changed_since_stays_so(store, backup):
    wanted = revoke(store)
    Users(store).put("cy", "viewer", NEW)
    done, _ = restore(store, backup, replace=True)
    assert access(store) == wanted
    assert done.access == (
        ["token annabel-phone", "user annabel", "webhook annabel-pager"],
        ["token bob-phone", "user bob", "webhook bob-pager"],
        ["user cy"],
        [],
    )
    restore(store, backup, replace=True)
    assert access(store) == wanted


def test_a_site_that_revoking_has_emptied_gets_none_back(store, backup):
    for name in ("annabel", "bob"):
        Users(store).remove(name)
        Tokens(store).revoke(f"{name}-phone")
        webhooks.remove_webhook(store, f"{name}-pager")
    restore(store, backup)
    assert access(store) == ({}, {}, [])


def test_an_empty_store_gets_all_of_them_and_then_keeps_later_revocations(store, backup, tmp_path):
    at_first, wanted = access(store), revoke(store)
    write_backup(store, tmp_path / "later")
    with open_store(f"sqlite:///{tmp_path}/new.db", store.site_name) as new:
        assert not any(restore(new, backup)[0].access)
        assert access(new) == at_first
        for file in (tmp_path / "later", backup):
            restore(new, file, replace=True)
            assert access(new) == wanted


def test_an_older_file_brings_back_no_access_either(store, backup):
    header, *batches = msgpack.Unpacker(io.BytesIO(gzip.decompress(backup.read_bytes())))
    del header["site"]
    kept = [header, *(batch for batch in batches if batch[1] != revocations.TABLE)]
    backup.write_bytes(gzip.compress(b"".join(map(msgpack.packb, kept))))
    wanted = revoke(store)
    store.kv.write({(revocations.TABLE, key): None for key, _ in store.kv.items(revocations.TABLE)})
    restore(store, backup, replace=True)
    assert access(store) == wanted
    with open_store(store.database.name, f"copy of {store.site_name}") as copy:
        assert restore(copy, backup)[0].access.paused


def test_a_device_forgotten_since_is_erased_again_unless_it_is_back(store, backup, tmp_path):
    forget(store, "pump")
    assert restore(store, backup, replace=True)[1] == 1
    assert devices(store) == {"cart"}
    move(store, "pump", NOON + 60)
    write_backup(store, tmp_path / "later")
    assert restore(store, tmp_path / "later", replace=True)[1] == 0
    assert devices(store) == {"cart", "pump"}


def test_a_copy_posts_to_no_webhook_until_it_is_turned_on(store, backup):
    with open_store(store.database.name, f"copy of {store.site_name}") as copy:
        assert restore(copy, backup)[0].access.paused == ["annabel-pager", "bob-pager"]
        assert not webhooks.queued(copy, [FIRED], ())
        assert all(one.copied for one in webhooks.webhook_reports(copy))
        assert webhooks.enable_webhook(copy, "bob-pager")
        assert restore(copy, backup, replace=True)[0].access.paused == ["annabel-pager"]
        assert list(webhooks.queued(copy, [FIRED], ())) == ["webhook_alerts/bob-pager"]
    assert len(webhooks.queued(store, [FIRED], ())) == 2
