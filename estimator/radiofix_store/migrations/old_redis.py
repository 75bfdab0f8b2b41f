"""The keys that only older Redis stores have."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from radiofix_store.backends.redis.archive import RedisArchive
from radiofix_store.backends.redis.client import Client
from radiofix_store.backends.redis.keys import Keys
from radiofix_store.history.blocks import unpack_rows
from radiofix_store.history.records import Total, batched
from radiofix_store.migrations import archive_2
from radiofix_store.migrations.old_tables import Chunk, OldTables, Stream

# KEYS: the index and the size of history of format 1, then the chunks to remove.
_DROP_CHUNKS = """
redis.call('DEL', unpack(KEYS, 2))
redis.call('ZREM', KEYS[1], unpack(KEYS, 3))
"""
_KEYS_AT_ONCE = 500  # keeps each command short, since it holds up the server
_MINUTES_AT_ONCE = 60


@dataclass(frozen=True)
class OldRedisTables(OldTables):
    """A chunk is a string whose key ends in `STREAM/MINUTE/DEVICE`. Each bucket has an index."""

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
        for bucket in self.keys.buckets:
            index, size = f"{bucket}chunks", f"{bucket}size"
            oldest = ("ZRANGEBYSCORE", index, 0, minute, "LIMIT", 0, _KEYS_AT_ONCE)
            while chunks := self.client.run(*oldest):
                self.client.run("EVAL", _DROP_CHUNKS, len(chunks) + 2, index, size, *chunks)

    @contextmanager
    def journal(self, name: str) -> Iterator[list[bytes]]:
        keys = [bucket + name for bucket in self.keys.buckets]
        replies = self.client.run_all([("ZRANGE", key, 0, -1) for key in keys])
        yield [entry for reply in replies for entry in reply]
        self.client.run_all([("UNLINK", key) for key in keys])

    def upgrade_archive(self) -> None:
        """Format 2 has its totals in one hash, by hour."""
        with RedisArchive(self.client, self.keys).transaction() as held:
            stored = {int(h): rows for h, rows in self.client.fields(self.keys.archive("totals"))}
            totals = (Total(h, *row) for h in sorted(stored) for row in unpack_rows(stored[h]))
            archive_2.upgrade(held, totals)
            held.drop("totals")

    def _indexed(self, command: str, *arguments: object) -> list[tuple[str, int, str, bytes]]:
        """The stream, minute, device and key of the chunks that a query finds in every index."""
        commands = [(command, f"{bucket}chunks", *arguments) for bucket in self.keys.buckets]
        found = []
        for key in (key for reply in self.client.run_all(commands) for key in reply):
            stream, minute, device = key.decode().partition("}:")[2].split("/", 2)
            found.append((stream, int(minute), device, key))
        return found
