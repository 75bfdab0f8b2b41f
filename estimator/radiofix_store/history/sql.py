"""History in SQL. `sql_engines` adds what differs between SQLite and PostgreSQL."""

import copy
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import sqlalchemy as sa

from radiofix_schemas.limits import MAX_TIME
from radiofix_store.history.archive import Archive, BlockTable, HistoryError, Notes, Only
from radiofix_store.history.blocks import Block
from radiofix_store.history.records import HOUR, Stay, Total
from radiofix_store.history.sql_tables import BLOCKS, LONG, ROW_BYTES, SITES, STAYS, TOTALS
from radiofix_store.history.times import Wanted
from radiofix_store.migrations import sql_archive

_PAGE_STAYS, _PAGE_BLOCKS = 10_000, 1_000
_SLICE_SECONDS = 4 * HOUR  # in a shorter one fewer rooms are wanted, but it takes more queries
_BRIEF_SECONDS = 180.0
# Without an upper bound, SQLite may prefer the index of all stays to that of the long ones.
_IS_LONG = sa.and_(LONG, STAYS.c.until < 2 * MAX_TIME)

Values = Sequence[Sequence[Any]]


class SqlArchive(Archive):
    """Reads a page at a time, so that a slow reader holds no transaction open."""

    def __init__(self, pool: sa.Engine, site: str) -> None:
        self._pool, self._site = pool, site
        self._connection: sa.Connection  # only in a transaction, like `_growth`
        self._growth = 0  # in bytes
        self._ready = self._held = False

    @abstractmethod
    def _insert_rows(self, table: sa.Table, rows: Values) -> None:
        """Add rows, each with a value for every column."""

    @abstractmethod
    def _delete_rows(self, table: sa.Table, keys: Values) -> None:
        """Remove rows by their primary keys."""

    @abstractmethod
    def _one_of(self, column: sa.ColumnElement[str], names: list[str]) -> sa.ColumnElement[bool]:
        """IN, with one parameter for any number of names."""

    @abstractmethod
    def _lock(self, connection: sa.Connection, name: str) -> None:
        """Begin a transaction that excludes others with the same name."""

    @abstractmethod
    def _read(self, query: sa.Select[Any]) -> Sequence[Any]:
        """Run a query outside of a transaction. With no tables yet, it finds nothing."""

    @contextmanager
    def transaction(self) -> Iterator[Self]:
        with self._translating_errors(), self._pool.connect() as connection:
            self._prepare(connection, create=True)
            self._lock(connection, self._site)
            held = self.within(connection, self._site)
            held.notes()  # refuses a newer format
            yield held
            if growth := held._growth:  # noqa: SLF001
                held.put_site(size=SITES.c.size + growth)
            connection.commit()

    def within(self, connection: sa.Connection, site: str) -> Self:
        """A site's archive, inside a transaction that has begun."""
        held = copy.copy(self)
        held._connection, held._site, held._held = connection, site, True  # noqa: SLF001
        return held

    def put_site(self, **values: object) -> None:
        """Set columns of the site's own row."""
        if not self._stored_notes():
            self._insert_rows(SITES, [(self._site, Notes().model_dump_json(), 0)])
        self._connection.execute(sa.update(SITES).where(self._own(SITES)).values(values))

    def _stored_notes(self) -> str | None:
        rows = self._rows(sa.select(SITES.c.notes).where(self._own(SITES)))
        return rows[0].notes if rows else None

    def put_notes(self, notes: Notes) -> None:
        self.put_site(notes=notes.model_dump_json())

    def periods(self, table: BlockTable, first: int, last: int) -> list[int]:
        """A loose index scan: each step of the recursion seeks the next period."""
        period = BLOCKS[table].c[1]
        least = sa.select(sa.func.min(period).label("at")).where(self._own(BLOCKS[table]))
        found = least.where(period >= first).cte(recursive=True)
        step = least.where(period > found.c.at).scalar_subquery()
        found = found.union_all(sa.select(step).select_from(found).where(found.c.at < last))
        return sorted(at for (at,) in self._rows(sa.select(found).where(found.c.at <= last)))

    def blocks(self, table: BlockTable, period: int, keys: Only = None) -> Iterator[Block]:
        _, at, key, packed = BLOCKS[table].c
        own = self._own(BLOCKS[table]), at == period, self._among(key, keys)
        query = sa.select(key, packed).where(*own).order_by(key).limit(_PAGE_BLOCKS)
        rows = self._rows(query)
        while rows:
            yield from (Block(period, *row) for row in rows)
            rows = self._rows(query.where(key > rows[-1][0])) if len(rows) == _PAGE_BLOCKS else ()

    def add(self, table: BlockTable, blocks: Sequence[Block]) -> None:
        self._insert(BLOCKS[table], blocks)
        self._growth += sum(len(block.packed) for block in blocks)

    def remove(self, table: BlockTable, first: int, last: int, keys: Only = None) -> None:
        _, at, key, packed = (own := BLOCKS[table]).c
        within = at == first if first == last else at.between(first, last)
        delete = sa.delete(own).where(self._own(own), within, self._among(key, keys))
        lengths = self._connection.scalars(delete.returning(sa.func.length(packed)))
        self._growth -= sum(length + ROW_BYTES[own] for length in lengths)

    def stays(self, devices: Only, since: float, until: float) -> Iterator[Stay]:
        c = STAYS.c
        order = (c.until, c.device, c.floor, c.zone)
        query = sa.select(c.device, c.floor, c.zone, c.since, c.until, c.resumed)
        query = query.where(self._own(STAYS), self._among(c.device, devices), c.since <= until)
        query = query.order_by(*order).limit(_PAGE_STAYS)
        for part in [query] if devices else map(query.where, _ends_of_stays_begun_by(until)):
            rows = self._rows(part.where(c.until >= since))
            while rows:
                yield from (Stay(d, floor or None, z, a, b, r) for d, floor, z, a, b, r in rows)
                last = rows[-1]
                later = c.until >= last.until, sa.tuple_(*order) > (last.until, *last[:3])
                rows = self._rows(part.where(*later)) if len(rows) == _PAGE_STAYS else ()

    def stays_in(self, wanted: Wanted, since: float, until: float) -> Iterator[Stay]:
        """A slice of time after another, by the stays' ends, and then the long ones."""
        c, own, soon = STAYS.c, self._own(STAYS), until + HOUR + 1
        query = sa.select(c.device, c.floor, c.zone, c.since, c.until).where(own, c.since <= until)

        def read(*conditions: sa.ColumnElement[bool]) -> Iterator[Stay]:
            for device, floor, zone, start, end in self._rows(query.where(*conditions)):
                if wanted(floor or None, zone).touches(start, end):
                    yield Stay(device, floor or None, zone, start, end)

        following, end = sa.select(c.until).where(own).order_by(c.until).limit(1), since
        while first := self._rows(following.where(c.until >= end, c.until < soon)):
            start, end = first[0].until, min(first[0].until + _SLICE_SECONDS, soon)
            yield from read(*self._maybe_wanted(wanted, start, end))
        yield from read(c.until >= since, _IS_LONG)

    def _maybe_wanted(
        self, wanted: Wanted, start: float, end: float
    ) -> list[sa.ColumnElement[bool]]:
        """A coarse filter for the stays that end in a slice and are not long.

        It takes the rooms that are wanted then. Most stays are brief passages through corridors,
        and of those it takes only the ones that end near a wanted time.
        """
        c, rooms, steps = STAYS.c, [], set[str]()
        ending = [c.until >= start, c.until < end]
        used = sa.select(c.floor, c.zone).where(self._own(STAYS), *ending).distinct()
        for floor, zone in self._rows(used):
            if (times := wanted(floor or None, zone)).touches(start - HOUR, end):
                rooms.append(room := f"{floor}/{zone}/")
                for span in times.inside(start - 2 * _BRIEF_SECONDS, end):
                    first, last = (int((time - start) // _BRIEF_SECONDS) for time in span)
                    # One more for the stay's length, and one as PostgreSQL's cast rounds up.
                    steps.update(f"{room}{step}" for step in range(first, last + 3))
        place = c.floor + "/" + c.zone + "/"
        step = sa.cast(sa.cast((c.until - start) / _BRIEF_SECONDS, sa.Integer), sa.Text)
        near = sa.or_(c.until - c.since > _BRIEF_SECONDS, self._one_of(place + step, [*steps]))
        return [*ending, self._one_of(place, rooms), near]

    def replace_stays(self, removed: Collection[Stay], added: Collection[Stay]) -> None:
        if keys := [(self._site, s.device, s.until, s.floor or "", s.zone) for s in removed]:
            self._delete_rows(STAYS, keys)
            self._growth -= len(keys) * ROW_BYTES[STAYS]
        self._insert(STAYS, [(d, end, f or "", z, since, r) for d, f, z, since, end, r in added])

    def expire_stays(self, time: float) -> None:
        self._delete(STAYS, STAYS.c.until < time)
        cut = sa.update(STAYS).where(self._own(STAYS), STAYS.c.since < time)
        for ends in _ends_of_stays_begun_by(time):
            self._connection.execute(cut.where(ends).values(since=time, resumed=True))

    def erase_stays(self, device: str) -> None:
        self._delete(STAYS, STAYS.c.device == device)

    def put_totals(self, first: int, last: int, totals: Sequence[Total]) -> None:
        self._delete(TOTALS, TOTALS.c.hour.between(first, last))
        self._insert(TOTALS, [total._replace(floor=total.floor or "") for total in totals])

    def size(self) -> int:
        rows = self._rows(sa.select(SITES.c.size).where(self._own(SITES)))
        return sum(int(row.size) for row in rows) + self._growth

    def close(self) -> None:
        self._pool.dispose()

    def _own(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return table.c.site == self._site

    def _among(self, column: sa.Column[str], keys: Only) -> sa.ColumnElement[bool]:
        if keys is not None and len(keys) == 1:  # so that an index gives that one's rows in order
            return column == next(iter(keys))
        return sa.true() if keys is None else self._one_of(column, [*keys])

    def _insert(self, table: sa.Table, rows: Values) -> None:
        if rows:
            self._insert_rows(table, [(self._site, *row) for row in rows])
            self._growth += len(rows) * ROW_BYTES[table]

    def _delete(self, table: sa.Table, condition: sa.ColumnElement[bool]) -> None:
        done = self._connection.execute(sa.delete(table).where(self._own(table), condition))
        self._growth -= done.rowcount * ROW_BYTES[table]

    def _rows(self, query: sa.Select[Any]) -> Sequence[Any]:
        with self._translating_errors():
            return self._connection.execute(query).all() if self._held else self._read(query)

    def _prepare(self, connection: sa.Connection, *, create: bool) -> bool:
        """Whether it has tables. Those of an older format are upgraded, and a writer makes them."""
        if not self._ready:
            has_table = sa.inspect(connection).has_table
            self._ready = has_table(BLOCKS["point_segments"].name)
            if not self._ready and (create or has_table(SITES.name)):
                self._lock(connection, "")
                sql_archive.make_tables(connection, self)
                connection.commit()
                self._ready = True
        return self._ready

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, OSError, HistoryError) as error:
            self._ready = False  # it may come back empty
            if isinstance(error, HistoryError):
                raise
            # SQLAlchemy's own text would quote the statement's values, which are positions.
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise HistoryError(f"the history at {self.name} failed: {cause}") from None


def _ends_of_stays_begun_by(time: float) -> list[sa.ColumnElement[bool]]:
    """Two conditions that each have an index, so that all later stays need not be scanned."""
    soon = time + HOUR + 1
    return [STAYS.c.until <= soon, sa.and_(STAYS.c.until > soon, _IS_LONG)]
