"""History in SQLite or PostgreSQL."""

import copy
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Self

import sqlalchemy as sa

from radiofix_schemas.versions import upgrade
from radiofix_store.history.archive import Archive, HistoryError, Notes
from radiofix_store.history.blocks import Block, Kind
from radiofix_store.history.records import HISTORY_VERSION, HOUR, Stay, Total, UsageBlock, hour_of
from radiofix_store.history.sql_engines import open_engine
from radiofix_store.history.sql_tables import (
    BLOCKS,
    METADATA,
    ROW_BYTES,
    SITES,
    STAYS,
    TOTALS,
    USAGE,
)
from radiofix_store.history.writing import batched

_PAGE_ROWS, _PAGE_BLOCKS = 20_000, 200
_NAMES_AT_ONCE = 5_000  # both databases limit a statement's parameters


class SqlArchive(Archive):
    """Reads an hour or a page at a time, so that a slow reader holds no transaction open."""

    def __init__(self, url: str, site: str) -> None:
        self._engine, self._site = open_engine(url), site
        self.name = self._engine.name
        self._connection: sa.Connection | None = None
        self._ready = False

    @contextmanager
    def transaction(self) -> Iterator[Self]:
        with self._connected() as connection:
            self._engine.lock(connection, self._site)
            held = copy.copy(self)
            held._connection = connection  # noqa: SLF001
            held.notes()  # refuses a newer format
            yield held
            connection.commit()

    def notes(self) -> Notes:
        rows = self._rows(sa.select(SITES.c.notes).where(SITES.c.site == self._site))
        if not rows:
            return Notes()
        notes, name = json.loads(rows[0].notes), f"the history at {self.name}"
        return Notes.model_validate(upgrade(notes, notes["v"], HISTORY_VERSION, {}, name))

    def put_notes(self, notes: Notes) -> None:
        self._upsert(SITES, [{"notes": notes.model_dump_json()}], "notes")

    def blocks(
        self, kind: Kind, devices: Collection[str] | None, first: int, last: int
    ) -> Iterator[Block]:
        for rows in self._by_hour(BLOCKS[kind], devices, first, last):
            yield from (Block(row.hour, row.device, row.packed) for row in rows)

    def put_blocks(self, kind: Kind, blocks: Sequence[Block]) -> None:
        self._delete(BLOCKS[kind], [block._asdict() for block in blocks if not block.packed])
        self._upsert(BLOCKS[kind], [block._asdict() for block in blocks if block.packed], "packed")

    def stays(self, devices: Collection[str] | None, since: float, until: float) -> Iterator[Stay]:
        c = STAYS.c
        order = (c.until, c.device, c.floor, c.zone)
        query = self._select(STAYS).where(c.since <= until).order_by(*order).limit(_PAGE_ROWS)
        for some in _narrowed(query, STAYS, devices):
            rows = self._rows(some.where(c.until >= since))
            while True:
                yield from (Stay(r.device, r.floor or None, r.zone, r.since, r.until) for r in rows)
                if len(rows) < _PAGE_ROWS:
                    break
                last = rows[-1]
                later = sa.tuple_(*order) > (last.until, last.device, last.floor, last.zone)
                rows = self._rows(some.where(c.until >= last.until, later))

    def replace_stays(self, removed: Collection[Stay], added: Collection[Stay]) -> None:
        self._delete(STAYS, [_with_floor(stay) for stay in removed])
        self._upsert(STAYS, [_with_floor(stay) for stay in added], "since")

    def totals(self, first: int, last: int) -> Iterator[Total]:
        for rows in self._by_hour(TOTALS, None, first, last):
            yield from (Total(row.hour, row.floor or None, *row[3:]) for row in sorted(rows))

    def put_totals(self, hour: int, totals: Sequence[Total]) -> None:
        self._delete_where(TOTALS, TOTALS.c.hour == hour)
        self._upsert(TOTALS, [_with_floor(total) for total in totals])

    def summed_hours(self) -> list[int]:
        hours = sa.select(TOTALS.c.hour).distinct().where(TOTALS.c.site == self._site)
        return [row.hour for row in self._rows(hours)]

    def usage(self, groups: Collection[str] | None, first: int, last: int) -> Iterator[UsageBlock]:
        key = USAGE.c.day, USAGE.c.group
        query = self._select(USAGE).where(USAGE.c.day <= last).order_by(*key).limit(_PAGE_BLOCKS)
        query = query if groups is None else query.where(USAGE.c.group.in_(groups))
        rows = self._rows(query.where(USAGE.c.day >= first))
        while True:
            yield from (UsageBlock(*row[1:]) for row in rows)
            if len(rows) < _PAGE_BLOCKS:
                return
            rows = self._rows(query.where(sa.tuple_(*key) > tuple(rows[-1][1:3])))

    def put_usage(self, blocks: Sequence[UsageBlock]) -> None:
        self._delete(USAGE, [block._asdict() for block in blocks if not block.packed])
        self._upsert(USAGE, [block._asdict() for block in blocks if block.packed], "packed")

    def delete_before(self, time: float, totals_hour: int) -> None:
        for table in BLOCKS.values():
            self._delete_where(table, table.c.hour < hour_of(time))
        self._delete_where(STAYS, STAYS.c.until < time)
        self._delete_where(TOTALS, TOTALS.c.hour < totals_hour)
        self._delete_where(USAGE, USAGE.c.day < totals_hour // 24)
        if time % HOUR:  # it reads every stay, so it is left to the rounds that cut an hour
            begun = STAYS.c.site == self._site, STAYS.c.since < time
            with self._connected() as connection:
                connection.execute(sa.update(STAYS).where(*begun).values(since=time))

    def erase(self, device: str) -> None:
        for table in (*BLOCKS.values(), STAYS):
            self._delete_where(table, table.c.device == device)

    def size(self) -> int:
        if not self._engine.exists():
            return 0
        size = 0
        for table, each in ROW_BYTES.items():
            own = sa.func.length(table.c.packed) + each if "packed" in table.c else sa.literal(each)
            query = sa.select(sa.func.sum(own)).where(table.c.site == self._site)
            size += int(self._rows(query)[0][0] or 0)
        return size

    def capacity(self, size: int) -> int | None:
        with self._translating_errors():
            return self._engine.capacity(size)

    def reserving(self) -> AbstractContextManager[object]:
        return self._engine.reserving()

    def scrub(self) -> None:
        with self._translating_errors():
            self._engine.scrub()

    def close(self) -> None:
        self._engine.pool.dispose()

    def _select(self, table: sa.Table) -> sa.Select[Any]:
        return sa.select(table).where(table.c.site == self._site)

    def _by_hour(
        self, table: sa.Table, devices: Collection[str] | None, first: int, last: int
    ) -> Iterator[list[Any]]:
        hours = sa.select(sa.func.min(table.c.hour)).where(table.c.site == self._site)
        queries = _narrowed(self._select(table), table, devices)
        while first <= last:
            hour = self._rows(hours.where(table.c.hour >= first))[0][0] if first < last else first
            if hour is None or hour > last:
                return
            yield [row for q in queries for row in self._rows(q.where(table.c.hour == hour))]
            first = hour + 1

    def _rows(self, query: sa.Select[Any]) -> Sequence[Any]:
        with self._connected() as connection:
            return connection.execute(query).all()

    def _upsert(self, table: sa.Table, rows: list[dict[str, Any]], column: str = "") -> None:
        """Insert rows. Where one is there already, set its `column`, or leave it."""
        insert = self._engine.insert(table)
        if column:
            change = {column: insert.excluded[column]}
            insert = insert.on_conflict_do_update(index_elements=table.primary_key, set_=change)
        else:
            insert = insert.on_conflict_do_nothing()
        self._write(insert, rows)

    def _delete(self, table: sa.Table, rows: list[dict[str, Any]]) -> None:
        keys = [column == sa.bindparam(column.name) for column in table.primary_key]
        self._write(sa.delete(table).where(*keys), rows)

    def _delete_where(self, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> None:
        self._write(sa.delete(table).where(table.c.site == sa.bindparam("site"), *conditions), [{}])

    def _write(self, statement: sa.Executable, rows: list[dict[str, Any]]) -> None:
        if rows:
            with self._connected() as connection:
                connection.execute(statement, [row | {"site": self._site} for row in rows])

    @contextmanager
    def _connected(self) -> Iterator[sa.Connection]:
        if self._connection:
            with self._translating_errors():
                yield self._connection
            return
        with self._translating_errors(), self._engine.pool.connect() as connection:
            if not self._ready and not sa.inspect(connection).has_table(USAGE.name):  # the newest
                self._engine.lock(connection, "")
                METADATA.create_all(connection)
                connection.commit()
            self._ready = True
            yield connection

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, OSError) as error:
            self._ready = False  # it may come back empty
            # SQLAlchemy's own text would quote the statement's values, which are positions.
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise HistoryError(f"the history at {self.name} failed: {cause}") from None


def _narrowed(
    query: sa.Select[Any], table: sa.Table, devices: Collection[str] | None
) -> list[sa.Select[Any]]:
    if devices is None:
        return [query]
    return [query.where(table.c.device.in_(some)) for some in batched(devices, _NAMES_AT_ONCE)]


def _with_floor(row: Stay | Total) -> dict[str, Any]:
    return row._asdict() | {"floor": row.floor or ""}
