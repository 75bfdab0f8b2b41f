"""Whether what Redis has acknowledged would survive a crash, and making sure that it does.

A login without `@dangerous` may use none of the commands here, and hosted servers remove some.
Persistence is then up to the server's operator.
"""

import time
from typing import Any

from redis.exceptions import NoPermissionError, ResponseError

from radiofix_store.backends.base import StoreError
from radiofix_store.backends.redis.errors import if_allowed, is_outage

_POLL_SECONDS = 0.02
_LONGEST_SNAPSHOT_SECONDS = 120.0

Server = Any


def sync(server: Server) -> None:
    """Return once the writes so far are in a file.

    With an append-only file they are there before Redis replies. By default Redis has none, and
    takes a snapshot as seldom as hourly, so take one now. If snapshots are off too, its operator
    wants nothing on disk.
    """
    if _appends(server) is False and _setting(server, "save"):
        _snapshot(server)


def scrub(server: Server) -> bool:
    """Replace the snapshot and the append-only file from memory. False if that was refused."""
    appends, save = _appends(server), _setting(server, "save")
    if appends is None:
        return False
    saved = _snapshot(server) if save else save is not None
    return (not appends or _rewrite(server)) and saved


def risks(server: Server) -> list[str]:
    """Settings that are known to put models and surveys at risk, each with its fix."""
    found = []
    policy = _info(server, "memory").get("maxmemory_policy", "")
    if policy.startswith("allkeys"):
        found.append(
            f"Redis may evict models and surveys ({policy}): set `maxmemory-policy noeviction`"
        )
    if _appends(server) is False:
        save = _setting(server, "save")
        loss = "recent writes" if save is None else "recent history" if save else "everything"
        found.append(
            f"Redis does not persist each write, so a crash loses {loss}: run `CONFIG SET"
            " appendonly yes`, and then put it in its configuration (that alone starts it empty)"
        )
    if _info(server, "replication").get("connected_slaves") and (
        if_allowed(server.wait, 0, 1) is None
    ):
        found.append("Redis refuses WAIT, so a failover can lose a new model or survey: allow it")
    return found


def unchecked(server: Server) -> list[str]:
    """What `risks` could not look at."""
    if _appends(server) is not None:
        return []
    return [
        (
            "Redis refuses INFO, so its persistence, eviction and memory limit were not checked:"
            " see that it has `appendonly yes` and `maxmemory-policy noeviction`, or give the"
            " login `+info`"
        )
    ]


def _info(server: Server, section: str) -> dict[str, Any]:
    return if_allowed(server.info, section) or {}


def _appends(server: Server) -> bool | None:
    state = _info(server, "persistence")
    return bool(state.get("aof_enabled")) if state else None


def _setting(server: Server, name: str) -> str | None:
    value: str | None = (if_allowed(server.config_get, name) or {}).get(name)
    return value


def _rewrite(server: Server) -> bool:
    """Begin a new append-only file. False if it is not allowed."""
    until = time.monotonic() + _LONGEST_SNAPSHOT_SECONDS
    while server.info("persistence")["aof_rewrite_in_progress"] and time.monotonic() < until:
        time.sleep(_POLL_SECONDS)  # one that began earlier still has what was just deleted
    return if_allowed(server.bgrewriteaof) is not None


def _snapshot(server: Server) -> bool:
    """False if it is not allowed."""
    until = time.monotonic() + _LONGEST_SNAPSHOT_SECONDS
    started = False
    while time.monotonic() < until:
        state = server.info("persistence")
        if state["rdb_bgsave_in_progress"] or state["aof_rewrite_in_progress"]:
            time.sleep(_POLL_SECONDS)  # one that began earlier may lack the last write
        elif not started:
            try:
                started = server.bgsave(schedule=False)
            except ResponseError as error:
                if is_outage(error):
                    raise
                if isinstance(error, NoPermissionError) or "unknown command" in str(error):
                    return False
                time.sleep(_POLL_SECONDS)  # another client has just begun one
        elif state["rdb_last_bgsave_status"] == "ok":
            return True
        else:
            break
    raise StoreError("Redis could not save to its disk: see its log")
