"""The add-on's part in Home Assistant's backups; see config.yaml.

The Supervisor runs one command before it archives the folder and one after, but neither if the
add-on is stopped. So the store's own files cannot be left out, and a snapshot goes beside them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from radiofix_broker.background import repeating
from radiofix_store.backends.sqlite.snapshot import Snapshot

# A Supervisor that is restarted in a backup never ends it. A slow one takes minutes, for an image.
LONGEST_SECONDS = 3 * 3600.0
CHECK_SECONDS = 60.0


def begin(store: Path | None) -> None:
    """If this fails, the Supervisor reports that it could not back up the add-on."""
    if store and store.exists():
        Snapshot(store).take()


def end(store: Path | None, older_than: float | None = None) -> None:
    """Delete the snapshot, or only one that is that many seconds old."""
    if store:
        Snapshot(store).discard(older_than)


@contextmanager
def tidying(store: Path | None) -> Iterator[None]:
    """Keep no old snapshot, which a backup of the stopped add-on would take for its newest data."""
    end(store)
    try:
        with repeating(partial(end, store, LONGEST_SECONDS), CHECK_SECONDS):
            yield
    finally:
        end(store)
