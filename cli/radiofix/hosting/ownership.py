"""Locks a data folder to one `up`: two would each publish only some of the store's events."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from radiofix.options.store import DEFAULT_DATA_DIR, StoreOptions
from radiofix_schemas.errors import RadiofixError


@contextmanager
def owning(where: StoreOptions, *, lan: bool) -> Iterator[None]:
    """Lock the folder and the SQLite file that a site uses. The locks end with the process."""
    locks: dict[Path, Path] = {}
    if lan or not where.store or where.data_dir != DEFAULT_DATA_DIR:
        folder = where.data_dir.expanduser()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        locks[folder / "up.lock"] = folder
    if file := where.file:
        locks[file.with_name(f"{file.name}.lock")] = file
    with ExitStack() as held:
        for lock, owned in locks.items():
            try:
                held.enter_context(FileLock(lock, timeout=0, mode=0o600))
            except Timeout:
                raise RadiofixError(
                    f"another `radiofix up` is using {owned}",
                    hint="stop it, or give this one its own --data-dir",
                ) from None
        yield
