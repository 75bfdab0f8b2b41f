"""One SQLite file, its tables, and transactions on it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from radiofix_store.backends.base import StoreError

_PAGE_ROWS = 500
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = 16777216;
CREATE TABLE IF NOT EXISTS shelf (
    site TEXT, name TEXT, key TEXT, value BLOB, PRIMARY KEY (site, name, key));
CREATE TABLE IF NOT EXISTS tracks (
    site TEXT, device TEXT, deadline REAL, record BLOB, PRIMARY KEY (site, device));
CREATE INDEX IF NOT EXISTS tracks_due ON tracks (site, deadline);
CREATE TABLE IF NOT EXISTS outbox (
    site TEXT, device TEXT, message BLOB, deadline REAL, PRIMARY KEY (site, device, message));
CREATE TABLE IF NOT EXISTS log (
    id INTEGER PRIMARY KEY AUTOINCREMENT, site TEXT, name TEXT, device TEXT, entry BLOB);
CREATE INDEX IF NOT EXISTS log_by_name ON log (site, name);
CREATE TABLE IF NOT EXISTS cursors (
    site TEXT, name TEXT, reader TEXT, id INTEGER, PRIMARY KEY (site, name, reader)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS backlog (
    site TEXT, device TEXT, scan BLOB, PRIMARY KEY (site, device, scan)) WITHOUT ROWID;
"""


class SqliteFile:
    """One connection that threads take turns on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        if path.is_absolute():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif not path.parent.is_dir():
            raise StoreError(
                f"there is no folder {path.parent} here; an absolute path takes a fourth slash:"
                f" sqlite:////{path}"
            )
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its side files the same mode
        with self._translating_errors():
            self._link = sqlite3.connect(
                path, timeout=10, isolation_level=None, check_same_thread=False
            )
            self._link.executescript(_SCHEMA)

    def query(self, sql: str, *values: object) -> list[Any]:
        """Run one statement on its own, and return its rows."""
        with self._lock, self._translating_errors():
            return self._link.execute(sql, values).fetchall()

    def pages(self, sql: str, *values: object, after: tuple[object, ...]) -> Iterator[Any]:
        """Rows, a page at a time so that other threads get their turn.

        The query sorts by its first columns, and its last placeholders take the values that
        those must exceed, starting from `after`.
        """
        while rows := self.query(f"{sql} LIMIT {_PAGE_ROWS}", *values, *after):
            yield from rows
            after = rows[-1][: len(after)]

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """Write all or nothing. A durable transaction also survives a power cut."""
        with self._lock, self._translating_errors():
            self._link.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with self._link:
                self._link.execute("BEGIN IMMEDIATE")
                yield self._link

    def close(self) -> None:
        """Close the file."""
        with self._lock:
            self._link.close()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(f"the store at {self.path} failed: {error}") from error
