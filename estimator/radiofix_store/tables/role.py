"""What every role of the store declares about its tables."""

from collections.abc import Sequence

from radiofix_store.backends.base import KeyValueStore


class Role:
    """Backups and `forget` go through all of a store's roles, and so need no list of their own."""

    backed_up: Sequence[str] = ()
    """Its tables that a backup copies whole, each before those that it refers to."""

    def __init__(self, kv: KeyValueStore) -> None:
        self._kv = kv

    def erase(self, device: str) -> None:
        """Remove all that tells of a device. Most roles hold nothing of one."""
