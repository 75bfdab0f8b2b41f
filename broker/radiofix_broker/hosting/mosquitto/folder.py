"""The private folder that holds the broker's files."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.files import replacing

RELOAD_PIPE = "reload"


def broker_folder(data_dir: Path) -> Path:
    """The broker's folder in a data directory, made if need be."""
    folder = data_dir.absolute() / "mosquitto"
    data_dir.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    if folder.stat().st_uid != os.geteuid():
        raise RadiofixError(
            f"{folder} belongs to another user, whose broker could not read what you write"
            " there: run this command as that user"
        )
    return folder


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other commands from changing the folder meanwhile."""
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def write_private(path: Path, content: bytes) -> None:
    """Replace a file in one step, with one that only its owner can read."""
    with replacing(path) as file:
        file.write(content)


def ask_to_reload(folder: Path) -> bool:
    """Have the folder's broker read its logins again. False means that none is running."""
    try:
        pipe = os.open(folder / RELOAD_PIPE, os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return False
    os.write(pipe, b"\n")
    os.close(pipe)
    return True
