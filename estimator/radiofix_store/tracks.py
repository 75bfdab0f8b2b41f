"""The devices of a site, for those who only look."""

from collections.abc import Iterator

from radiofix_store.backend import TrackTable
from radiofix_store.record import Record


class Tracks:
    """Reads records. Workers write them through `table`."""

    def __init__(self, table: TrackTable) -> None:
        self.table = table

    def get(self, device: str) -> Record | None:
        """One device's record."""
        (stored,) = self.table.read([device])
        return Record.unpack(stored) if stored else None

    def all(self) -> Iterator[tuple[str, Record]]:
        """Every device and its record, in no order."""
        return ((device, Record.unpack(stored)) for device, stored in self.table.items())
