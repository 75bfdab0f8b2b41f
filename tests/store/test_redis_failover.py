"""A store outlasts a change of primary, and keeps what it has acknowledged."""

import contextlib
import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis.crc import key_slot

from radiofix_store import open_store
from radiofix_store.backends.base import UnreachableError
from radiofix_store.backends.redis.client import Client
from radiofix_store.backends.redis.keys import Keys
from tests.support import servers
from tests.support.movable_proxy import MovableProxy
from tests.support.servers import HOST, QUICK_SYNC, free_port
from tests.support.stored import NOON, Blob, move, surveyed
from tests.support.waiting import wait_until

LIMITED = ("--user", "app", "on", ">secret", "~radiofix:*", "+@all", "-@dangerous")
SET = "return redis.call('SET', KEYS[1], 1)"
# A site whose models and surveys are on a cluster's first node.
SITE = next(s for s in map(str, range(99)) if key_slot(Keys(s).table("").encode()) < 16_384 // 3)


def limited(url):
    return url.replace("://", "://app:secret@")


def eventually(act):
    """Repeat it while the store is unreachable. Any other error fails the test."""

    def done():
        with contextlib.suppress(UnreachableError):
            act()
            return True

    wait_until(done, "the store to recover")


def write_everywhere(store):
    store.models.push(Blob("after"))
    assert all(move(store, f"cart-{n}", NOON) for n in range(20))


@pytest.fixture
def pair():
    """A primary and its replica."""
    with (
        servers.Redis(*QUICK_SYNC, *LIMITED) as primary,
        servers.Redis("--replicaof", HOST, primary.port, *LIMITED) as replica,
    ):
        primary.wait_for_replicas(1)
        yield primary, replica


@pytest.mark.parametrize("write", ["durable", "pipelined"])
def test_a_demoted_primary_is_left_for_the_one_that_its_address_now_leads_to(pair, write):
    old, new = pair
    with MovableProxy(old.url) as proxy, open_store(proxy.url) as store:
        with ThreadPoolExecutor(4) as threads:  # leaves several connections in the pool
            wait = store.kv.client.run
            list(threads.map(lambda _: wait("BLPOP", "nothing", 0.2), range(4)))
        new.run("REPLICAOF", "NO", "ONE")
        old.run("REPLICAOF", HOST, new.port)
        proxy.lead_to(new.url)
        new.wait_for_replicas(1)
        if write == "pipelined":
            with pytest.raises(UnreachableError, match="is a replica"):
                move(store, "cart", NOON)
        write_everywhere(store)
        assert old.run("CLIENT LIST", "TYPE", "normal")[1:] == []
    with open_store(new.url) as store:
        assert store.models.active() == "after"


def test_a_demoted_primary_is_used_again_once_it_is_promoted(redis):
    with open_store(redis.url) as store, servers.Redis("--repl-diskless-sync-delay", 600) as other:
        redis.run("REPLICAOF", HOST, other.port)
        with pytest.raises(UnreachableError, match="is a replica"):
            store.models.push(Blob("a"))
        with pytest.raises(UnreachableError, match="is a replica"):
            open_store(redis.url, "new")
        redis.run("REPLICAOF", "NO", "ONE")
        write_everywhere(store)


@contextlib.contextmanager
def cut_off_replica():
    with (
        servers.Redis("--repl-diskless-sync-delay", 600) as primary,
        servers.Redis("--replicaof", HOST, primary.port, "--replica-serve-stale-data", "no") as one,
    ):
        yield one.url


@contextlib.contextmanager
def too_few_replicas():
    with servers.Redis("--min-replicas-to-write", 1) as server:
        yield server.url


@contextlib.contextmanager
def in_a_long_script():
    with servers.Redis("--busy-reply-threshold", 10) as server, server.client() as client:
        client.connection_pool.get_connection().send_command("EVAL", "while true do end", 0)
        server.process.wait_for("Slow script detected")
        yield server.url


@contextlib.contextmanager
def loading():
    slowly = "--key-load-delay", 100_000, "--loading-process-events-interval-bytes", 1024
    with servers.Redis("--appendonly", "no", "--rdbcompression", "no", *slowly) as server:
        server.run("MSET", *(part for key in range(1000) for part in (key, bytes(1024))))
        server.run("SAVE")
        server.kill()
        server.ready_line = "Loading RDB"
        server.start()
        yield server.url


@contextlib.contextmanager
def cluster_without_slots():
    with servers.Redis("--cluster-enabled", "yes", "--cluster-port", free_port()) as node:
        yield node.url


@pytest.mark.parametrize(
    "state", [cut_off_replica, too_few_replicas, in_a_long_script, loading, cluster_without_slots]
)
def test_a_server_that_cannot_serve_yet_is_unreachable_at_the_start(state):
    with state() as url, pytest.raises(UnreachableError):
        open_store(url)


@pytest.mark.parametrize("script", [SET, f"#!lua flags=allow-oom\n{SET}"])
@pytest.mark.parametrize("state", [cut_off_replica, too_few_replicas])
def test_a_script_that_is_refused_for_now_finds_the_store_unreachable(state, script):
    with state() as url, contextlib.closing(Client(url)) as client:
        with pytest.raises(UnreachableError):
            client.run("EVAL", script, 1, "key")
        with pytest.raises(UnreachableError):
            client.run_all([("EVAL", script, 1, "key")])


def test_a_write_is_not_acknowledged_until_a_replica_has_it(pair):
    primary, replica = pair
    with open_store(primary.url) as store:
        with replica.process.frozen():
            assert move(store, "cart", NOON)  # tracks do not wait
            with pytest.raises(UnreachableError, match="no replica has confirmed"):
                store.models.push(Blob("a"))
        replica.kill()
        eventually(lambda: store.models.push(Blob("alone")))


def test_a_login_that_cannot_count_replicas_still_waits_for_one(pair):
    primary, replica = pair

    def waits():
        return primary.run("INFO", "commandstats")["cmdstat_wait"]["calls"]

    with open_store(limited(primary.url)) as store:
        before = waits()
        store.models.push(Blob("a"))
        assert waits() > before
        replica.kill()
        store.models.push(Blob("alone"))


@pytest.mark.parametrize("login", [str, limited])
def test_a_cluster_outlasts_the_node_that_its_url_names(login):
    with (
        servers.RedisCluster(*LIMITED, replicated=True) as cluster,
        open_store(login(cluster.url), SITE) as store,
    ):
        store.models.push(Blob("before"))
        cluster.nodes[0].kill()
        eventually(lambda: write_everywhere(store))
        assert store.database.risks() == []
        both = f"{cluster.url},{HOST}:{cluster.nodes[1].port}"
        with open_store(login(both), SITE) as later:
            assert later.models.activations() == ["after", "before"]


def test_a_cluster_waits_for_its_replica_and_follows_a_planned_failover():
    with (
        servers.RedisCluster(*LIMITED, "--cluster-node-timeout", 15_000, replicated=True) as nodes,
        open_store(limited(nodes.url), SITE) as store,
    ):
        with nodes.replica.process.frozen(), pytest.raises(UnreachableError, match="no replica"):
            store.models.push(Blob("a"))
        nodes.replica.run("CLUSTER FAILOVER")
        wait_until(lambda: not nodes.nodes[0].is_primary(), "the failover")
        eventually(lambda: write_everywhere(store))


def test_sentinels_replace_a_dead_primary():
    with servers.RedisSentinel(*LIMITED) as watched:
        url = limited(watched.url).replace("@", f"@{HOST}:{watched.primary.port},")  # no sentinel
        with open_store(f"{url}/3") as store:
            store.models.push(Blob("before"))
            watched.primary.kill()
            eventually(lambda: write_everywhere(store))
        with open_store(f"{watched.replica.url}/3") as store:
            assert store.models.activations() == ["after", "before"]


@pytest.mark.parametrize("login", [str, limited])
def test_a_planned_failover_loses_no_acknowledged_survey_scan(login):
    numbers, acknowledged = itertools.count(), []

    def survey():
        frame = surveyed(next(numbers))
        store.surveys.add([("phone", frame)])
        acknowledged.append(frame.id)

    with (
        servers.RedisSentinel(*LIMITED, sentinels=2) as watched,
        open_store(login(watched.url)) as store,
        open_store(login(watched.url)) as tracker,
    ):
        watched.begin_failover()
        while "+switch-master" not in watched.sentinels[0].process.output:
            eventually(survey)
        eventually(survey)

        def tracks_on_the_new_primary():
            eventually(lambda: move(tracker, "cart", time.time()))
            return promoted.tracks.table.count()

        with open_store(watched.replica.url) as promoted:
            assert {scan.frame.id for scan in promoted.surveys.scans()} >= set(acknowledged)
            wait_until(tracks_on_the_new_primary)
        assert watched.primary.is_primary()  # so it was not a refusal that moved them


def test_nothing_is_acknowledged_while_any_sentinel_promotes_a_replica():
    with servers.RedisSentinel(sentinels=2) as watched, open_store(watched.url) as store:
        store.models.push(Blob("before"))
        watched.replica.run("ACL SETUSER", "default", "-slaveof", "-replicaof")  # holds it up
        watched.begin_failover()
        with pytest.raises(UnreachableError, match="promoting a replica"):
            store.models.push(Blob("during"))
