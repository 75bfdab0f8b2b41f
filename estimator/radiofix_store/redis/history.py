"""A site's history on Redis: a string per device and minute, and an index per bucket."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from radiofix_store.backend import Chunk, HistoryTable, Stream
from radiofix_store.redis import scripts
from radiofix_store.redis.client import Client, Command
from radiofix_store.redis.keys import BUCKETS, Keys, bucket_of, chunk_parts

_KEYS_AT_ONCE = 500  # keeps each command short, since it holds up the server
_MINUTES_AT_ONCE = 60


@dataclass(frozen=True)
class RedisHistory(HistoryTable):
    """Appending to a string costs far less memory than an entry per point would."""

    client: Client
    keys: Keys

    def chunks(self, stream: Stream, first: int, last: int, device: str | None) -> Iterator[Chunk]:
        buckets = range(BUCKETS) if device is None else [bucket_of(device)]
        while (start := self._next_minute(buckets, first)) is not None and start <= last:
            end = min(last, start + _MINUTES_AT_ONCE - 1)
            if device is None:
                wanted = self._indexed(stream, start, end)
            else:
                wanted = [(minute, device) for minute in range(start, end + 1)]
            for offset in range(0, len(wanted), _KEYS_AT_ONCE):
                yield from self._fetch(stream, wanted[offset : offset + _KEYS_AT_ONCE])
            first = end + 1

    def append(self, stream: Stream, chunks: Sequence[Chunk]) -> None:
        commands = []
        for minute, device, entries in chunks:
            bucket = bucket_of(device)
            key = self.keys.chunk(bucket, stream, minute, device)
            commands.append((*self._script(scripts.APPEND, bucket, [key]), minute, entries))
        self.client.run_all(commands)

    def extent(self) -> tuple[int | None, int]:
        sizes = self.client.run_all([("GET", self.keys.size(b)) for b in range(BUCKETS)])
        return self._next_minute(range(BUCKETS), 0), sum(int(size or 0) for size in sizes)

    def drop_until(self, minute: int) -> None:
        for bucket in range(BUCKETS):
            oldest = ("ZRANGEBYSCORE", self.keys.index(bucket), 0, minute, "LIMIT", 0)
            while chunks := self.client.run(*oldest, _KEYS_AT_ONCE):
                self.client.run(*self._script(scripts.DROP, bucket, chunks))

    def erase(self, device: str) -> None:
        bucket = bucket_of(device)
        chunks = self.client.members(self.keys.index(bucket))
        own = [key for key in chunks if chunk_parts(key)[2] == device]
        self.client.run_all([self._script(scripts.DROP, bucket, [key]) for key in own])

    def _script(self, script: str, bucket: int, chunks: Sequence[str | bytes]) -> Command:
        keys = (self.keys.index(bucket), self.keys.size(bucket), *chunks)
        return ("EVAL", script, len(keys), *keys)

    def _next_minute(self, buckets: Sequence[int], first: int) -> int | None:
        replies = self.client.run_all(
            [("ZRANGEBYSCORE", self.keys.index(b), first, "+inf", "LIMIT", 0, 1) for b in buckets]
        )
        return min((chunk_parts(key)[1] for reply in replies for key in reply), default=None)

    def _indexed(self, stream: Stream, first: int, last: int) -> list[tuple[int, str]]:
        replies = self.client.run_all(
            [("ZRANGEBYSCORE", self.keys.index(b), first, last) for b in range(BUCKETS)]
        )
        parts = (chunk_parts(key) for reply in replies for key in reply)
        return sorted((minute, device) for kind, minute, device in parts if kind == stream)

    def _fetch(self, stream: Stream, wanted: list[tuple[int, str]]) -> Iterator[Chunk]:
        replies = self.client.run_all(
            [("GET", self.keys.chunk(bucket_of(one[1]), stream, *one)) for one in wanted]
        )
        for (minute, device), entries in zip(wanted, replies, strict=True):
            if entries:
                yield Chunk(minute, device, entries)
