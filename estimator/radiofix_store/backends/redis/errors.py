"""Which of Redis's errors pass by themselves, and what to say of each."""

from collections.abc import Callable
from typing import TypeVar

import redis
from redis.exceptions import ClusterError, RedisClusterException

from radiofix_schemas.network import why_unreachable
from radiofix_store.backends.base import StoreError, UnreachableError

FAILURES = (redis.RedisError, RedisClusterException)
_OUTAGES = (redis.ConnectionError, redis.TimeoutError, ClusterError, RedisClusterException)
# The first words of replies from a server that is, for now, in no state to serve.
_PASSING = frozenset(
    {
        *("READONLY", "MASTERDOWN", "UNBLOCKED", "NOREPLICAS"),  # replication
        *("CLUSTERDOWN", "TRYAGAIN", "MOVED", "ASK", "REDIRECT"),  # slots on the move
        *("LOADING", "BUSY", "MISCONF"),  # starting, in a long script, or unable to save
    }
)
_DEMOTED_BEFORE_WAIT = "WAIT cannot be used with replica"  # its first word is a plain ERR

T = TypeVar("T")


def is_outage(error: Exception) -> bool:
    """Whether the same command may work later, or on another server."""
    if isinstance(error, redis.AuthenticationError):
        return False
    return (
        isinstance(error, _OUTAGES)
        or getattr(error, "status_code", None) in _PASSING
        or str(error).startswith(_DEMOTED_BEFORE_WAIT)
    )


def if_allowed(command: Callable[..., T], *arguments: object) -> T | None:
    """The reply, or None if the login may not run the command or the host has removed it."""
    try:
        return command(*arguments)
    except redis.ResponseError as error:
        if is_outage(error):
            raise
        return None


def translated(error: Exception, name: str) -> StoreError:
    """One of FAILURES, as an error that says what to do."""
    store = f"the store at {name}"
    if isinstance(error, redis.AuthenticationError):
        scheme = name.partition("://")[0]
        return StoreError(
            f"{store} refused the login",
            hint=f"set RADIOFIX_STORE to {scheme}://USER:PASSWORD@HOST",
        )
    if isinstance(error, redis.OutOfMemoryError):
        return UnreachableError(
            f"{store} is full; raise its maxmemory or lower the setting history-mb"
        )
    if isinstance(error, redis.ReadOnlyError):
        return UnreachableError(f"{store} is a replica, and takes no writes until it is promoted")
    if is_outage(error):
        cause: BaseException | None = error
        while cause and not isinstance(cause, OSError):
            cause = cause.__cause__ or cause.__context__
        why = why_unreachable(cause, tls=name.startswith("rediss")) if cause else error
        return UnreachableError(f"cannot reach {store}: {why}")
    if isinstance(error, redis.exceptions.NoPermissionError):
        return StoreError(
            f"{store} failed: {error}", hint="give the login `~radiofix:* +@all -@dangerous`"
        )
    return StoreError(f"{store} failed: {error}")
