"""Messages that wait to be sent, in a log that has one reader."""

import time
from collections.abc import Iterable, Sequence

import msgspec

from radiofix_store.backends.base import SENDER, Entry, SiteTables

Appended = dict[str, list[Entry]]
"""By queue, as `KeyValueStore.write` takes them."""


class Post(msgspec.Struct, frozen=True):
    """One message."""

    id: str  # the same each time that it is sent
    device: str | None  # that it tells of
    body: bytes
    queued: float = msgspec.field(default_factory=time.time)
    v: int = 1

    @staticmethod
    def of(entry: Entry) -> "Post":
        """The post in an entry of a queue."""
        return _decode(entry.packed)


class Queue:
    """Posts in the order in which they were added."""

    def __init__(self, tables: SiteTables, name: str) -> None:
        self._name, self._log = name, tables.queue(name)

    def adding(self, posts: Iterable[Post]) -> Appended:
        """What to append in order to add these in a write of other things."""
        return {self._name: [Entry(p.device or "", msgspec.msgpack.encode(p)) for p in posts]}

    def add(self, *posts: Post) -> None:
        """Add these by themselves."""
        self._log.append(self.adding(posts)[self._name])

    def count(self) -> int:
        """How many wait."""
        return self._log.lag(SENDER)

    def oldest(self, limit: int | None = None) -> list[Entry]:
        """The first so many that wait, or all."""
        return self._log.read(SENDER, limit or self.count())

    def remove(self, oldest: Sequence[Entry]) -> None:
        """Take the first posts out. After a crash they may be back."""
        self._log.advance(oldest, SENDER)

    def erase(self, device: str) -> None:
        """Take out all that tell of a device."""
        self._log.erase(device)


_decode = msgspec.msgpack.Decoder(Post).decode
