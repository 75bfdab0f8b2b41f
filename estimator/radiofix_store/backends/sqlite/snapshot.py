"""A whole copy of a store in use, for a program that archives its folder file by file.

Such a program reads each file at another moment, so what it has of them does not fit together.
It is told to leave out `*.local` and `*.lock`. A snapshot whose `.local` folder is missing has
therefore come out of an archive, and replaces the files beside it. One that has its folder was
taken here, is older than they are, and replaces nothing.
"""

import logging
import os
import shutil
import sqlite3
import time
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock

from radiofix_schemas.files import replacing
from radiofix_store.backends.base import StoreError
from radiofix_store.backends.sqlite.file import history_path, live_path
from radiofix_store.history.archive import LOCK_SECONDS

log = logging.getLogger(__name__)

_RESERVE_BYTES = 16 << 20  # of the disk, left to the running site


class Snapshot:
    """A zip of the SQLite files of one store, beside them. Several processes may share it."""

    def __init__(self, store: Path) -> None:
        self._store = store = store.resolve()
        self._files = history_path(store), live_path(store), store  # as writers lock them
        self._zip, self._local = (Path(f"{store}-snapshot.{end}") for end in ("zip", "local"))

    def take(self) -> None:
        """Copy the store as it is at this moment. If that fails, no snapshot is left."""
        with self._settled():
            self._take()

    def renew(self) -> None:
        """Take it again if there is one, so that it holds nothing that has been erased since."""
        if not self._local.exists():
            return
        with self._settled():
            if self._zip.exists():
                try:
                    self._take()
                except (OSError, sqlite3.Error, StoreError) as error:
                    log.warning("a backup that is under way may not be whole: %s", error)
                else:
                    return
            self._discard()

    def discard(self, older_than: float | None = None) -> None:
        """Delete it, or only if it is that many seconds old."""
        if self._zip.exists() or self._local.exists():
            with self._settled():
                taken = self._zip.stat().st_mtime if self._zip.exists() else 0.0
                if older_than is None or abs(time.time() - taken) > older_than:
                    self._discard()

    def restore(self) -> None:
        """If the folder has come out of an archive, put the snapshot's files in their places."""
        if self._is_restored():
            with self._settled():
                pass

    def _is_restored(self) -> bool:
        # Unlike Path's, these do not raise in a folder that may not be read. The store says so.
        return not os.path.exists(self._local) and os.path.exists(self._zip)  # noqa: PTH110

    @contextmanager
    def _settled(self) -> Iterator[None]:
        """Exclude other processes, and finish any restore before all else."""
        try:
            with FileLock(self._zip.with_suffix(".lock"), mode=0o600):
                if self._is_restored():
                    self._unpack()
                yield
        except (OSError, sqlite3.Error, zipfile.BadZipFile) as error:
            raise StoreError(f"the snapshot {self._zip} failed: {error}") from error

    def _take(self) -> None:
        try:
            self._local.mkdir(0o700, exist_ok=True)
            self._sync_folder()  # no power cut may leave the snapshot without it
            for abandoned in self._local.iterdir():
                abandoned.unlink()
            files = [file for file in self._files if file.exists()]
            self._check_space(files)
            draft, copy = self._local / "draft.zip", self._local / "copy.db"
            with (
                _reading_together(files) as readers,
                replacing(draft) as packed,
                zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive,
            ):
                for file, reader in zip(files, readers, strict=True):
                    with closing(sqlite3.connect(copy)) as target:
                        target.execute("PRAGMA synchronous = OFF")
                        reader.backup(target)
                    archive.write(copy, file.name)
                    copy.unlink()
            draft.replace(self._zip)
        except BaseException:
            self._discard()
            raise

    def _check_space(self, files: list[Path]) -> None:
        sizes = [file.stat().st_size for file in files]
        needed = sum(sizes) + max(sizes, default=0) + _RESERVE_BYTES
        if shutil.disk_usage(self._store.parent).free < needed:
            raise StoreError(f"a snapshot of {self._store} needs {needed >> 20} MB of free disk")

    def _unpack(self) -> None:
        """The snapshot goes last, so after a crash this starts again."""
        with zipfile.ZipFile(self._zip) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"its {damaged} is damaged; restore another backup")
            for file in self._files:
                for suffix in ("-wal", "-shm", ""):
                    Path(f"{file}{suffix}").unlink(missing_ok=True)
                if file.name in archive.namelist():
                    with archive.open(file.name) as packed, replacing(file) as target:
                        shutil.copyfileobj(packed, target)
        self._sync_folder()
        self._discard()

    def _discard(self) -> None:
        self._zip.unlink(missing_ok=True)
        self._sync_folder()
        shutil.rmtree(self._local, ignore_errors=True)

    def _sync_folder(self) -> None:
        folder = os.open(self._store.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def _reading_together(files: list[Path]) -> Iterator[list[sqlite3.Connection]]:
    """A reader of each file, all as of one moment. Writers wait only until they have begun."""

    def begin(file: Path, until: ExitStack, statement: str) -> sqlite3.Connection:
        link = until.enter_context(
            closing(sqlite3.connect(file, LOCK_SECONDS, isolation_level=None))
        )
        link.execute(statement)
        link.execute("SELECT count(*) FROM sqlite_schema").fetchall()  # BEGIN alone reads nothing
        return link

    with ExitStack() as reading:
        with ExitStack() as writers_wait:
            for file in files:
                begin(file, writers_wait, "BEGIN IMMEDIATE")
            readers = [begin(file, reading, "BEGIN") for file in files]
        yield readers
