"""The tables that only older SQLite stores have."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from radiofix_store.backends.sqlite.file import SqliteFile
from radiofix_store.migrations.old_tables import Chunk, OldTables, Stream


@dataclass(frozen=True)
class OldSqliteTables(OldTables):
    """Chunks are in the table `history`."""

    file: SqliteFile
    site: str

    def extent(self) -> tuple[int, int] | None:
        if not self.file.query("SELECT 1 FROM sqlite_master WHERE name = 'history'"):
            return None
        sql = "SELECT min(minute), max(minute) FROM history WHERE site = ?"
        first, last = self.file.query(sql, self.site)[0]
        return None if first is None else (first, last)

    def chunks(self, stream: Stream) -> Iterator[Chunk]:
        sql = (
            "SELECT minute, rowid, device, entries FROM history WHERE site = ? AND stream = ?"
            " AND (minute, rowid) > (?, ?) ORDER BY minute, rowid"
        )
        for minute, _, device, entries in self.file.pages(sql, self.site, stream, after=(0, -1)):
            yield Chunk(minute, device, entries)

    def drop_until(self, minute: int) -> None:
        self.file.query("DELETE FROM history WHERE site = ? AND minute <= ?", self.site, minute)

    @contextmanager
    def journal(self, name: str) -> Iterator[list[bytes]]:
        query, own = self.file.query, f"FROM {name} WHERE site = ?"
        if query("SELECT 1 FROM sqlite_master WHERE name = ?", name):
            yield [entry for (entry,) in query(f"SELECT entry {own} ORDER BY id", self.site)]
            query(f"DELETE {own}", self.site)
        else:
            yield []
