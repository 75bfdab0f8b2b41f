"""What is particular to SQLite or to Redis."""

import pytest

from radiofix_site.devices.forget import forget
from radiofix_store import StoreError, open_store
from tests.support import servers
from tests.support.stored import NOON, Blob, move, surveyed
from tests.support.waiting import wait_until


def test_an_sqlite_file_is_private_and_keeps_nothing_forgotten(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/new/store.db") as store:
        move(store, "badge-77", NOON, outbox=[b"event"])
        store.surveys.add([("badge-77", surveyed(1))])
        forget(store, "badge-77")
        for path in (tmp_path / "new").iterdir():
            assert path.stat().st_mode & 0o077 == 0
            assert b"badge-77" not in path.read_bytes()


def test_a_model_survives_a_crash_of_a_redis_with_default_settings():
    with servers.Redis("--appendonly", "no", "--save", "3600 1") as redis:
        with open_store(redis.url) as store:
            store.models.push(Blob("a"))
        redis.kill()
        redis.start()
        with open_store(redis.url) as store:
            assert store.models.active() == "a"


def test_a_device_forgotten_while_redis_rewrites_its_file_is_not_left_in_it():
    with servers.Redis("--rdbcompression", "no") as redis, open_store(redis.url) as store:
        move(store, "badge-77", NOON)
        redis.run("CONFIG SET", "rdb-key-save-delay", 100_000)
        redis.run("BGREWRITEAOF")
        forget(store, "badge-77")
        wait_until(lambda: not redis.run("INFO", "persistence")["aof_rewrite_in_progress"])
        base = max(redis.folder.glob("appendonlydir/*.base.rdb"))
        assert b"badge-77" not in base.read_bytes()


def test_risky_redis_settings_are_named():
    options = "--appendonly", "no", "--maxmemory-policy", "allkeys-lru"
    with servers.Redis(*options) as redis, open_store(redis.url) as store:
        assert [risk.split("`")[1] for risk in store.database.risks()] == [
            "CONFIG SET appendonly yes",
            "maxmemory-policy noeviction",
        ]


def test_a_full_redis_says_so_and_can_still_be_trimmed(redis):
    with open_store(redis.url) as store, redis.client() as client:
        move(store, "cart", NOON)
        client.config_set("maxmemory", 1)
        with pytest.raises(StoreError, match="is full"):
            move(store, "cart", NOON + 1)
        store.history.drain()
        assert store.history.trim(NOON + 1e8) == 0


def test_a_refused_login_does_not_show_the_password():
    with servers.Redis("--requirepass", "right") as redis:
        with pytest.raises(StoreError, match="refused the login") as refusal:
            open_store(f"redis://:hunter2@127.0.0.1:{redis.port}")
        assert "hunter2" not in str(refusal.value)
        with open_store(f"redis://:right@127.0.0.1:{redis.port}") as store:
            assert store.database.name == redis.url


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [("store.db", "a store's URL"), ("sqlite://x", "sqlite:///FILE"), ("sqlite:///no/x", "fourth")],
)
def test_a_wrong_url_shows_the_right_form(wrong, cause):
    with pytest.raises(StoreError, match=cause):
        open_store(wrong)
