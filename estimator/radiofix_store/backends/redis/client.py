"""A connection to Redis, Redis Cluster or a primary under Sentinel, which outlasts a failover."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from redis.exceptions import MovedError, ReadOnlyError

from radiofix_store.backends.base import StoreError, UnreachableError
from radiofix_store.backends.redis import persistence, replication
from radiofix_store.backends.redis.address import parse_address
from radiofix_store.backends.redis.errors import FAILURES, if_allowed, is_outage, translated
from radiofix_store.backends.redis.sentinels import Watched
from radiofix_store.backends.redis.topology import discover

_SCAN_COUNT = 500

Command = tuple[Any, ...]


class Client:
    """Runs raw commands. It finds out by itself whether the server is part of a cluster."""

    def __init__(self, url: str) -> None:
        address = parse_address(url)
        self.name = address.name
        try:
            service = address.service
            self._topology = Watched(address, service) if service else discover(address)
        except FAILURES as error:
            raise translated(error, self.name) from error
        except TypeError as error:
            raise StoreError(f"the URL of {self.name} has an unknown option: {error}") from None
        self._link = self._topology.link

    def run(self, *command: object) -> Any:  # noqa: ANN401
        """One command's reply."""
        return self._on_primary(lambda: self._link.execute_command(*command))

    def run_durably(self, key: str, *command: object) -> Any:  # noqa: ANN401
        """The reply to a write in `key`'s slot, once it would survive a crash or a failover."""
        return self._on_primary(lambda: self._write_durably(key, command))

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

    def memory(self, key: str) -> tuple[int, int]:
        """The bytes used by a key's primary, and its `maxmemory`. Each is 0 if unset or unknown."""
        with self.translating_errors():
            state = if_allowed(self.servers(key)[0].info, "memory") or {}
        return state.get("used_memory", 0), state.get("maxmemory", 0)

    def servers(self, key: str | None = None) -> list[Any]:
        """A client for each primary, or for the one that holds a key. See `translating_errors`."""
        return self._topology.primaries(key)

    def close(self) -> None:
        """Close every connection."""
        self._topology.close()

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turn redis-py's errors into ones that say what to do, and reconnect after an outage."""
        try:
            yield
        except FAILURES as error:
            if is_outage(error):
                self._topology.reconnect()
            raise translated(error, self.name) from error

    def _on_primary(self, send: Callable[[], Any]) -> Any:  # noqa: ANN401
        with self.translating_errors():
            try:
                return send()
            except (ReadOnlyError, MovedError):  # nothing was written, so it is safe to repeat
                self._topology.reconnect()
                return send()

    def _write_durably(self, key: str, command: Command) -> Any:  # noqa: ANN401
        (primary,) = self.servers(key)
        replicas = self._topology.replicas(primary)
        connection = primary.connection_pool.get_connection()  # WAIT counts only its own writes
        try:
            connection.send_command(*command)
            reply = connection.read_response()
            replicated = replication.replicated(connection, replicas)
            self._topology.check_primary((connection.host, connection.port))
        finally:
            primary.connection_pool.release(connection)
        if not replicated:
            self._topology.reconnect()
            raise UnreachableError(
                f"the store at {self.name} took a change, but no replica has confirmed it,"
                " so a failover would undo it",
                hint="check the replicas, and then whether the change must be made again",
            )
        persistence.sync(primary)
        return reply
