"""What every role of the store declares about its tables."""

from collections.abc import Sequence

from radiofix_store.backends.base import KeyValueStore, TableKey


class Role:
    """Backups and `forget` go through all of a store's roles, and so need no list of their own."""

    backed_up: Sequence[str] = ()
    """Its tables that a backup copies whole, each before those that it refers to."""

    def __init__(self, kv: KeyValueStore) -> None:
        self._kv = kv

    def restoring(self, cells: dict[TableKey, bytes | None]) -> None:
        """Amend the cells that a restore is about to put in place of all the site's."""

    def erase(self, device: str) -> None:
        """Remove all that tells of a device, given by id or, to a `NamedRole`, by name."""
