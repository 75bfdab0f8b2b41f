"""What a database must provide. Every role of the store is built on these interfaces."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from radiofix_schemas.errors import RadiofixError

if TYPE_CHECKING:
    from radiofix_store.history.archive import Archive
    from radiofix_store.migrations.old_tables import OldTables

STAMP_BYTES = 8  # a stored device state starts with a random stamp, which compare-and-set compares
LEASE_SECONDS = 3.0  # how long a service, a deadline or an unsent event is left to one worker
REVISIONS = "revisions"
"""The table that holds, for each other table, a value that changes with every write to it."""
READERS = HISTORY, ALERTS = "history", "alerts"  # of a site's log
SENDER = "sender"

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
    deadline: float  # when a worker must next look at the device, on the site's clock
    outbox: Sequence[bytes] = ()  # messages to keep until they are reported as sent
    entry: bytes = b""  # for the site's log
    parked: Sequence[bytes] = ()  # scans to add to its backlog
    taken: Sequence[bytes] = ()  # scans to remove from it


class Claimed(NamedTuple):
    """Work that was due, leased to the caller for LEASE_SECONDS."""

    devices: list[str]  # whose deadline has passed
    messages: list[tuple[str, bytes]]  # unsent, each with its device
    more: bool  # the limit cut it short


class Entry(NamedTuple):
    """One entry of a log."""

    device: str  # that it tells of; empty for none
    packed: bytes
    number: int = 0  # given by the log; it rises with each entry of the device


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
        append: Mapping[str, Sequence[Entry]] | None = None,
        durable: bool = True,
        when_full: bool = False,
    ) -> bool:
        """Set values, or delete them with None, all at once; False if `expect` does not hold.

        `append` adds entries to queues, by name. A durable write returns only when it would
        survive a crash. One that the freeing of space depends on is made even `when_full`.
        """


class DeviceStateTable(ABC):
    """Each device's state, deadline and backlog, and the outbox."""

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
    def parked(self, devices: Sequence[str], limit: int) -> list[list[bytes]]:
        """The first `limit` scans of each device's backlog, in byte order."""

    @abstractmethod
    def count_parked(self) -> int:
        """How many scans all the backlogs hold."""

    @abstractmethod
    def items(self) -> Iterator[tuple[str, bytes]]:
        """Every device and its state, once each."""

    @abstractmethod
    def count(self) -> int:
        """How many devices have a state."""

    @abstractmethod
    def erase(self, device: str) -> None:
        """Remove a device's state, deadline, backlog and unsent messages."""


class Log(ABC):
    """Entries in sequence, and a cursor for each reader. One is kept until all have passed it."""

    @abstractmethod
    def append(self, entries: Sequence[Entry]) -> None:
        """Add entries by themselves."""

    @abstractmethod
    def lag(self, reader: str) -> int:
        """How many entries lie beyond a reader's cursor."""

    @abstractmethod
    def read(self, reader: str, limit: int, device: str | None = None) -> list[Entry]:
        """Entries beyond the cursor, perhaps of one device: all, or else `limit` or a few more.

        Those of any one device are its oldest, in their order.
        """

    @abstractmethod
    def advance(self, entries: Sequence[Entry], *readers: str) -> None:
        """Move cursors past what was read of all devices, or past the start of that."""

    @abstractmethod
    def erase(self, device: str) -> None:
        """Remove a device's entries, read or not."""


class SiteTables(NamedTuple):
    """The tables of one site."""

    kv: KeyValueStore
    states: DeviceStateTable
    log: Log  # of what happened to devices; `DeviceStateTable.commit` appends to it
    queue: Callable[[str], Log]  # by name, a log with the one reader SENDER


class Database(ABC):
    """A connection, shared by sites and threads. Every failure is a StoreError."""

    name: str
    """Its URL, without any password."""

    @abstractmethod
    def tables(self, site: str) -> SiteTables:
        """The tables of one site."""

    def has_site(self, site: str) -> bool:
        """Whether anything is stored of a site, beyond the format that opening it notes."""
        tables = self.tables(site)
        written = {table for table, _ in tables.kv.items(REVISIONS)}
        return bool(written - {"format"} or tables.states.count())

    def sites(self) -> list[str]:
        """The names of those that it has, and that this login may see."""
        return [site for site in sorted(self._opened_sites()) if self.has_site(site)]

    @abstractmethod
    def _opened_sites(self) -> set[str]: ...

    @abstractmethod
    def archive(self, site: str) -> "Archive":
        """Where a site's history is kept, unless it has a history database."""

    @abstractmethod
    def old_tables(self, site: str) -> "OldTables":
        """What only older formats have, for the store's upgrade."""

    @abstractmethod
    def risks(self) -> list[str]:
        """Settings under which it could lose models or surveys, each with its fix."""

    def unchecked(self) -> list[str]:
        """What `risks` was not allowed to look at."""
        return []

    @abstractmethod
    def scrub(self) -> bool:
        """Rewrite the files on disk that may still hold deleted data. False if that is refused."""

    @abstractmethod
    def close(self) -> None:
        """Close the connection."""
