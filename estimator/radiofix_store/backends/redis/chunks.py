"""History of format 1 on Redis: a string per device and minute, and an index per bucket."""

from collections.abc import Iterator
from dataclasses import dataclass

from radiofix_store.backends.base import Chunk, ChunkTable, Stream
from radiofix_store.backends.redis import scripts
from radiofix_store.backends.redis.client import Client
from radiofix_store.backends.redis.keys import BUCKETS, Keys
from radiofix_store.history.writing import batched

_KEYS_AT_ONCE = 500  # keeps each command short, since it holds up the server
_MINUTES_AT_ONCE = 60


@dataclass(frozen=True)
class RedisChunks(ChunkTable):
    """A chunk's key ends in `STREAM/MINUTE/DEVICE`."""

    client: Client
    keys: Keys

    def extent(self) -> tuple[int, int] | None:
        minutes = [minute for n in (0, -1) for _, minute, _, _ in self._indexed("ZRANGE", n, n)]
        return (min(minutes), max(minutes)) if minutes else None

    def chunks(self, stream: Stream) -> Iterator[Chunk]:
        first = 0
        while later := self._indexed("ZRANGEBYSCORE", first, "+inf", "LIMIT", 0, 1):
            first = min(minute for _, minute, _, _ in later)
            found = sorted(self._indexed("ZRANGEBYSCORE", first, first + _MINUTES_AT_ONCE - 1))
            for some in batched((one for one in found if one[0] == stream), _KEYS_AT_ONCE):
                replies = self.client.run_all([("GET", key) for *_, key in some])
                for (_, minute, device, _), entries in zip(some, replies, strict=True):
                    if entries:
                        yield Chunk(minute, device, entries)
            first += _MINUTES_AT_ONCE

    def drop_until(self, minute: int) -> None:
        for bucket in range(BUCKETS):
            index, size = self.keys.chunks(bucket)
            oldest = ("ZRANGEBYSCORE", index, 0, minute, "LIMIT", 0, _KEYS_AT_ONCE)
            while chunks := self.client.run(*oldest):
                self.client.run("EVAL", scripts.DROP_CHUNKS, len(chunks) + 2, index, size, *chunks)

    def _indexed(self, command: str, *arguments: object) -> list[tuple[str, int, str, bytes]]:
        """The stream, minute, device and key of the chunks that a query finds in every index."""
        commands = [(command, self.keys.chunks(b)[0], *arguments) for b in range(BUCKETS)]
        found = []
        for key in (key for reply in self.client.run_all(commands) for key in reply):
            stream, minute, device = key.decode().partition("}:")[2].split("/", 2)
            found.append((stream, int(minute), device, key))
        return found
