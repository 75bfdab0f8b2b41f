"""A whole site as one file, which any store can restore.

The file is gzipped msgpack: a header, then `[part, name, rows]` for each batch of rows. A row is:

- in the part "shelf", a key and value of the table `name`;
- in "tracks", a device and its state;
- in "history", a minute, a device and its entries in the stream `name`.
"""

import gzip
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgpack

from radiofix_schemas.files import replacing
from radiofix_schemas.limits import MAX_TIME
from radiofix_schemas.versions import upgrade
from radiofix_store import devices, documents, migrations, models, site, surveys
from radiofix_store.backend import STREAMS, Chunk, StoreError, TableKey, Write
from radiofix_store.formats import BACKUP_VERSION
from radiofix_store.store import Store

FORMAT = "radiofix backup"
# A table comes before those that it refers to, so a backup made during a push is still whole.
TABLES = (
    models.ACTIVE,
    models.FACTS,
    site.DESCRIPTION,
    site.IMAGES,
    surveys.SCANS,
    devices.ENROLLED,
    devices.PRIORS,
    documents.USERS,
    documents.SETTINGS,
)
_BATCH_ROWS = 500
_MAX_BATCH_BYTES = 1 << 30
_END = ["end", "", []]

Batch = list[Any]


def write_backup(store: Store, path: Path, *, history: bool = True) -> Counter[str]:
    """Write the file whole or not at all, readable by its owner alone. Count rows by name."""
    counts: Counter[str] = Counter()
    with replacing(path) as file, gzip.open(file, "wb", compresslevel=3) as packed:
        packed.write(msgpack.packb({"format": FORMAT, "v": BACKUP_VERSION}))
        for batch in _batches(store, history=history):
            packed.write(msgpack.packb(batch))
            counts[batch[1]] += len(batch[2])
        packed.write(msgpack.packb(_END))
        if not counts:  # a mistyped --site or --store must not overwrite a good backup
            raise StoreError(f"the site {store.site_name!r} in {store.database.name} is empty")
    return counts


def restore_backup(store: Store, path: Path, *, replace: bool = False) -> Counter[str]:
    """Make a site what the file holds. A damaged file changes nothing. Count rows by name."""
    counts: Counter[str] = Counter()
    last_minute = -1
    for part, name, rows in _read(path):
        counts[name] += len(rows)
        if part == "history":
            last_minute = max(last_minute, Chunk(*rows[-1]).minute)
    if not replace and any(store.kv.count(table) for table in TABLES):
        raise StoreError(
            f"the site {store.site_name!r} in {store.database.name} is not empty",
            hint="choose another --site, or overwrite it with --replace",
        )
    # Old keys are deleted last, in the same atomic write that restores the small tables.
    changes: dict[TableKey, bytes | None] = {(models.FILES, m.id): None for m in store.models.all()}
    changes |= {(table, key): None for table in TABLES for key, _ in store.kv.items(table)}
    # Workers go on through a wipe, and the history that they have written since is in no backup.
    store.history.table.drop_until(int(MAX_TIME // 60) if replace else last_minute)
    for part, name, rows in _read(path):
        if part == "history":
            store.history.table.append(name, [Chunk(*row) for row in rows])
        elif part == "tracks":  # a device that is being tracked already keeps its newer state
            now = time.time()
            store.tracks.table.commit([Write(one, b"", state, now) for one, state in rows], now)
        elif name in (models.FILES, surveys.SCANS):  # too large to write at once
            cells = {(name, key): value for key, value in rows}
            store.kv.write(cells, durable=False)
            for cell in cells:
                changes.pop(cell, None)
        else:
            changes |= {(name, key): value for key, value in rows}
    store.kv.write(changes | {(documents.SETTINGS, ""): None})  # never empty, so it syncs
    return counts


def describe(counts: Counter[str]) -> str:
    """The main things that a backup holds, for a person to check."""
    names = {"models": models.FILES, "survey scans": surveys.SCANS, "devices": "devices"}
    return ", ".join(f"{word}: {counts[name]:,}" for word, name in names.items())


def _batches(store: Store, *, history: bool) -> Iterator[Batch]:
    for table in TABLES:
        yield from _batched("shelf", table, store.kv.items(table))
    for facts in store.models.all():
        yield ["shelf", models.FILES, [(facts.id, store.models.file(facts.id))]]
    if history:
        yield from _batched("tracks", "devices", store.tracks.table.items())
        for stream in STREAMS:
            chunks = store.history.table.chunks(stream, 0, int(MAX_TIME // 60), None)
            yield from _batched("history", stream, chunks)


def _batched(part: str, name: str, rows: Iterable[tuple[Any, ...]]) -> Iterator[Batch]:
    rows = iter(rows)
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield [part, name, batch]


def _read(path: Path) -> Iterator[Batch]:
    damaged = StoreError(f"{path} is damaged, or is not a radiofix backup")
    try:
        with gzip.open(path) as file:
            unpacker = msgpack.Unpacker(file, max_buffer_size=_MAX_BATCH_BYTES)
            header = next(unpacker, None)
            if not isinstance(header, dict) or header.get("format") != FORMAT:
                raise damaged
            batch, version = None, header.get("v", 0)
            for batch in unpacker:
                if batch != _END:
                    yield upgrade(batch, version, BACKUP_VERSION, migrations.BACKUP, str(path))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, msgpack.UnpackException) as error:
        raise damaged from error
    if batch != _END:
        raise damaged
