"""The history of backups of formats 1 to 3.

Format 1 has the part "history": a minute, a device and its entries in the stream `name`. Formats 2
and 3 have "totals" in the part "archive".
"""

from collections.abc import Callable, Iterator
from typing import Any

from radiofix_store.history import writing
from radiofix_store.history.archive import Archive
from radiofix_store.history.records import Total
from radiofix_store.migrations import archive_2, history_1
from radiofix_store.migrations.old_tables import Chunk

VERSIONS = (1, 2, 3)


def load_history(archive: Archive, batches: Callable[[], Iterator[list[Any]]]) -> None:
    """Add what `writing.load` has passed over. `batches` reads the file from its start."""

    def rows(*wanted: str) -> Iterator[Any]:
        return (row for part, name, own in batches() if (part, name) == wanted for row in own)

    points, events = (map(Chunk._make, rows("history", name)) for name in ("points", "events"))
    for _, records in history_1.convert(points, events):
        writing.apply(archive, records)
    archive_2.upgrade(archive, map(Total._make, rows("archive", "totals")))
