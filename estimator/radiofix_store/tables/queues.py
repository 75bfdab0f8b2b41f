"""Messages that wait to be sent, in a table of their own."""

import time
from collections.abc import Iterable

import msgspec

from radiofix_store.backends.base import KeyValueStore, TableKey


class Post(msgspec.Struct, frozen=True):
    """One message."""

    id: str  # the same each time that it is sent
    device: str | None  # that it tells of
    body: bytes
    queued: float = msgspec.field(default_factory=time.time)
    v: int = 1


class Queue:
    """Keys sort in the order in which the posts were queued."""

    def __init__(self, kv: KeyValueStore, table: str) -> None:
        self._kv, self.table = kv, table

    def cells(self, posts: Iterable[Post]) -> dict[TableKey, bytes | None]:
        """What to write in order to add these."""
        now = time.time_ns()
        return {
            (self.table, f"{now:020}/{n:06}/{post.id}"): msgspec.msgpack.encode(post)
            for n, post in enumerate(posts)
        }

    def count(self) -> int:
        """How many wait."""
        return self._kv.count(self.table)

    def waiting(self) -> list[str]:
        """Their keys, the oldest first."""
        return sorted(key for key, _ in self._kv.items(self.table))

    def get(self, key: str) -> Post | None:
        """None once it has been sent or erased."""
        stored = self._kv.get(self.table, key)
        return _decode(stored) if stored else None

    def remove(self, keys: Iterable[str]) -> None:
        """Take posts out. After a crash they may be back."""
        if changes := {(self.table, key): None for key in keys}:
            self._kv.write(changes, durable=False)

    def erase(self, device: str) -> None:
        """Take out all that tell of a device."""
        items = self._kv.items(self.table)
        self._kv.write({(self.table, k): None for k, v in items if _decode(v).device == device})


_decode = msgspec.msgpack.Decoder(Post).decode
