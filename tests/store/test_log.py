"""The log and the queues, on every kind of store."""

from radiofix_site.devices.forget import forget
from radiofix_store import open_store
from radiofix_store.backends.base import ALERTS, HISTORY
from radiofix_store.history.records import Records
from radiofix_store.tables import log
from radiofix_store.tables.queues import Post
from tests.support.stored import NOON, move

DEVICES = [f"d{n}" for n in range(40)]


def times(entries, device):
    own = Records.unpack(entry.packed for entry in entries if entry.device == device)
    return [point.time - NOON for point in own.points]


def with_rules(store):
    store.kv.write({("rules", "r"): b'{"rule": {"name": "r", "when": "inside", "zone": "x"}}'})


def test_each_reader_gets_each_entry_once_in_its_devices_order_whatever_the_time(store):
    with_rules(store)
    for second in (5, 3, 9):
        for device in DEVICES:
            move(store, device, NOON + second)
    read = []
    while entries := store.log.read(HISTORY, 7):
        assert store.log.lag(HISTORY) == 120 - len(read)
        store.log.advance(entries, HISTORY)
        read += entries
    assert all(times(read, device) == [5, 3, 9] for device in DEVICES)
    assert sorted(store.log.unread(ALERTS)) == sorted(read)
    assert times(store.log.unread(ALERTS, "d7"), "d7") == [5, 3, 9]
    store.log.advance(read, ALERTS)
    store.log.advance(read[:1], HISTORY)  # as by a worker that had stalled
    move(store, "d0", NOON)
    assert [store.log.lag(reader) for reader in (HISTORY, ALERTS)] == [1, 1]


def test_a_site_with_no_rules_keeps_nothing_for_them(store):
    move(store, "cart", NOON)
    store.history.drain()
    assert store.log.lag(ALERTS) == 0


def test_a_reader_that_is_too_far_behind_loses_its_oldest(store, monkeypatch):
    with_rules(store)
    for second in range(5):
        move(store, "cart", NOON + second)
    store.history.drain()
    monkeypatch.setattr(log, "MAX_LAG", 2)
    assert list(store.log.bound()) == [(ALERTS, 3)]
    assert times(store.log.unread(ALERTS), "cart") == [3, 4]


def test_erasing_keeps_the_order_the_count_and_the_cursor(store):
    queue = store.alerts.outbox
    queue.add(*(Post(str(n), device, b"") for n, device in enumerate("abbab")))
    queue.remove(queue.oldest(2))
    queue.erase("b")
    queue.add(Post("5", None, b""))
    assert ([Post.of(entry).id for entry in queue.oldest()], queue.count()) == (["3", "5"], 2)


def test_a_cursor_from_before_a_wipe_skips_nothing(redis):
    with open_store(redis.url) as store:
        move(store, "cart", NOON)
        before = store.log.unread(HISTORY)
        redis.client().flushall()
        move(store, "cart", NOON + 1)
        store.log.advance(before, HISTORY)
        assert times(store.log.unread(HISTORY), "cart") == [1]


def test_no_stream_keeps_the_bytes_of_a_forgotten_device(redis):
    client = redis.client()
    client.config_set("rdbcompression", "no")

    def dumped():
        return b"".join(client.dump(key) for key in client.scan_iter(_type="stream"))

    with open_store(redis.url) as store:
        queue = store.alerts.outbox
        queue.add(Post("1", "annabel", b'{"id": "1"}'), Post("2", "bob", b"{}"))
        queue.remove(queue.oldest(1))
        assert b"annabel" in dumped()
        move(store, "annabel", NOON)
        forget(store, "annabel")
    assert b"annabel" not in dumped()
    assert b"bob" in dumped()


def test_redis_keeps_nothing_of_an_erased_device_in_a_stream_that_seems_empty(redis):
    redis.run("CONFIG", "SET", "rdbcompression", "no")
    with open_store(redis.url) as store, redis.client() as client:
        outbox = store.alerts.outbox
        outbox.add(Post("1", "annabel", b"{}"))
        outbox.erase("someone else")
        outbox.remove(outbox.oldest())
        outbox.erase("annabel")
        assert not [key for key in client.scan_iter() if b"annabel" in client.dump(key)]
