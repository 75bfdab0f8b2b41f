"""One SQLite file, its tables, and transactions on it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from radiofix_store.backends.base import StoreError

TIMEOUT_SECONDS = 10.0  # of waiting for another connection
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
DROP INDEX IF EXISTS tracks_due;
CREATE TABLE IF NOT EXISTS generation AS SELECT randomblob(8) AS stamp;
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


def connect(path: Path) -> sqlite3.Connection:
    """For any thread, with no implicit transactions."""
    return sqlite3.connect(path, TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False)


def live_path(store: Path) -> Path:
    """The file beside a store's for what changes every second."""
    return Path(f"{store.resolve()}-live")


def history_path(store: Path) -> Path:
    """The file beside a store's for its history."""
    path = store.resolve()
    return path.with_stem(f"{path.stem}-history")


class SqliteFile:
    """One connection that threads take turns on."""

    _synced = "main"  # the store's schema name in this connection

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        try:
            self._link = self._open()
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from error

    def query(self, sql: str, *values: object) -> list[Any]:
        """Run one statement on its own, and return its rows."""
        with self._turn() as link:
            return link.execute(sql, values).fetchall()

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
        with self._turn() as link, self._begin(durable=durable):
            yield link

    def close(self) -> None:
        """Close the file."""
        with self._lock:
            self._link.close()

    def _open(self) -> sqlite3.Connection:
        path = self.path
        if path.is_absolute():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif not path.parent.is_dir():
            raise StoreError(
                f"there is no folder {path.parent} here; an absolute path takes a fourth slash:"
                f" sqlite:////{path}"
            )
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its side files the same mode
        return connect(path).executescript(_SCHEMA).connection

    def _begin(self, *, durable: bool) -> sqlite3.Connection:
        self._link.execute(f"PRAGMA {self._synced}.synchronous = {'FULL' if durable else 'NORMAL'}")
        return self._link.execute("BEGIN IMMEDIATE").connection

    @contextmanager
    def _turn(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._current()
            except (sqlite3.Error, OSError) as error:
                raise self._failure(error) from error

    def _current(self) -> sqlite3.Connection:
        return self._link

    def _failure(self, error: Exception) -> StoreError:
        return StoreError(f"the store at {self.path} failed: {error}")
