"""Changes of the Redis primary. Each fault ends when a replica has been promoted."""

from functools import partial

from benchmarks.rig.trial import FAULT_SECONDS, Case, Trial
from radiofix_store import open_store
from tests.support.servers import HOST, QUICK_SYNC, Redis, RedisCluster, RedisSentinel
from tests.support.waiting import wait_until


def demote_redis(trial: Trial) -> None:
    """Swap the primary and its replica, and point the workers' address at the new primary."""
    old, new = trial.redis, trial.extra
    trial.store = trial.enter_context(open_store(new.url))
    old.run("FAILOVER")
    _until_promoted(trial, new)
    trial.links[1].lead_to(new.url)


def kill_in_cluster(trial: Trial) -> None:
    """`kill -9` the primary that the URL names, which also holds the model and the surveys."""
    trial.redis.nodes[0].kill()
    _until_promoted(trial, trial.redis.replica)


def kill_in_sentinel(trial: Trial) -> None:
    """`kill -9` the primary that three sentinels watch."""
    trial.redis.primary.kill()
    _until_promoted(trial, trial.redis.replica)


def sentinel_failover(trial: Trial) -> None:
    """A planned failover, after which the old primary takes writes that it will discard."""
    trial.load(FAULT_SECONDS)
    trial.during(trial.redis.begin_failover)
    _until_promoted(trial, trial.redis.replica)


def _add_replica(trial: Trial) -> None:
    trial.extra = trial.enter_context(Redis("--replicaof", HOST, trial.redis.port, *QUICK_SYNC))
    trial.redis.wait_for_replicas(1)


def _until_promoted(trial: Trial, replica: Redis) -> None:
    wait_until(lambda: trial.step() or replica.is_primary(), "the replica to be promoted")


_watched = partial(RedisSentinel, sentinels=3)

CASES = (
    Case(demote_redis, redis=partial(Redis, *QUICK_SYNC), prepare=_add_replica),
    Case(kill_in_cluster, redis=partial(RedisCluster, replicated=True)),
    Case(kill_in_sentinel, redis=_watched),
    Case(sentinel_failover, redis=_watched),
)
