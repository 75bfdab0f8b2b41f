"""`sqlite:///FILE`."""

from pathlib import Path

from radiofix_store.backends.base import Database, SiteTables, StoreError
from radiofix_store.backends.sqlite.file import SqliteFile
from radiofix_store.backends.sqlite.tables import (
    SqliteChunks,
    SqliteJournal,
    SqliteKeyValues,
    SqliteTracks,
)
from radiofix_store.history.archive import Archive

_PREFIX = "sqlite:///"


class SqliteDatabase(Database):
    """For one machine. Several processes can share the file."""

    def __init__(self, url: str) -> None:
        if not url.startswith(_PREFIX) or url == _PREFIX:
            raise StoreError(f"an SQLite store's URL is {_PREFIX}FILE")
        self.name = url
        self._file = SqliteFile(Path(url.removeprefix(_PREFIX)).expanduser())

    def tables(self, site: str) -> SiteTables:
        parts = self._file, site
        return SiteTables(
            SqliteKeyValues(*parts),
            SqliteTracks(*parts),
            SqliteJournal(*parts, "journal"),
            SqliteJournal(*parts, "feed"),
            SqliteChunks(*parts),
        )

    def archive(self, site: str) -> Archive:
        """A file beside the store's, since SQLite has one writer and live scans must not wait."""
        from radiofix_store.history.sql import SqlArchive

        path = self._file.path.resolve()
        return SqlArchive(f"{_PREFIX}{path.with_stem(f'{path.stem}-history')}", site)

    def risks(self) -> list[str]:
        return []

    def scrub(self) -> bool:
        self._file.query("PRAGMA wal_checkpoint(TRUNCATE)")  # secure_delete covers the main file
        return True

    def close(self) -> None:
        self._file.close()
