"""What a database must provide of the tables that only older formats have."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple

Stream = Literal["points", "events"]


class Chunk(NamedTuple):
    """Some of a device's history of format 1, within one minute."""

    minute: int  # since the Unix epoch
    device: str
    entries: bytes


class OldTables(ABC):
    """One site's chunks of format 1, and its queues of format 2."""

    @abstractmethod
    def extent(self) -> tuple[int, int] | None:
        """The first and last minute that have chunks, if any do."""

    @abstractmethod
    def chunks(self, stream: Stream) -> Iterator[Chunk]:
        """All of a stream, by minute."""

    @abstractmethod
    def drop_until(self, minute: int) -> None:
        """Remove this minute and all before it."""

    @abstractmethod
    def journal(self, name: str) -> AbstractContextManager[list[bytes]]:
        """What a store of format 2 has in its "journal" or "feed". It is deleted afterwards."""

    def upgrade_archive(self) -> None:  # noqa: B027
        """Bring the store's own archive to format 3. One in SQL does that when it is opened."""
