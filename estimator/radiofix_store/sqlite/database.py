"""`sqlite:///FILE`."""

from pathlib import Path

from radiofix_store.backend import (
    Database,
    DeviceStateTable,
    HistoryTable,
    KeyValueStore,
    StoreError,
)
from radiofix_store.sqlite.file import SqliteFile
from radiofix_store.sqlite.tables import SqliteHistory, SqliteKeyValues, SqliteTracks

_PREFIX = "sqlite:///"


class SqliteDatabase(Database):
    """For one machine. Several processes can share the file."""

    def __init__(self, url: str) -> None:
        if not url.startswith(_PREFIX) or url == _PREFIX:
            raise StoreError(f"an SQLite store's URL is {_PREFIX}FILE")
        self.name = url
        self._file = SqliteFile(Path(url.removeprefix(_PREFIX)).expanduser())

    def tables(self, site: str) -> tuple[KeyValueStore, DeviceStateTable, HistoryTable]:
        file = self._file
        return SqliteKeyValues(file, site), SqliteTracks(file, site), SqliteHistory(file, site)

    def risks(self) -> list[str]:
        return []

    def scrub(self) -> None:
        self._file.query("PRAGMA wal_checkpoint(TRUNCATE)")  # secure_delete covers the main file

    def close(self) -> None:
        self._file.close()
