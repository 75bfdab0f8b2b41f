"""What a database must provide to keep one site's history."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from secrets import token_hex
from typing import Literal, Self

from pydantic import BaseModel

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.versions import upgrade
from radiofix_store import migrations
from radiofix_store.history.blocks import Block
from radiofix_store.history.records import Stay, Total
from radiofix_store.history.times import Wanted

ARCHIVE_VERSION = 3
LOCK_SECONDS = 30.0  # that a transaction waits for another

BlockTable = Literal["points", "events", "point_segments", "event_segments", "usage"]
Only = Collection[str] | None
"""Some devices or groups, or None for all."""


class HistoryError(RadiofixError):
    """The history database cannot do what was asked. Live positions do not depend on it."""


class Notes(BaseModel):
    """What an archive remembers about itself. Times are Unix seconds."""

    v: int = ARCHIVE_VERSION
    days: float | None = None  # the retention last set, which so outlives a wiped store
    expired_at: float = 0.0  # when expiry last ran,
    cutoff: float = 0.0  # and before which time it deleted
    trimmed_until: float = 0.0  # the latest cutoff ever; usage before it cannot be counted again
    thinned_until: int = 0  # the hour before which points were thinned for want of space
    dropped_until: int = 0  # the hour before which they were dropped
    unsummed: dict[int, str] = {}  # hours whose usage is out of date, each with its last change
    grouping: int | None = None  # the digest of the groups and time zone of all other usage
    stamp: str = ""  # random, and written before a move, to tell whether two URLs reach one archive


class Archive(ABC):
    """Read it at any time, and write to it only in a `transaction`. Ranges include both ends."""

    name: str
    """Its URL, without any password."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Self]:
        """The archive for one writer at a time, whose changes are kept whole or not at all."""

    def notes(self) -> Notes:
        """Its notes; blank ones at first. A newer format is refused."""
        notes = json.loads(self._stored_notes() or "{}")
        version, name = notes.pop("v", ARCHIVE_VERSION), f"the history at {self.name}"
        return Notes(**upgrade(notes, version, ARCHIVE_VERSION, migrations.ARCHIVE, name))

    def note(self, **changes: object) -> None:
        """Change some of its notes."""
        self.put_notes(self.notes().model_copy(update=changes))

    def note_unsummed(self, hours: Collection[int]) -> None:
        """Note that the stays of some hours have changed."""
        if hours:
            self.note(unsummed=self.notes().unsummed | dict.fromkeys(hours, token_hex(4)))

    @abstractmethod
    def _stored_notes(self) -> str | bytes | None: ...

    @abstractmethod
    def put_notes(self, notes: Notes) -> None:
        """Replace its notes."""

    @abstractmethod
    def periods(self, table: BlockTable, first: int, last: int) -> list[int]:
        """Those in a range that have blocks, in order."""

    @abstractmethod
    def blocks(self, table: BlockTable, period: int, keys: Only = None) -> Iterator[Block]:
        """The blocks of one period."""

    @abstractmethod
    def add(self, table: BlockTable, blocks: Sequence[Block]) -> None:
        """Store blocks whose places are free."""

    @abstractmethod
    def remove(self, table: BlockTable, first: int, last: int, keys: Only = None) -> None:
        """Delete the blocks of a range of periods."""

    def put(self, table: BlockTable, period: int, packed: dict[str, bytes]) -> None:
        """Replace some blocks of one period, by key. An empty one deletes."""
        if packed:
            self.remove(table, period, period, packed)
            self.add(table, [Block(period, key, one) for key, one in packed.items() if one])

    @abstractmethod
    def stays(self, devices: Only, since: float, until: float) -> Iterator[Stay]:
        """Those that touch a range, by their end. They may be cut off outside of its hours."""

    def stays_in(self, wanted: Wanted, since: float, until: float) -> Iterator[Stay]:
        """The `wanted` ones of all devices. They may come in any order, in pieces, and twice."""
        stays = self.stays(None, since, until)
        return (one for one in stays if wanted(one.floor, one.zone).touches(one.since, one.until))

    @abstractmethod
    def replace_stays(self, removed: Collection[Stay], added: Collection[Stay]) -> None:
        """Remove stays as `stays` gave them, and add others."""

    @abstractmethod
    def expire_stays(self, time: float) -> None:
        """Remove the stays before a time, and cut off those that cross it."""

    @abstractmethod
    def erase_stays(self, device: str) -> None:
        """Remove a device's stays."""

    def put_totals(self, first: int, last: int, totals: Sequence[Total]) -> None:  # noqa: B027
        """Replace a range of hours in the copy that others read with SQL, if it has one."""

    @abstractmethod
    def size(self) -> int:
        """About how many bytes it takes. It is a running sum, so it costs one small read."""

    def capacity(self, size: int) -> int | None:  # noqa: ARG002
        """How large it may be unless a limit is set, given its size. None if that is not known."""
        return None

    def reserving(self) -> AbstractContextManager[object]:
        """Hold back the space that committing will need, while something else is written."""
        return nullcontext()

    def scrub(self) -> None:  # noqa: B027
        """Rewrite the files of its own that may still hold deleted data."""

    def close(self) -> None:  # noqa: B027
        """Close the connections of its own."""
