"""`sqlite:///FILE`."""

from pathlib import Path

from radiofix_store.backends.base import READERS, SENDER, Database, SiteTables, StoreError
from radiofix_store.backends.sqlite.file import SqliteFile, history_path
from radiofix_store.backends.sqlite.live import LiveFile
from radiofix_store.backends.sqlite.snapshot import Snapshot
from radiofix_store.backends.sqlite.tables import (
    SqliteKeyValues,
    SqliteLog,
    SqliteTracks,
)
from radiofix_store.history.archive import Archive
from radiofix_store.migrations.old_sqlite import OldSqliteTables

_PREFIX = "sqlite:///"


class SqliteDatabase(Database):
    """For one machine. Several processes can share the file."""

    def __init__(self, url: str) -> None:
        if not url.startswith(_PREFIX) or url == _PREFIX:
            raise StoreError(f"an SQLite store's URL is {_PREFIX}FILE")
        self.name = url
        path = Path(url.removeprefix(_PREFIX)).expanduser()
        self._snapshot = Snapshot(path)
        self._snapshot.restore()
        self._file = SqliteFile(path)
        self._live = LiveFile(self._file)

    def tables(self, site: str) -> SiteTables:
        parts = self._file, site
        return SiteTables(
            SqliteKeyValues(*parts, self._live),
            SqliteTracks(self._live, site),
            SqliteLog(*parts, "", READERS),
            lambda name: SqliteLog(*parts, name, [SENDER]),
        )

    def _opened_sites(self) -> set[str]:
        return {site for (site,) in self._file.query("SELECT DISTINCT site FROM shelf")}

    def archive(self, site: str) -> Archive:
        """A file beside the store's, since SQLite has one writer and live scans must not wait."""
        from radiofix_store.history.sql_engines import open_archive

        return open_archive(f"{_PREFIX}{history_path(self._file.path)}", site)

    def old_tables(self, site: str) -> OldSqliteTables:
        return OldSqliteTables(self._file, site)

    def risks(self) -> list[str]:
        return []

    def scrub(self) -> bool:
        self._live.scrub()
        self._snapshot.renew()
        return True

    def close(self) -> None:
        self._live.close()
        self._file.close()
