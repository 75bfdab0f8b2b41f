"""Keeping what has been worked out from some tables until one of them changes."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from radiofix_store.store import Store

T = TypeVar("T")


class Following(Generic[T]):
    """Reading costs one small request while nothing changes."""

    def __init__(self, store: Store, tables: Sequence[str], load: Callable[[], T]) -> None:
        self._store, self._tables, self._load = store, tables, load
        self._cached: tuple[list[bytes | None], T] | None = None

    def get(self) -> T:
        """The same object for as long as none of the tables has changed."""
        revisions, cached = [*map(self._store.revisions().get, self._tables)], self._cached
        if not cached or cached[0] != revisions:
            self._cached = cached = revisions, self._load()
        return cached[1]
