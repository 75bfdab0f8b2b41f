"""Bringing a site back from a backup, whole or not at all."""

import json
import logging
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from radiofix_store.backends.base import StoreError, TableKey, Write
from radiofix_store.backup.access import Access, Cells, newer_tombstones, settle_access
from radiofix_store.backup.file import IDENTITY_CELL, read_batches, read_header
from radiofix_store.formats import pack_device_state, unpack_device_state
from radiofix_store.history import writing
from radiofix_store.history.archive import Archive
from radiofix_store.history.records import batched
from radiofix_store.migrations import history_1, old_backups, register_3
from radiofix_store.store import Store
from radiofix_store.tables import models, revocations, settings
from radiofix_store.tables.service_time import Beat

log = logging.getLogger(__name__)

_DAYS_CELL = (settings.TABLE, "history-days")
_FORMER_CELL = (settings.TABLE, settings.FORMER_HISTORY)


class Restored(NamedTuple):
    """What a restore has done."""

    counts: Counter[str]  # of the file's rows, by name
    access: Access
    forgotten: set[TableKey]  # the tombstones of devices, which the file may have brought back


@dataclass
class _Contents:
    """All of a backup but its history, which can be too large to hold."""

    header: dict[str, Any]
    counts: Counter[str] = field(default_factory=Counter)
    cells: Cells = field(default_factory=dict)
    states: dict[str, bytes] = field(default_factory=dict)
    minutes: set[int] = field(default_factory=set)  # of history of format 1
    has_history: bool = False


def restore_backup(
    store: Store, path: Path, *, replace: bool = False, history: str | None = None
) -> Restored:
    """Make a site what the file holds, but for access that has been revoked since.

    The store takes its part in one write, inside the transaction of history's archive. If that
    then cannot commit, the write is undone. A site with no history database takes `history`.
    """
    contents = _read(path, store)
    if not replace and any(store.kv.count(table) for table in store.backed_up):
        raise StoreError(
            f"the site {store.site_name!r} in {store.database.name} is not empty",
            hint="choose another --site, or overwrite it with --replace",
        )
    if history and not store.site_settings.get().history:
        store.history.archive_at(history).notes()  # it must be in reach
        store.site_settings.change({"history": history})
    archive = store.history.drain()
    before, hooks = _cells(store), store.webhooks.all()
    after = _settled(contents, before, archive, replace=replace)
    newer = newer_tombstones(before, after)
    access = settle_access(before, after, contents.header, store)
    changes = {
        cell: after.get(cell) for cell in before | after if before.get(cell) != after.get(cell)
    }
    written = False
    try:
        with archive.transaction() as held:
            # Workers go on through a wipe, and what they have written since is in no backup.
            if replace and contents.has_history:
                writing.clear(held)
            if contents.has_history:
                _load_history(held, path)
            with held.reserving():
                written = True  # a write that fails may have been applied, as in a time-out
                store.kv.write(changes)
    except BaseException:
        if written and _cells(store) != before:
            store.kv.write({cell: before.get(cell) for cell in changes})
        raise
    for gone in (one.name for one in hooks if not store.webhooks.get(one.name)):
        store.alerts.interrupt()  # or a round that is under way could queue more
        store.webhooks.clear(gone)
    try:
        _resume_tracks(store, contents.states)
    except StoreError as error:
        log.warning("%s; devices' live tracks start afresh", error)
    with suppress(StoreError):  # those states came with no events
        store.alerts.interrupt()
    forgotten = {cell for cell in newer if cell[1].startswith(revocations.DEVICES)}
    return Restored(contents.counts, access, forgotten)


def _read(path: Path, store: Store) -> _Contents:
    contents = _Contents(header := read_header(path))
    for part, name, rows in read_batches(path):
        contents.counts[name] += len(rows)
        if part == "shelf":
            contents.cells |= {(name, key): value for key, value in rows}
        elif part == "tracks":
            contents.states.update(rows)
        else:
            contents.has_history = True
            contents.minutes.update(row[0] for row in rows if part == "history")
    if database := header.get("history_database"):
        contents.cells[_FORMER_CELL] = json.dumps(database).encode()
    if identity := header.get("identity"):
        contents.cells[IDENTITY_CELL] = identity.encode()
    if header["v"] <= register_3.LAST_BACKUP:
        contents.cells |= register_3.adopted(contents.cells)
    for role in store.roles:
        role.restoring(contents.cells)
    return contents


def _cells(store: Store) -> Cells:
    tables = (*store.backed_up, models.FILES, settings.TABLE, revocations.TABLE)
    cells: Cells = {(table, key): value for table in tables for key, value in store.kv.items(table)}
    return cells | {IDENTITY_CELL: store.kv.get(*IDENTITY_CELL)}


def _settled(contents: _Contents, before: Cells, archive: Archive, *, replace: bool) -> Cells:
    """The cells to have afterwards. Retention becomes the longer of the site's and the file's."""
    own = {cell: value for cell, value in before.items() if cell[0] == settings.TABLE}
    after = own | contents.cells if replace else contents.cells | own
    if (settings.TABLE, "history") in own:
        after.pop(_FORMER_CELL, None)
    theirs, ours = (json.loads(one.get(_DAYS_CELL) or "null") for one in (contents.cells, before))
    if contents.minutes:
        theirs = history_1.retention(min(contents.minutes), max(contents.minutes), time.time())
    ours = archive.notes().days if ours is None else ours
    if (theirs, ours) != (None, None):  # history that has no setting was kept under the default
        default = settings.SiteSettings().history_days
        sides = ((theirs, contents.has_history), (ours, archive.size() > 0))
        longest = max(default * kept if days is None else days for days, kept in sides)
        after[_DAYS_CELL] = json.dumps(longest).encode()
    return after


def _load_history(archive: Archive, path: Path) -> None:
    batches = partial(read_batches, path)
    writing.load(archive, ((name, rows) for part, name, rows in batches() if part == "archive"))
    if read_header(path)["v"] in old_backups.VERSIONS:
        old_backups.load_history(archive, batches)


def _resume_tracks(store: Store, stored: dict[str, bytes]) -> None:
    """A device that is being tracked already keeps its newer state."""
    wall, writes = time.time(), []
    states = {device: unpack_device_state(state) for device, state in stored.items()}
    for device, state in states.items():
        state.backlog = None  # its scans are in no backup
        writes.append(Write(device, b"", pack_device_state(state), 0.0))
    # The site's clock must not be behind the times in them.
    now = wall - min((state.wall_offset for state in states.values()), default=0.0)
    beat = store.service_time.get()
    if now > wall and (beat is None or beat.time < now):
        store.service_time.replace(beat, Beat(now, wall, now))
    for some in batched(writes, 500):
        store.tracks.table.commit(some, now)
