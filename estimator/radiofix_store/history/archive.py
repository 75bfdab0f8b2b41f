"""What a database must provide to keep one site's history."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Self

from pydantic import BaseModel

from radiofix_schemas.errors import RadiofixError
from radiofix_store.history.blocks import Block, Kind
from radiofix_store.history.records import HISTORY_VERSION, Stay, Total, UsageBlock

LOCK_SECONDS = 30.0  # that a transaction waits for another


class HistoryError(RadiofixError):
    """The history database cannot do what was asked. Live positions do not depend on it."""


class Notes(BaseModel):
    """What an archive remembers about itself."""

    v: int = HISTORY_VERSION
    days: float | None = None  # the retention last set, which so outlives a wiped store
    trimmed_until: float = 0.0  # Unix seconds before which everything has expired
    expired_at: float = 0.0  # the time that this went by
    erased_in: int = 0  # the hour in which a device was last erased
    thinned_until: int = 0  # the hour before which points were thinned for want of space
    dropped_until: int = 0  # the hour before which they were dropped
    unsummed: set[int] = set()  # hours whose stays have changed since their totals were made
    ungrouped: set[int] = set()  # hours whose usage is out of date
    grouping: int | None = None  # the digest of the groups and time zone that the rest has


class Archive(ABC):
    """Read it at any time, and write to it only in a `transaction`. Ranges include both ends."""

    name: str
    """Its URL, without any password."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Self]:
        """The archive for one writer at a time, whose changes are kept whole or not at all."""

    @abstractmethod
    def notes(self) -> Notes:
        """Its notes; blank ones at first."""

    @abstractmethod
    def put_notes(self, notes: Notes) -> None:
        """Replace its notes."""

    @abstractmethod
    def blocks(
        self, kind: Kind, devices: Collection[str] | None, first: int, last: int
    ) -> Iterator[Block]:
        """The blocks of some devices, or of all, from one hour to another, by hour."""

    @abstractmethod
    def put_blocks(self, kind: Kind, blocks: Sequence[Block]) -> None:
        """Store blocks in place of any of the same hour and device. An empty one deletes."""

    @abstractmethod
    def stays(self, devices: Collection[str] | None, since: float, until: float) -> Iterator[Stay]:
        """Those that touch a range, by their end. They may be cut off outside of its hours."""

    @abstractmethod
    def replace_stays(self, removed: Collection[Stay], added: Collection[Stay]) -> None:
        """Remove stays as `stays` gave them, and add others."""

    @abstractmethod
    def totals(self, first: int, last: int) -> Iterator[Total]:
        """The totals from one hour to another, by hour."""

    @abstractmethod
    def put_totals(self, hour: int, totals: Sequence[Total]) -> None:
        """Replace all the totals of an hour."""

    @abstractmethod
    def summed_hours(self) -> list[int]:
        """The hours that have totals."""

    @abstractmethod
    def usage(self, groups: Collection[str] | None, first: int, last: int) -> Iterator[UsageBlock]:
        """The usage of some groups, or of all, from one day to another, by day."""

    @abstractmethod
    def put_usage(self, blocks: Sequence[UsageBlock]) -> None:
        """Store usage in place of any of the same day and group. An empty block deletes."""

    @abstractmethod
    def delete_before(self, time: float, totals_hour: int) -> None:
        """Remove the whole blocks before a time, cut stays off there, and remove old sums."""

    @abstractmethod
    def erase(self, device: str) -> None:
        """Remove a device's points, stays and events."""

    @abstractmethod
    def size(self) -> int:
        """About how many bytes it takes."""

    @abstractmethod
    def capacity(self, size: int) -> int | None:
        """How large it may be unless a limit is set, given its size. None if that is not known."""

    def reserving(self) -> AbstractContextManager[object]:
        """Hold back the space that committing will need, while something else is written."""
        return nullcontext()

    def scrub(self) -> None:  # noqa: B027
        """Rewrite the files of its own that may still hold deleted data."""

    def close(self) -> None:  # noqa: B027
        """Close the connections of its own."""
