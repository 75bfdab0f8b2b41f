"""A disposable file beside the store's, for what changes every second: a write-back cache.

It is never synced and its small WAL is overwritten in place, so the operating system merges many
commits into one write of a few pages. Other processes see each at once, and kill -9 loses none.

SQLite commits two WAL files one after the other, so no change is split between them. Instead a
live row names its `base`, the stored value that it overlays, and counts only while that is there.
A read opens this file before the store's, so it cannot miss a row that is moving to the store.
"""

import os
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from radiofix_store.backends.base import STAMP_BYTES, StoreError
from radiofix_store.backends.sqlite.file import TIMEOUT_SECONDS, SqliteFile, connect, live_path

_LIVE_WAL_PAGES, _STORE_WAL_PAGES = 12, 1_000  # after which a WAL is reused from its start
_DAMAGED = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR
_SCHEMA = """
PRAGMA synchronous = OFF;
PRAGMA page_size = 1024;
PRAGMA journal_mode = WAL;
CREATE TABLE live_shelf (
    site TEXT, name TEXT, key TEXT, crc INTEGER, base BLOB, value BLOB,
    PRIMARY KEY (site, name, key));
CREATE TABLE live_tracks (
    site TEXT, device TEXT, crc INTEGER, base BLOB, deadline REAL, record BLOB,
    PRIMARY KEY (site, device));
"""
# A power cut may leave pages of different ages, which SQLite does not notice within a value.
_FAULTS = """
SELECT 1 FROM pragma_integrity_check WHERE integrity_check != 'ok'
UNION ALL SELECT 1 FROM live_shelf WHERE crc != crc32(value)
UNION ALL SELECT 1 FROM live_tracks WHERE crc != crc32(record)
"""
# The base of a cell that the store lacks is the store's generation. A null value is a tombstone.
_SESSION = f"""
PRAGMA main.synchronous = OFF;
PRAGMA main.journal_size_limit = 16777216;
PRAGMA store.journal_size_limit = 16777216;
PRAGMA wal_autocheckpoint = {_LIVE_WAL_PAGES};
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
CREATE TEMP VIEW new_cells AS
    SELECT site, name, key, live.value FROM live_shelf live LEFT JOIN shelf USING (site, name, key)
    WHERE base = coalesce(shelf.value, (SELECT stamp FROM generation));
CREATE TEMP VIEW cells AS
    SELECT * FROM new_cells WHERE value NOT NULL
    UNION ALL SELECT * FROM shelf old WHERE NOT EXISTS (
        SELECT 1 FROM new_cells WHERE (site, name, key) = (old.site, old.name, old.key));
CREATE TEMP VIEW states AS
    SELECT old.site, old.device, substr(old.record, 1, {STAMP_BYTES}) AS base,
        coalesce(live.deadline, old.deadline) AS deadline,
        coalesce(live.record, old.record) AS record
    FROM tracks old LEFT JOIN live_tracks live ON (live.site, live.device, live.base)
        = (old.site, old.device, substr(old.record, 1, {STAMP_BYTES}));
"""  # noqa: S608 (constants)
PUT_STATE = (
    "INSERT INTO live_tracks VALUES (?1, ?2, crc32(?5), ?3, ?4, ?5) ON CONFLICT DO UPDATE"
    " SET (crc, base, deadline, record) = (excluded.crc, ?3, ?4, ?5)"
)
PUT_CELL = (
    "INSERT INTO live_shelf SELECT ?1, ?2, ?3, crc32(?4), coalesce((SELECT value FROM shelf"
    " WHERE (site, name, key) = (?1, ?2, ?3)), stamp), ?4 FROM generation WHERE true"
    " ON CONFLICT DO UPDATE SET (crc, base, value) = (excluded.crc, excluded.base, ?4)"
)
SAVE_CELLS = (
    "INSERT INTO shelf SELECT * FROM new_cells WHERE value NOT NULL AND {}"
    " ON CONFLICT DO UPDATE SET value = excluded.value"
)
_SAVE = f"""
UPDATE tracks SET (deadline, record) = (live.deadline, live.record) FROM live_tracks live
    WHERE (live.site, live.device, base)
        = (tracks.site, tracks.device, substr(tracks.record, 1, {STAMP_BYTES}));
DELETE FROM shelf
    WHERE (site, name, key) IN (SELECT site, name, key FROM new_cells WHERE value IS NULL);
{SAVE_CELLS.format("true")};
UPDATE generation SET stamp = randomblob(8)
"""  # noqa: S608 (constants)
_DROP_SAVED = """
DELETE FROM live_tracks AS live WHERE NOT EXISTS (
    SELECT 1 FROM states WHERE (site, device, base) = (live.site, live.device, live.base));
DELETE FROM live_shelf WHERE (site, name, key) NOT IN (SELECT site, name, key FROM new_cells)
"""


