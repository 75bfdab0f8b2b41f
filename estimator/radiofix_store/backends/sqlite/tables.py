"""A site's key-value tables, device states and logs as SQL."""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from radiofix_store.backends.base import (
    LEASE_SECONDS,
    REVISIONS,
    STAMP_BYTES,
    Chunk,
    ChunkTable,
    Claimed,
    DeviceStateTable,
    Entry,
    KeyValueStore,
    Log,
    Stream,
    TableKey,
    Write,
)
from radiofix_store.backends.sqlite.file import SqliteFile

_GET = "SELECT value FROM shelf WHERE site = ? AND name = ? AND key = ?"
_STATE = "SELECT record FROM tracks WHERE site = ? AND device = ?"
_TAKE = "DELETE FROM backlog WHERE site = ? AND device = ? AND scan = ?"
_APPEND = "INSERT INTO log VALUES (NULL, ?, ?, ?, ?)"
_CURSOR = "coalesce((SELECT id FROM cursors WHERE site = ?1 AND name = ?2 AND reader = ?3), 0)"
_REMOVE = "DELETE FROM tracks WHERE site = ? AND device = ?"


@dataclass(frozen=True)
class _OfSite:
    file: SqliteFile
    site: str


class SqliteKeyValues(_OfSite, KeyValueStore):
    """Rows of site, table, key and value."""

    def get(self, table: str, key: str) -> bytes | None:
        rows = self.file.query(_GET, self.site, table, key)
        return rows[0][0] if rows else None

    def items(self, table: str) -> Iterator[tuple[str, bytes]]:
        sql = "SELECT key, value FROM shelf WHERE site = ? AND name = ? AND key > ? ORDER BY key"
        return self.file.pages(sql, self.site, table, after=("",))

    def count(self, table: str) -> int:
        sql = "SELECT count(*) FROM shelf WHERE site = ? AND name = ?"
        return int(self.file.query(sql, self.site, table)[0][0])

    def write(
        self,
        changes: Mapping[TableKey, bytes | None],
        *,
        expect: tuple[TableKey, bytes | None] | None = None,
        append: Mapping[str, Sequence[Entry]] | None = None,
        durable: bool = True,
    ) -> bool:
        revisions = {(REVISIONS, table): secrets.token_bytes(8) for table, _ in changes}
        with self.file.transaction(durable=durable) as sql:
            if expect:
                row = sql.execute(_GET, (self.site, *expect[0])).fetchone()
                if (row and row[0]) != expect[1]:
                    return False
            for cell, value in {**changes, **revisions}.items():
                where = (self.site, *cell)
                if value is None:
                    sql.execute("DELETE FROM shelf WHERE site = ? AND name = ? AND key = ?", where)
                else:
                    sql.execute("REPLACE INTO shelf VALUES (?, ?, ?, ?)", (*where, value))
            for name, entries in (append or {}).items():
                sql.executemany(_APPEND, [(self.site, name, *entry[:2]) for entry in entries])
        return True


