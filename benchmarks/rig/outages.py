"""Faults of the workers, the servers and the links between them."""

from benchmarks.rig.trial import FAULT_SECONDS, Case, Trial


def none(trial: Trial) -> None:
    """No fault."""
    trial.load(FAULT_SECONDS)


def kill_worker(trial: Trial) -> None:
    """`kill -9` a worker."""
    trial.workers.pop().kill()


def stop_worker(trial: Trial) -> None:
    """SIGTERM a worker."""
    trial.during(trial.workers.pop().stop)


def restart_redis(trial: Trial) -> None:
    """`kill -9` Redis, and start it again."""
    trial.redis.kill()
    trial.load(FAULT_SECONDS)
    trial.during(trial.redis.start)


def wipe_redis(trial: Trial) -> None:
    """Restart Redis empty."""
    trial.redis.kill()
    trial.redis.wipe()
    trial.wiped = True
    trial.during(trial.redis.start)


def fill_redis(trial: Trial) -> None:
    """Redis is full."""
    trial.redis.client().config_set("maxmemory", 1)
    trial.load(FAULT_SECONDS)
    trial.redis.client().config_set("maxmemory", 0)


def restart_broker(trial: Trial) -> None:
    """`kill -9` the broker, and start it again."""
    trial.broker.kill()
    trial.load(FAULT_SECONDS)
    trial.during(trial.broker.start)


def cut_links(trial: Trial) -> None:
    """Cut the workers' connections every second."""
    for _ in range(FAULT_SECONDS):
        trial.load(1)
        for link in trial.links:
            link.cut()


def stall_broker(trial: Trial) -> None:
    """Stall the links to the broker."""
    with trial.links[0].stalled():
        trial.load(3 * FAULT_SECONDS)


def stall_redis(trial: Trial) -> None:
    """Stall the links to Redis."""
    with trial.links[1].stalled():
        trial.load(3 * FAULT_SECONDS)


CASES = (
    Case(none, spares_all=True),
    Case(kill_worker),
    Case(stop_worker, spares_all=True),
    Case(restart_redis),
    Case(wipe_redis),
    Case(fill_redis),
    Case(restart_broker),
    Case(cut_links),
    Case(stall_broker),
    Case(stall_redis),
)
