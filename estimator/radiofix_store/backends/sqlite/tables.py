"""A site's key-value tables, device states and logs as SQL."""

import math
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from radiofix_store.backends.base import (
    LEASE_SECONDS,
    REVISIONS,
    STAMP_BYTES,
    Claimed,
    DeviceStateTable,
    Entry,
    KeyValueStore,
    Log,
    TableKey,
    Write,
)
from radiofix_store.backends.sqlite.file import SqliteFile
from radiofix_store.backends.sqlite.live import PUT_CELL, PUT_STATE, SAVE_CELLS, LiveFile
from radiofix_store.tables import health, relearning, service_time

SAVE_SECONDS = 300.0  # between moves of what is live to the store
# Those that change every few seconds, and need not survive a power cut. The beat's has the leases.
_LIVE_TABLES = {
    *(service_time.CELL[0], relearning.TABLE, *relearning.SAMPLES.values()),
    *relearning.RUNS.values(),
    *(health.RECEIVERS, health.DELIVERIES, health.PARTS, health.CLASHES, health.FAILURES),
}

_GET = "SELECT value FROM {} WHERE site = ? AND name = ? AND key = ?"
_STATE = "SELECT record, base FROM states WHERE site = ? AND device = ?"
_STORE_STATE = (
    "INSERT INTO tracks VALUES (?1, ?2, ?3, ?4)"
    " ON CONFLICT DO UPDATE SET (deadline, record) = (?3, ?4)"
)
_SAVE_BEAT = SAVE_CELLS.format("(site, name, key) = (?, ?, ?)")
_TAKE = "DELETE FROM backlog WHERE site = ? AND device = ? AND scan = ?"
_APPEND = "INSERT INTO log VALUES (NULL, ?, ?, ?, ?)"
_CURSOR = "coalesce((SELECT id FROM cursors WHERE site = ?1 AND name = ?2 AND reader = ?3), 0)"


@dataclass
class _OfSite:
    file: SqliteFile
    site: str


@dataclass
class SqliteKeyValues(_OfSite, KeyValueStore):
    """Rows of site, table, key and value."""

    live: LiveFile

    def get(self, table: str, key: str) -> bytes | None:
        file, source = self._source(key if table == REVISIONS else table)
        rows = file.query(_GET.format(source), self.site, table, key)
        return rows[0][0] if rows else None

    def items(self, table: str) -> Iterator[tuple[str, bytes]]:
        file, source = self._source(table)
        sql = "SELECT key, value FROM {} WHERE site = ? AND name = ? AND key > ? ORDER BY key"
        return file.pages(sql.format(source), self.site, table, after=("",))

    def count(self, table: str) -> int:
        file, source = self._source(table)
        sql = "SELECT count(*) FROM {} WHERE site = ? AND name = ?"
        return int(file.query(sql.format(source), self.site, table)[0][0])

    def write(
        self,
        changes: Mapping[TableKey, bytes | None],
        *,
        expect: tuple[TableKey, bytes | None] | None = None,
        append: Mapping[str, Sequence[Entry]] | None = None,
        durable: bool = True,
        when_full: bool = False,  # noqa: ARG002
    ) -> bool:
        revisions = {(REVISIONS, table): secrets.token_bytes(8) for table, _ in changes}
        tables = {table for table, _ in (*changes, *(expect[:1] if expect else ()))}
        live = tables <= _LIVE_TABLES and not (durable or append)
        if not live and tables & _LIVE_TABLES:
            self.live.save()
        with self.live.overlay() if live else self.file.transaction(durable=durable) as sql:
            if expect:
                get = _GET.format("cells" if live else "shelf")
                row = sql.execute(get, (self.site, *expect[0])).fetchone()
                if (row and row[0]) != expect[1]:
                    return False
            for cell, value in {**changes, **revisions}.items():
                where = (self.site, *cell)
                if live:
                    sql.execute(PUT_CELL, (*where, value))
                elif value is None:
                    sql.execute("DELETE FROM shelf WHERE site = ? AND name = ? AND key = ?", where)
                else:
                    sql.execute("REPLACE INTO shelf VALUES (?, ?, ?, ?)", (*where, value))
            for name, entries in (append or {}).items():
                sql.executemany(_APPEND, [(self.site, name, *entry[:2]) for entry in entries])
        return True

    def _source(self, table: str) -> tuple[SqliteFile, str]:
        live = table == REVISIONS or table in _LIVE_TABLES
        return (self.live, "cells") if live else (self.file, "shelf")


@dataclass
class SqliteTracks(DeviceStateTable):
    """A row per device, and a row per unsent message. A state that changes alone is live."""

    file: LiveFile
    site: str
    _saved: float = -math.inf  # the time of the last save, on the site's clock

    def read(self, devices: Sequence[str]) -> list[bytes | None]:
        found = (self.file.query(_STATE, self.site, device) for device in devices)
        return [rows[0][0] if rows else None for rows in found]

    def commit(self, writes: Sequence[Write], now: float) -> list[bool]:
        applied, live = [], all(map(_is_live, writes))
        with self.file.overlay() if live else self.file.transaction() as sql:
            if not live:  # or, without the live file, the clock could start behind these states
                sql.execute(_SAVE_BEAT, (self.site, *service_time.CELL))
            for write in writes:
                who = (self.site, write.device)
                state, base = sql.execute(_STATE, who).fetchone() or (b"", b"")
                applied.append(state[:STAMP_BYTES] == write.expected)
                if not applied[-1]:
                    continue
                if _is_live(write):
                    sql.execute(PUT_STATE, (*who, base, write.deadline, write.state))
                elif write.state:
                    sql.execute(_STORE_STATE, (*who, write.deadline, write.state))
                else:
                    sql.execute("DELETE FROM tracks WHERE site = ? AND device = ?", who)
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
        if abs(now - self._saved) >= SAVE_SECONDS:
            self._saved = now
            self.file.save()
        due = "SELECT {} WHERE site = ? AND deadline <= ? ORDER BY deadline LIMIT ?"
        values, until, messages = (self.site, now, limit), now + LEASE_SECONDS, []
        with self.file.overlay() as sql:
            states = sql.execute(due.format("device, base, record FROM states"), values).fetchall()
            sql.executemany(PUT_STATE, [(self.site, d, base, until, s) for d, base, s in states])
        if self.file.query(unsent := due.format("rowid FROM outbox"), *values):
            lease = "UPDATE outbox SET deadline = ? WHERE rowid IN ({}) RETURNING device, message"
            with self.file.transaction() as sql:
                messages = sql.execute(lease.format(unsent), (until, *values)).fetchall()
        more = limit in (len(states), len(messages))
        return Claimed([device for device, *_ in states], messages, more)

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
        sql = "SELECT device, record FROM states WHERE site = ? AND device > ? ORDER BY device"
        return self.file.pages(sql, self.site, after=("",))

    def count(self) -> int:
        return int(self.file.query("SELECT count(*) FROM tracks WHERE site = ?", self.site)[0][0])

    def erase(self, device: str) -> None:
        with self.file.transaction(durable=True) as sql:
            for table in ("live_tracks", "tracks", "outbox", "backlog"):
                erase = "DELETE FROM {} WHERE site = ? AND device = ?"
                sql.execute(erase.format(table), (self.site, device))


def _is_live(write: Write) -> bool:
    """Whether it does no more than change a state that exists."""
    more = write.entry or write.outbox or write.parked or write.taken
    return bool(write.expected and write.state and not more)


@dataclass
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
