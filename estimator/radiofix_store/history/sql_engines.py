"""What differs between SQLite and PostgreSQL."""

import shutil
import tempfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from radiofix_store.history.archive import LOCK_SECONDS

_COMMIT_BYTES = 4 << 20  # twice SQLite's page cache, which is all that a commit has yet to write
_DISK_RESERVE_BYTES, _DISK_RESERVE_FRACTION = 200 << 20, 0.05  # the lesser is left to the store
_GROWTH_FRACTION = 0.02  # of history's size, kept free for it to grow into


class Engine(ABC):
    """A pool of connections. It connects when it is first used."""

    name: str
    pool: sa.Engine

    @abstractmethod
    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that can take ON CONFLICT."""

    @abstractmethod
    def lock(self, connection: sa.Connection, name: str) -> None:
        """Begin a transaction that excludes others with the same name."""

    def exists(self) -> bool:
        """False if it is known to be empty without connecting."""
        return True

    def capacity(self, _size: int) -> int | None:
        """See `Archive.capacity`."""
        return None

    def reserving(self) -> AbstractContextManager[object]:
        """See `Archive.reserving`."""
        return nullcontext()

    def scrub(self) -> None:  # noqa: B027
        """See `Archive.scrub`."""


class Sqlite(Engine):
    """A file that only its owner can read."""

    def __init__(self, path: Path) -> None:
        self._path, self.name = path, f"sqlite:///{path}"
        url = sa.URL.create("sqlite", database=str(path))
        self.pool = sa.create_engine(
            url, connect_args={"timeout": LOCK_SECONDS, "isolation_level": None}, max_overflow=-1
        )
        sa.event.listen(self.pool, "do_connect", self._create)
        sa.event.listen(self.pool, "connect", self._configure)

    def insert(self, table: sa.Table) -> sqlite.Insert:
        return sqlite.insert(table)

    def lock(self, connection: sa.Connection, name: str) -> None:  # noqa: ARG002
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def exists(self) -> bool:
        return self._path.exists()

    def capacity(self, size: int) -> int:
        disk = shutil.disk_usage(self._path.parent)
        free = max(0.0, disk.free - min(_DISK_RESERVE_BYTES, _DISK_RESERVE_FRACTION * disk.total))
        with self.pool.connect() as connection:
            query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
            reusable: int = connection.exec_driver_sql(query).scalar_one()
        return int(size * (1 - _GROWTH_FRACTION) + free + reusable)

    @contextmanager
    def reserving(self) -> Iterator[None]:
        with tempfile.TemporaryFile(dir=self._path.parent) as file:
            file.write(bytes(_COMMIT_BYTES))
            file.flush()
            yield

    def scrub(self) -> None:
        with self.pool.connect() as connection:  # secure_delete covers the main file
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _create(self, *_: object) -> None:
        if not self._path.exists():
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)  # SQLite gives its side files the same mode

    @staticmethod
    def _configure(link: Any, _: object) -> None:  # noqa: ANN401
        # FULL, since entries leave the journal as soon as a commit returns.
        link.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            " PRAGMA journal_size_limit = 16777216;"
        )


class Postgres(Engine):
    """A server that any number of workers share."""

    def __init__(self, url: str) -> None:
        parts = sa.make_url(url)
        self.name = str(parts._replace(username=None, password=None, query=sa.util.immutabledict()))
        # A dead link must fail within seconds, and not hold the sink for the system's two hours.
        limits = {"connect_timeout": "5", "tcp_user_timeout": "20000", "keepalives_idle": "10"}
        parts = parts.set(drivername="postgresql+psycopg", query=limits | dict(parts.query))
        self.pool = sa.create_engine(parts, pool_pre_ping=True, pool_size=2, max_overflow=-1)

    def insert(self, table: sa.Table) -> postgresql.Insert:
        return postgresql.insert(table)

    def lock(self, connection: sa.Connection, name: str) -> None:
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_SECONDS:g}s'")
        # The server ends the transaction of a worker that has frozen in it.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '150s'")
        key = sa.cast(zlib.crc32(f"radiofix/{name}".encode()), sa.BigInteger)
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))


def open_engine(url: str) -> Engine:
    """For a URL that the setting `history` has accepted."""
    if url.startswith("sqlite:///"):
        return Sqlite(Path(url.removeprefix("sqlite:///")).resolve())
    return Postgres(url)
