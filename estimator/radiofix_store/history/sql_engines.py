"""What differs between SQLite and PostgreSQL."""

import json
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from radiofix_store.history.archive import LOCK_SECONDS
from radiofix_store.history.sql import SqlArchive, Values

READ_LOCK_SECONDS = 10.0  # that a read waits behind a lock on a table
_COMMIT_BYTES = 4 << 20  # twice SQLite's page cache, which is all that a commit has yet to write
_DISK_RESERVE_BYTES, _DISK_RESERVE_FRACTION = 200 << 20, 0.05  # the lesser is left to the store
_GROWTH_FRACTION = 0.02  # of history's size, kept free for it to grow into

Columns = Iterable[sa.ColumnElement[Any]]


class SqliteArchive(SqlArchive):
    """A file that only its owner can read."""

    def __init__(self, path: Path, site: str) -> None:
        self._path, self.name = path, f"sqlite:///{path}"
        url = sa.URL.create("sqlite", database=str(path))
        options = {"timeout": LOCK_SECONDS, "isolation_level": None}
        super().__init__(sa.create_engine(url, connect_args=options, max_overflow=-1), site)
        sa.event.listen(self._pool, "do_connect", self._create)
        sa.event.listen(self._pool, "connect", self._configure)

    def _insert_rows(self, table: sa.Table, rows: Values) -> None:
        self._connection.execute(sa.insert(table), _named(table.c, rows))

    def _delete_rows(self, table: sa.Table, keys: Values) -> None:
        same = (column == sa.bindparam(column.name) for column in table.primary_key)
        self._connection.execute(sa.delete(table).where(*same), _named(table.primary_key, keys))

    def _one_of(self, column: sa.ColumnElement[str], names: list[str]) -> sa.ColumnElement[bool]:
        return column.in_(sa.select(sa.func.json_each(json.dumps(names)).table_valued("value")))

    def _lock(self, connection: sa.Connection, name: str) -> None:  # noqa: ARG002
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _read(self, query: sa.Select[Any]) -> Sequence[Any]:
        if not self._path.exists():  # connecting would make it
            return ()
        with self._pool.connect() as connection:
            ready = self._prepare(connection, create=False)
            return connection.execute(query).all() if ready else ()

    def capacity(self, size: int) -> int:
        with self._translating_errors(), self._pool.connect() as connection:
            query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
            reusable: int = connection.exec_driver_sql(query).scalar_one()
            disk = shutil.disk_usage(self._path.parent)
        free = max(0.0, disk.free - min(_DISK_RESERVE_BYTES, _DISK_RESERVE_FRACTION * disk.total))
        return int(size * (1 - _GROWTH_FRACTION) + free + reusable)

    @contextmanager
    def reserving(self) -> Iterator[None]:
        with tempfile.TemporaryFile(dir=self._path.parent) as file:
            file.write(bytes(_COMMIT_BYTES))
            file.flush()
            yield

    def scrub(self) -> None:
        with self._translating_errors(), self._pool.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")  # see secure_delete

    def _create(self, *_: object) -> None:
        if not self._path.exists():
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)  # SQLite gives its side files the same mode

    @staticmethod
    def _configure(link: Any, _: object) -> None:  # noqa: ANN401
        # FULL, since entries leave the log as soon as a commit returns.
        link.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            " PRAGMA journal_size_limit = 16777216;"
        )


class PostgresArchive(SqlArchive):
    """A server that any number of workers share.

    No prepared statement, setting or lock outlasts a transaction, so PgBouncer can pool those.
    """

    def __init__(self, url: str, site: str) -> None:
        parts = sa.make_url(url)
        self.name = str(parts._replace(username=None, password=None, query=sa.util.immutabledict()))
        # A dead link must fail within seconds, and not hold the writer for the system's two hours.
        limits = {"connect_timeout": "5", "tcp_user_timeout": "20000", "keepalives_idle": "10"}
        parts = parts.set(drivername="postgresql+psycopg", query=limits | dict(parts.query))
        options = {"pool_pre_ping": True, "pool_size": 2, "max_overflow": -1}
        pool = sa.create_engine(parts, connect_args={"prepare_threshold": None}, **options)
        super().__init__(pool, site)

    def _insert_rows(self, table: sa.Table, rows: Values) -> None:
        self._with_arrays(f"INSERT INTO {table.name}", table.c, rows)

    def _delete_rows(self, table: sa.Table, keys: Values) -> None:
        names = ", ".join(column.name for column in table.primary_key)
        statement = f"DELETE FROM {table.name} WHERE ({names}) IN"  # noqa: S608
        self._with_arrays(statement, table.primary_key, keys)

    def _one_of(self, column: sa.ColumnElement[str], names: list[str]) -> sa.ColumnElement[bool]:
        return column == sa.any_(sa.literal(names, sa.ARRAY(sa.Text)))

    def _read(self, query: sa.Select[Any]) -> Sequence[Any]:
        with self._pool.connect() as connection:
            ready = self._prepare(connection, create=False)
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{READ_LOCK_SECONDS:g}s'")
            return connection.execute(query).all() if ready else ()

    def _lock(self, connection: sa.Connection, name: str) -> None:
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_SECONDS:g}s'")
        # The server ends the transaction of a worker that has frozen in it.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '150s'")
        key = sa.cast(zlib.crc32(f"radiofix/{name}".encode()), sa.BigInteger)
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))

    def _with_arrays(self, statement: str, columns: Columns, rows: Values) -> None:
        """One statement with an array for each column costs far less than one for each row."""
        types = [column.type for column in columns]
        casts = ", ".join(f"%b::{one.compile(self._pool.dialect)}[]" for one in types)
        arrays = zip(types, zip(*rows, strict=True), strict=True)
        self._connection.exec_driver_sql(
            f"{statement} (SELECT * FROM unnest({casts}))",  # noqa: S608
            tuple([*map(one.python_type, values)] for one, values in arrays),
        )


def _named(columns: Columns, rows: Values) -> list[dict[str, Any]]:
    names = [column.name for column in columns]
    return [dict(zip(names, row, strict=True)) for row in rows]


def open_archive(url: str, site: str) -> SqlArchive:
    """For a URL that the setting `history` has accepted."""
    if url.startswith("sqlite:///"):
        return SqliteArchive(Path(url.removeprefix("sqlite:///")).resolve(), site)
    return PostgresArchive(url, site)
