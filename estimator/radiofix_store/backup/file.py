"""A whole site as one file, which any store can restore.

The file is gzipped msgpack: a header, then `[part, name, rows]` for each batch of rows. A row is:

- in the part "shelf", a key and value of the table `name`;
- in "tracks", a device and its state;
- in "archive", some of history, as `history.writing.export` gives it.
"""

import gzip
import secrets
import sys
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgpack

from radiofix_schemas.files import replacing
from radiofix_schemas.versions import upgrade
from radiofix_store import migrations
from radiofix_store.backends.base import StoreError
from radiofix_store.formats import BACKUP_VERSION
from radiofix_store.history.blocks import KINDS
from radiofix_store.history.records import DAY, batched, hour_of
from radiofix_store.migrations import history_1
from radiofix_store.store import Store
from radiofix_store.tables import (
    alerts,
    audit,
    devices,
    documents,
    models,
    revocations,
    settings,
    site,
    surveys,
)

FORMAT = "radiofix backup"
IDENTITY_CELL = ("format", "identity")  # random; a store that has lost it has been wiped
_COVERED = "covered"
_WORDS = {
    models.FILES: "models",
    surveys.SCANS: "survey scans",
    site.DESCRIPTION: "site descriptions",
    site.IMAGES: "plans",
    devices.ENROLLED: "enrolled ids",
    devices.PRIORS: "priors",
    documents.USERS: "users",
    alerts.RULES: "rules",
    "usage": "days of usage",
    _COVERED: "device-hours of history",
}
_BATCH_ROWS = 500
_MAX_BATCH_BYTES = 1 << 30
_END = ["end", "", []]

Batch = list[Any]


class DamagedBackupError(StoreError):
    """A file that cannot be read as a backup."""


class _Inventory:
    """What a backup holds."""

    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.covered: set[tuple[int, str]] = set()  # hours and devices that it has history of

    def add(self, part: str, name: str, rows: list[Any]) -> None:
        self.counts[name] += len(rows)
        if name in KINDS:
            per_hour = 60 if part == "history" else 1
            self.covered.update((row[0] // per_hour, sys.intern(row[1])) for row in rows)


def write_backup(
    store: Store, path: Path, *, history: bool = True, force: bool = False
) -> Counter[str]:
    """Write the file whole or not at all, readable by its owner alone. Count rows by name.

    Without `force`, a file that holds more, or is no backup, is left as it is.
    """
    identity = _identity(store)
    header = {"format": FORMAT, "v": BACKUP_VERSION, "identity": identity, "site": store.site_name}
    own, held = store.site_settings.get(), _Inventory()
    if own.history:
        header["history_database"] = store.history.archive().name
    with replacing(path) as file, gzip.open(file, "wb", compresslevel=3) as packed:
        packed.write(msgpack.packb(header))
        for batch in _batches(store, history=history):
            packed.write(msgpack.packb(batch))
            held.add(*batch)
        packed.write(msgpack.packb(_END))
        if not force and path.exists() and path.stat().st_size:
            _check_replacing(path, identity, held, own.history_days)
        if not held.counts.keys() - {settings.TABLE, revocations.TABLE, *audit.TABLES}:  # a wipe
            raise StoreError(f"the site {store.site_name!r} in {store.database.name} is empty")
    return held.counts


def describe(counts: Counter[str]) -> str:
    """The main things that a backup holds, for a person to check."""
    names = {"models": models.FILES, "survey scans": surveys.SCANS, "devices": "devices"}
    return ", ".join(f"{word}: {counts[name]:,}" for word, name in names.items())


def read_header(path: Path) -> dict[str, Any]:
    """What a backup says of itself."""
    with _unpacking(path) as (header, _):
        return header


def read_batches(path: Path) -> Iterator[Batch]:
    """Each batch. At the end it raises if the file is not whole."""
    with _unpacking(path) as (header, unpacker):
        batch, version = None, header.get("v", 0)
        for batch in unpacker:
            if batch != _END:
                yield upgrade(batch, version, BACKUP_VERSION, migrations.BACKUP, str(path))
        if batch != _END:
            raise EOFError


def _check_replacing(path: Path, identity: str, new: _Inventory, days: float) -> None:
    """Refuse if the store was wiped and has less of anything, or has lost most of something."""
    hint = "back up to another file, or replace this one with --force"
    try:
        theirs, old = read_header(path).get("identity"), _Inventory()
    except DamagedBackupError:
        raise StoreError(f"{path} is not a radiofix backup, so it was kept", hint=hint) from None
    with suppress(DamagedBackupError):  # what can be read of it may still be the most there is
        for batch in read_batches(path):
            old.add(*batch)
    wiped = theirs not in (None, identity)
    if theirs is None and old.covered:  # format 1 names neither its store nor its retention
        minutes = min(old.covered)[0] * 60, max(old.covered)[0] * 60
        days = max(days, history_1.retention(*minutes, time.time()) or 0)
    due = {one for one in old.covered if wiped or one[0] > hour_of(time.time() - days * DAY)}
    had, has = (
        old.counts | Counter({_COVERED: len(due)}),
        new.counts | Counter({_COVERED: len(due & new.covered)}),
    )

    def is_lost(name: str) -> bool:
        exact = wiped or (theirs is None and name != _COVERED)
        return has[name] < had[name] * (1 if exact else 0.5)

    if lost := [
        f"{had[n]:,} {word} against {has[n]:,}" for n, word in _WORDS.items() if is_lost(n)
    ]:
        cause = ""
        if wiped:
            cause = ". The store has been wiped since, or is another one"
            hint = f"`radiofix restore` brings the site back; or {hint}"
        raise StoreError(
            f"{path} holds more than this backup would, so it was kept: {', '.join(lost)}{cause}",
            hint=hint,
        )


def _identity(store: Store) -> str:
    while not (identity := store.kv.get(*IDENTITY_CELL)):
        new = secrets.token_hex(8).encode()
        try:
            store.kv.write({IDENTITY_CELL: new}, expect=(IDENTITY_CELL, None))
        except StoreError:  # a store that is full or read-only can still be backed up
            return new.decode()
    return identity.decode()


def _batches(store: Store, *, history: bool) -> Iterator[Batch]:
    for table in (*store.backed_up, revocations.TABLE, *audit.TABLES):
        yield from _batched("shelf", table, store.kv.items(table))
    portable = (item for item in store.kv.items(settings.TABLE) if item[0] not in settings.PRIVATE)
    yield from _batched("shelf", settings.TABLE, portable)
    for facts in store.models.all():
        yield ["shelf", models.FILES, [(facts.id, store.models.file(facts.id))]]
    if history:
        yield from _batched("tracks", "devices", store.tracks.table.items())
        for name, rows in store.history.export():
            yield ["archive", name, rows]


def _batched(part: str, name: str, rows: Iterable[tuple[Any, ...]]) -> Iterator[Batch]:
    return ([part, name, batch] for batch in batched(rows, _BATCH_ROWS))


@contextmanager
def _unpacking(path: Path) -> Iterator[tuple[dict[str, Any], Iterator[Any]]]:
    damaged = DamagedBackupError(f"{path} is damaged, or is not a radiofix backup")
    try:
        with gzip.open(path) as file:
            unpacker = msgpack.Unpacker(file, max_buffer_size=_MAX_BATCH_BYTES)
            header = next(unpacker, None)
            if not isinstance(header, dict) or header.get("format") != FORMAT:
                raise damaged
            yield header, unpacker
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, msgpack.UnpackException) as error:
        raise damaged from error