class LiveFile(SqliteFile):
    """A connection to both files, whose views `states` and `cells` give the newest of each row.

    If the live file is lost or damaged, an empty one takes its place.
    """

    _synced = "store"

    def __init__(self, store: SqliteFile) -> None:
        self._store, self._store_path = store, store.path.resolve()
        self._inode: int | None = None  # of the file that is open, unless that is damaged
        super().__init__(live_path(store.path))

    @contextmanager
    def overlay(self) -> Iterator[sqlite3.Connection]:
        """Write to the live file alone, all or nothing. It waits for no writer of the store."""
        with self._turn() as link, link:
            link.execute("BEGIN")
            link.execute("DELETE FROM live_tracks WHERE false")  # IMMEDIATE would lock both files
            yield link

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """Write to both files. The live one is committed first."""
        with self._turn() as link:
            link.execute(f"PRAGMA wal_autocheckpoint = {_STORE_WAL_PAGES}")  # it is for both files
            try:
                with self._begin(durable=durable):
                    yield link
            finally:
                link.execute(f"PRAGMA wal_autocheckpoint = {_LIVE_WAL_PAGES}")

    def save(self) -> None:
        """Move what is live to the store."""
        for statements in (_SAVE, _DROP_SAVED):
            with self.transaction() as link:
                for statement in statements.split(";"):  # executescript would commit first
                    link.execute(statement)

    def scrub(self) -> None:
        """Empty both WALs, which hold old pages. secure_delete covers the files themselves."""
        self.save()
        until = time.monotonic() + TIMEOUT_SECONDS
        with self._turn() as link:
            link.execute("PRAGMA main.synchronous = FULL")
            try:  # a checkpoint does not wait for another that is under way
                while link.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    if time.monotonic() > until:
                        raise StoreError(f"another program is holding {self._store_path}")
                    time.sleep(0.01)
            finally:
                link.execute("PRAGMA main.synchronous = OFF")

    def close(self) -> None:
        """A writer leaves the store's own file complete."""
        with suppress(StoreError, sqlite3.Error):
            if self._link.total_changes:
                self.save()
        super().close()

    def _current(self) -> sqlite3.Connection:
        if not self._inode or self._inode != self._inode_on_disk():
            self._link.close()
            self._link = self._open()
        return self._link

    def _failure(self, error: Exception) -> StoreError:
        if _is_damage(error):
            self._inode = None
        return super()._failure(error)

    def _open(self) -> sqlite3.Connection:
        with self._store.transaction():  # so that only one process replaces the file
            if not (self.path.exists() and self._is_sound()):
                self._replace()
            link = self._connect()
            link.execute("ATTACH ? AS store", [str(self._store_path)])
            link.executescript(_SESSION)
            self._inode = self._inode_on_disk()
        return link

    def _connect(self) -> sqlite3.Connection:
        link = connect(self.path)
        link.create_function("crc32", 1, lambda value: zlib.crc32(value or b""))
        return link

    def _is_sound(self) -> bool:
        try:
            with closing(self._connect()) as link:
                return not link.execute(_FAULTS).fetchall()
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if not _is_damage(error):
                raise
            return False

    def _replace(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        self.path.touch(mode=0o600)
        shutil.copymode(self._store_path, self.path)
        with suppress(AttributeError, PermissionError):  # root must not lock the store's owner out
            owner = self._store_path.stat()
            os.chown(self.path, owner.st_uid, owner.st_gid)
        with closing(connect(self.path)) as link:
            link.executescript(_SCHEMA)

    def _inode_on_disk(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except FileNotFoundError:
            return None


def _is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in _DAMAGED
