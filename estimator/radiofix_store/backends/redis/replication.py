"""Making sure that a write has reached the replicas, one of which a failover would promote."""

from typing import Any

from radiofix_store.backends.redis.errors import if_allowed

_WAIT_MILLISECONDS = 1000  # each WAIT must end well within the connection's time-out
_WAITS = 5  # time for a large model to cross a slow link


def count_replicas(primary: Any) -> int | None:  # noqa: ANN401
    """How many replicas follow a primary, or None if the login may not know."""
    if state := if_allowed(primary.info, "replication"):
        return sum(isinstance(one, dict) and one.get("state") == "online" for one in state.values())
    # A server keeps a backlog only if it has lately had a replica, or been one.
    memory = if_allowed(primary.memory_stats) or {}
    return 0 if memory.get("replication.backlog") == 0 else None


def replicated(connection: Any, replicas: int | None) -> bool:  # noqa: ANN401
    """Wait for the replicas to have a connection's writes. False if some follow, and none has.

    One is enough when others lag, since a failover prefers the replica that has most.
    """
    if replicas == 0:
        return True
    for _ in range(_WAITS if replicas else 1):
        connection.send_command("WAIT", replicas or 1, _WAIT_MILLISECONDS)
        if if_allowed(connection.read_response) != 0:
            return True
    return replicas is None
