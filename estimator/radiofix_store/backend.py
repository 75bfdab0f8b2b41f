"""What a database must provide. Every role of the store is built on these three interfaces."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from radiofix_schemas.errors import RadiofixError

STAMP_BYTES = 8  # a stored device state starts with a random stamp, which compare-and-set compares
LEASE_SECONDS = 3.0  # how long a claimed deadline or a new outbox entry is left to one worker
REVISIONS = "revisions"
"""The table that holds, for each other table, a value that changes with every write to it."""

Stream = Literal["points", "events"]
STREAMS: tuple[Stream, ...] = ("points", "events")
TableKey = tuple[str, str]
"""A table and a key in it."""


class StoreError(RadiofixError):
    """The store cannot do what was asked."""


class UnreachableError(StoreError):
    """The store is down, full or still starting, so it is worth trying again."""


class Write(NamedTuple):
    """All that one update of a device changes. It is applied whole or not at all."""

    device: str
    expected: bytes  # the stamp that was read; empty for a device that was not there
    state: bytes  # starts with a new stamp; empty to remove the device
    deadline: float  # when a worker must next look at the device, in Unix seconds
    points: bytes = b""  # to append to its history
    events: bytes = b""
    outbox: Sequence[bytes] = ()  # messages to keep until they are reported as sent


class Claimed(NamedTuple):
    """Work that was due, leased to the caller for LEASE_SECONDS."""

    devices: list[str]  # whose deadline has passed
    messages: list[tuple[str, bytes]]  # unsent, each with its device
    more: bool  # the limit cut it short


class Chunk(NamedTuple):
    """Some of a device's history within one minute."""

    minute: int  # since the Unix epoch
    device: str
    entries: bytes


class KeyValueStore(ABC):
    """A site's tables of keys and values."""

    @abstractmethod
    def get(self, table: str, key: str) -> bytes | None:
        """One value."""

    @abstractmethod
    def items(self, table: str) -> Iterator[tuple[str, bytes]]:
        """Every key and value of a table, once each, in no order."""

    @abstractmethod
    def count(self, table: str) -> int:
        """How many keys a table has."""

    @abstractmethod
    def write(
        self,
        changes: Mapping[TableKey, bytes | None],
        *,
        expect: tuple[TableKey, bytes | None] | None = None,
        durable: bool = True,
    ) -> bool:
        """Set values, or delete them with None, all at once; False if `expect` does not hold.

        A durable write returns only when it would survive a crash.
        """


class DeviceStateTable(ABC):
    """Each device's state and deadline, and the outbox."""

    @abstractmethod
    def read(self, devices: Sequence[str]) -> list[bytes | None]:
        """The states of some devices, in their order."""

    @abstractmethod
    def commit(self, writes: Sequence[Write], now: float) -> list[bool]:
        """Apply each write whose device still has the expected stamp. Say which were applied."""

    @abstractmethod
    def claim(self, now: float, limit: int) -> Claimed:
        """Lease about `limit` devices whose deadline is due, and as many unsent messages."""

    @abstractmethod
    def sent(self, messages: Iterable[tuple[str, bytes]]) -> None:
        """Take devices' messages out of the outbox."""

    @abstractmethod
    def items(self) -> Iterator[tuple[str, bytes]]:
        """Every device and its state, once each."""

    @abstractmethod
    def count(self) -> int:
        """How many devices have a state."""

    @abstractmethod
    def erase(self, device: str) -> None:
        """Remove a device's state, deadline and unsent messages."""


class HistoryTable(ABC):
    """The chunks that `DeviceStateTable.commit` appends to."""

    @abstractmethod
    def chunks(self, stream: Stream, first: int, last: int, device: str | None) -> Iterator[Chunk]:
        """The chunks from one minute to another, both included, by minute."""

    @abstractmethod
    def append(self, stream: Stream, chunks: Sequence[Chunk]) -> None:
        """Add chunks, such as those of a backup."""

    @abstractmethod
    def extent(self) -> tuple[int | None, int]:
        """The oldest minute, and the size of all history in bytes."""

    @abstractmethod
    def drop_until(self, minute: int) -> None:
        """Remove this minute and all before it."""

    @abstractmethod
    def erase(self, device: str) -> None:
        """Remove a device's history."""


class Database(ABC):
    """A connection, shared by sites and threads. Every failure is a StoreError."""

    name: str
    """Its URL, without any password."""

    @abstractmethod
    def tables(self, site: str) -> tuple[KeyValueStore, DeviceStateTable, HistoryTable]:
        """The tables of one site."""

    @abstractmethod
    def risks(self) -> list[str]:
        """Settings under which it could lose models or surveys, each with its fix."""

    @abstractmethod
    def scrub(self) -> None:
        """Rewrite the files on disk that may still hold deleted data."""

    @abstractmethod
    def close(self) -> None:
        """Close the connection."""
