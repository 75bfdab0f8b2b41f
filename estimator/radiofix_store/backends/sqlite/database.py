"""`sqlite:///FILE`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from radiofix_store.backends.base import READERS, SENDER, Database, SiteTables, StoreError
from radiofix_store.backends.sqlite.file import SqliteFile
from radiofix_store.backends.sqlite.live import LiveFile
from radiofix_store.backends.sqlite.tables import (
    SqliteChunks,
    SqliteKeyValues,
    SqliteLog,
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
        self._live = LiveFile(self._file)

    def tables(self, site: str) -> SiteTables:
        parts = self._file, site
        return SiteTables(
            SqliteKeyValues(*parts, self._live),
            SqliteTracks(self._live, site),
            SqliteLog(*parts, "", READERS),
            lambda name: SqliteLog(*parts, name, [SENDER]),
            SqliteChunks(*parts),
        )

    def archive(self, site: str) -> Archive:
        """A file beside the store's, since SQLite has one writer and live scans must not wait."""
        from radiofix_store.history.sql import SqlArchive

        path = self._file.path.resolve()
        return SqlArchive(f"{_PREFIX}{path.with_stem(f'{path.stem}-history')}", site)

    @contextmanager
    def journal(self, site: str, name: str) -> Iterator[list[bytes]]:
        query, own = self._file.query, f"FROM {name} WHERE site = ?"
        if query("SELECT 1 FROM sqlite_master WHERE name = ?", name):
            yield [entry for (entry,) in query(f"SELECT entry {own} ORDER BY id", site)]
            query(f"DELETE {own}", site)
        else:
            yield []

    def risks(self) -> list[str]:
        return []

    def scrub(self) -> bool:
        self._live.scrub()
        return True

    def close(self) -> None:
        self._live.close()
        self._file.close()
