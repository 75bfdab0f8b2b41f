"""Whether what Redis has acknowledged would survive a crash, and making sure that it does."""

import contextlib
import time
from typing import Any

from redis import ResponseError

from radiofix_store.backend import StoreError

_POLL_SECONDS = 0.02
_LONGEST_SNAPSHOT_SECONDS = 120.0

Server = Any


def sync(server: Server) -> None:
    """Return once the writes so far are in a file.

    With an append-only file they are there before Redis replies. By default Redis has none, and
    takes a snapshot as seldom as hourly, so take one now. If snapshots are off too, its operator
    wants nothing on disk.
    """
    if not server.info("persistence").get("aof_enabled") and _setting(server, "save"):
        _snapshot(server)


def scrub(server: Server) -> None:
    """Replace the snapshot, and start a new append-only file, from what is in memory."""
    if _setting(server, "save"):
        _snapshot(server)
    if server.info("persistence").get("aof_enabled"):
        with contextlib.suppress(ResponseError):  # one is under way, or the host forbids it
            server.bgrewriteaof()


def risks(server: Server) -> list[str]:
    """Settings that could lose models and surveys, each with its fix."""
    found = []
    policy = server.info("memory").get("maxmemory_policy", "")
    if policy.startswith("allkeys"):
        found.append(
            f"Redis may evict models and surveys ({policy}): set `maxmemory-policy noeviction`"
        )
    if not server.info("persistence").get("aof_enabled"):
        loss = "recent history" if _setting(server, "save") else "everything"
        found.append(
            f"Redis does not persist each write, so a crash loses {loss}: run `CONFIG SET"
            " appendonly yes`, and then put it in its configuration (that alone starts it empty)"
        )
    return found


def _setting(server: Server, name: str) -> str:
    try:
        return str(server.config_get(name).get(name, ""))
    except ResponseError:  # hosted servers forbid CONFIG, and see to persistence themselves
        return ""


def _snapshot(server: Server) -> None:
    until = time.monotonic() + _LONGEST_SNAPSHOT_SECONDS
    started = False
    while time.monotonic() < until:
        state = server.info("persistence")
        if state["rdb_bgsave_in_progress"] or state["aof_rewrite_in_progress"]:
            time.sleep(_POLL_SECONDS)  # one that began earlier may lack the last write
        elif not started:
            with contextlib.suppress(ResponseError):  # another client has just begun one
                started = server.bgsave(schedule=False)
        elif state["rdb_last_bgsave_status"] == "ok":
            return
        else:
            break
    raise StoreError("Redis could not save to its disk: see its log")
