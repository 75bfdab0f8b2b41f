"""A connection to Redis or Redis Cluster, with its time-outs and errors made explicit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.exceptions import ClusterError, RedisClusterException
from redis.retry import Retry

from radiofix_store.backend import StoreError, UnreachableError

TIMEOUT_SECONDS = 3.0  # of silence; a worker must notice a stalled link well within 10 s
_SCAN_COUNT = 500
_TRANSIENT = (redis.ConnectionError, redis.TimeoutError, ClusterError, RedisClusterException)

Command = tuple[Any, ...]


class Client:
    """Runs raw commands. It finds out by itself whether the server is part of a cluster."""

    def __init__(self, url: str) -> None:
        # redis-py's defaults differ between versions, and its retries could repeat a write.
        options: dict[str, Any] = {
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "protocol": 2,
        }
        self._link: Any
        with self.translating_errors():
            try:
                parts = urlsplit(url)
                self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
                self._link = redis.Redis.from_url(url, retry=Retry(NoBackoff(), 0), **options)
            except ValueError:
                raise StoreError(
                    "a Redis URL is redis://[USER:PASSWORD@]HOST[:PORT][/DB],"
                    " with special characters percent-encoded"
                ) from None
            self._clustered = bool(self._link.info("cluster").get("cluster_enabled"))
            if self._clustered:
                self._link.close()
                # A cluster's one retry follows a slot to its new node; commits are safe to repeat.
                self._link = redis.RedisCluster.from_url(
                    url, retry=Retry(NoBackoff(), 1), **options
                )

    def run(self, *command: object) -> Any:  # noqa: ANN401
        """One command's reply."""
        with self.translating_errors():
            return self._link.execute_command(*command)

    def run_all(self, commands: Sequence[Command]) -> list[Any]:
        """The replies to commands that are sent together."""
        with self.translating_errors():
            pipeline = self._link.pipeline(transaction=False)
            for command in commands:
                pipeline.execute_command(*command)
            replies: list[Any] = pipeline.execute(raise_on_error=False)
            for reply in replies:  # redis-py's own error would quote the command's data
                if isinstance(reply, Exception):
                    raise reply
            return replies

    def fields(self, key: str) -> Iterator[tuple[str, bytes]]:
        """A hash's fields and values, once each, without holding up the server."""
        seen = set()
        with self.translating_errors():
            for field, value in self._link.hscan_iter(key, count=_SCAN_COUNT):
                if field not in seen:
                    seen.add(field)
                    yield field.decode(), value

    def members(self, key: str) -> Iterator[bytes]:
        """A sorted set's members, without holding up the server."""
        with self.translating_errors():
            for member, _ in self._link.zscan_iter(key, count=_SCAN_COUNT):
                yield member

    def servers(self, key: str | None = None) -> list[Any]:
        """A client for each primary, or for the one that holds a key. See `translating_errors`."""
        if not self._clustered:
            return [self._link]
        nodes = [self._link.get_node_from_key(key)] if key else self._link.get_primaries()
        return [self._link.get_redis_connection(node) for node in nodes]

    def close(self) -> None:
        """Close every connection."""
        self._link.close()

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turn redis-py's errors into ones that say what to do."""
        try:
            yield
        except redis.AuthenticationError as error:
            raise StoreError(
                f"the store at {self.name} refused the login",
                hint="set RADIOFIX_STORE to redis://USER:PASSWORD@HOST",
            ) from error
        except redis.OutOfMemoryError as error:
            raise UnreachableError(
                f"the store at {self.name} is full; raise its maxmemory or lower --history-mb"
            ) from error
        except _TRANSIENT as error:
            raise UnreachableError(f"cannot reach the store at {self.name}: {error}") from error
        except redis.RedisError as error:
            raise StoreError(f"the store at {self.name} failed: {error}") from error