class SqliteTracks(_OfSite, DeviceStateTable):
    """A row per device, and a row per unsent message."""

    def read(self, devices: Sequence[str]) -> list[bytes | None]:
        found = (self.file.query(_STATE, self.site, device) for device in devices)
        return [rows[0][0] if rows else None for rows in found]

    def commit(self, writes: Sequence[Write], now: float) -> list[bool]:
        applied = []
        with self.file.transaction() as sql:
            for write in writes:
                who = (self.site, write.device)
                row = sql.execute(_STATE, who).fetchone()
                applied.append((row[0][:STAMP_BYTES] if row else b"") == write.expected)
                if not applied[-1]:
                    continue
                if write.state:
                    values = (*who, write.deadline, write.state)
                    sql.execute("REPLACE INTO tracks VALUES (?, ?, ?, ?)", values)
                else:
                    sql.execute(_REMOVE, who)
                if write.entry:
                    sql.execute(_APPEND, (self.site, "", write.device, write.entry))
                for scan in write.parked:
                    sql.execute("REPLACE INTO backlog VALUES (?, ?, ?)", (*who, scan))
                for scan in write.taken:
                    sql.execute(_TAKE, (*who, scan))
                for message in write.outbox:
                    entry = (*who, message, now + LEASE_SECONDS)
                    sql.execute("REPLACE INTO outbox VALUES (?, ?, ?, ?)", entry)
        return applied

    def claim(self, now: float, limit: int) -> Claimed:
        lease = (
            "UPDATE {0} SET deadline = ? WHERE rowid IN (SELECT rowid FROM {0}"
            " WHERE site = ? AND deadline <= ? ORDER BY deadline LIMIT ?) RETURNING {1}"
        )
        values = (now + LEASE_SECONDS, self.site, now, limit)
        with self.file.transaction() as sql:
            devices = sql.execute(lease.format("tracks", "device"), values).fetchall()
            messages = sql.execute(lease.format("outbox", "device, message"), values).fetchall()
        more = limit in (len(devices), len(messages))
        return Claimed([device for (device,) in devices], messages, more)

    def sent(self, messages: Iterable[tuple[str, bytes]]) -> None:
        with self.file.transaction() as sql:
            sql.executemany(
                "DELETE FROM outbox WHERE site = ? AND device = ? AND message = ?",
                [(self.site, *message) for message in messages],
            )

    def parked(self, devices: Sequence[str], limit: int) -> list[list[bytes]]:
        sql = "SELECT scan FROM backlog WHERE site = ? AND device = ? ORDER BY scan LIMIT ?"
        return [[row[0] for row in self.file.query(sql, self.site, one, limit)] for one in devices]

    def count_parked(self) -> int:
        return int(self.file.query("SELECT count(*) FROM backlog WHERE site = ?", self.site)[0][0])

    def items(self) -> Iterator[tuple[str, bytes]]:
        sql = "SELECT device, record FROM tracks WHERE site = ? AND device > ? ORDER BY device"
        return self.file.pages(sql, self.site, after=("",))

    def count(self) -> int:
        return int(self.file.query("SELECT count(*) FROM tracks WHERE site = ?", self.site)[0][0])

    def erase(self, device: str) -> None:
        with self.file.transaction(durable=True) as sql:
            sql.execute(_REMOVE, (self.site, device))
            sql.execute("DELETE FROM outbox WHERE site = ? AND device = ?", (self.site, device))
            sql.execute("DELETE FROM backlog WHERE site = ? AND device = ?", (self.site, device))


@dataclass(frozen=True)
class SqliteLog(_OfSite, Log):
    """An entry's number is its row's id, which is never used again."""

    name: str  # of a queue; empty for the site's log
    readers: Sequence[str]

    def append(self, entries: Sequence[Entry]) -> None:
        with self.file.transaction() as sql:
            sql.executemany(_APPEND, [(self.site, self.name, *entry[:2]) for entry in entries])

    def lag(self, reader: str) -> int:
        sql = "SELECT count(*) FROM log WHERE site = ?1 AND name = ?2 AND id > {}"
        return int(self.file.query(sql.format(_CURSOR), self.site, self.name, reader)[0][0])

    def read(self, reader: str, limit: int, device: str | None = None) -> list[Entry]:
        sql = (
            "SELECT device, entry, id FROM log WHERE site = ?1 AND name = ?2 AND id > {}"
            " AND device = coalesce(?4, device) ORDER BY id LIMIT ?5"
        )
        rows = self.file.query(sql.format(_CURSOR), self.site, self.name, reader, device, limit)
        return [Entry(*row) for row in rows]

    def advance(self, entries: Sequence[Entry], *readers: str) -> None:
        if not entries:
            return
        own, move = (self.site, self.name), "REPLACE INTO cursors VALUES (?1, ?2, ?3, max(?4, {}))"
        with self.file.transaction() as sql:
            sql.executemany(move.format(_CURSOR), [(*own, r, entries[-1].number) for r in readers])
            cursors = (sql.execute(f"SELECT {_CURSOR}", (*own, r)) for r in self.readers)
            least = min(cursor.fetchone()[0] for cursor in cursors)
            sql.execute("DELETE FROM log WHERE site = ? AND name = ? AND id <= ?", (*own, least))

    def erase(self, device: str) -> None:
        erase = "DELETE FROM log WHERE site = ? AND name = ? AND device = ?"
        with self.file.transaction(durable=True) as sql:
            sql.execute(erase, (self.site, self.name, device))


class SqliteChunks(_OfSite, ChunkTable):
    """The table `history`, which only a store of format 1 has."""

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
