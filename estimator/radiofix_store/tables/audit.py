"""The audit log: who signed in, changed, erased, exported or played back what."""

import json
import math
import secrets
import zlib
from collections.abc import Callable, Iterator
from itertools import count
from typing import Literal

import msgspec

from radiofix_schemas.versions import upgrade
from radiofix_store.backends.base import KeyValueStore, TableKey
from radiofix_store.tables import settings
from radiofix_store.tables.role import Role

VERSION = 1
CHANGES, READS, STRANGERS = "audit_changes", "audit_reads", "audit_failed_sign_ins"
# Each table is bounded by itself, so a flood of one sort pushes out none of another.
MOST_ENTRIES = {CHANGES: 50_000, READS: 50_000, STRANGERS: 5_000}
TABLES = tuple(MOST_ENTRIES)
REPEAT_SECONDS = 900  # within which a repeat is counted, and not entered again
EXPIRY_SECONDS = 3_600.0
DAY = 86_400.0
LONGEST_STEP = 7 * DAY  # of expiry at one go, so that a clock that has leapt costs little
_EXPIRY_CELL = ("audit_expiry", "last")
_DAYS_CELL = (settings.TABLE, "audit-days")

Action = Literal["sign-in", "sign-out", "change", "erase", "export", "playback"]
Outcome = Literal["done", "failed", "refused", "interrupted"]


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """Its keys are part of the stored format."""

    v: int = VERSION
    t: float
    who: str
    via: str  # how they were known: password, provider, token, loopback, home-assistant or command
    address: str
    action: Action
    what: str  # the command or route
    detail: dict[str, list[str]] = {}
    since: float | None = None  # of the history that was read
    until: float | None = None
    outcome: Outcome = "done"
    count: int = 1
    last: float  # the time of the latest repeat

    @property
    def table(self) -> str:
        """Where it is kept."""
        if self.action == "sign-in" and self.outcome != "done":
            return STRANGERS
        changes = self.action in ("change", "erase") and self.outcome != "refused"
        return CHANGES if changes else READS

    def gist(self) -> bytes:
        """All but its times, which its repeats share."""
        parts = self.who, self.via, self.address, self.action, self.what, self.outcome, self.detail
        return json.dumps(parts, sort_keys=True).encode()

    def with_repeat(self, other: "Entry") -> "Entry":
        """One entry for both. Its period spans theirs, where None is unbounded."""
        starts, ends = (self.since, other.since), (self.until, other.until)
        return msgspec.structs.replace(
            self,
            count=self.count + 1,
            last=max(self.last, other.last),
            since=None if None in starts else min(filter(None, starts), default=None),
            until=None if None in ends else max(filter(None, ends), default=0.0),
        )


class Audit(Role):
    """A key begins with its entry's time. A backup has these tables, and a restore adds to them."""

    def __init__(self, kv: KeyValueStore, site_settings: settings.Settings) -> None:
        self._kv, self._settings = kv, site_settings

    def add(self, entry: Entry) -> None:
        """Store an entry. Changes that say what they changed keep their order, so none merge."""
        if entry.table == CHANGES and (entry.detail or entry.action == "erase"):
            cell = entry.table, f"{entry.t:017.6f}-{secrets.token_hex(4)}"
            self._kv.write({cell: msgspec.json.encode(entry)}, when_full=True)
        else:
            self._merge(entry)
        if self._kv.count(entry.table) > (most := MOST_ENTRIES[entry.table]):
            keys = sorted(key for key, _ in self._kv.items(entry.table))
            oldest = keys[: len(keys) - most * 9 // 10]
            self._kv.write({(entry.table, key): None for key in oldest}, when_full=True)
        self.expire(entry.t)

    def between(self, since: float, until: float, now: float) -> list[Entry]:
        """Those that have not expired, the oldest first."""
        since = max(since, now - self._settings.get().audit_days * DAY)
        found = (entry for _, entry in self._cells(since - REPEAT_SECONDS))
        return sorted((e for e in found if e.last >= since and e.t <= until), key=lambda e: e.t)

    def rewrite(self, change: Callable[[Entry], Entry]) -> None:
        """Pass every entry through `change`, the newest first."""
        cells = sorted(self._cells(), key=lambda item: -item[1].t)
        changed = ((cell, entry, change(entry)) for cell, entry in cells)
        new = {cell: msgspec.json.encode(after) for cell, was, after in changed if after != was}
        if new:
            self._kv.write(new, when_full=True)

    def expire(self, now: float) -> None:
        """Delete what is older than the setting audit-days, unless that was done this hour."""
        days = self._settings.get().audit_days
        at, days_then, before = json.loads(self._kv.get(*_EXPIRY_CELL) or "[0, 0, 0]")
        has_entries = any(map(self._kv.count, TABLES))
        if not has_entries or (days == days_then and abs(now - at) < EXPIRY_SECONDS):
            return
        cutoff = min(now - days * DAY, before + LONGEST_STEP if days == days_then else math.inf)
        old: dict[TableKey, bytes | None] = {
            (table, key): None
            for table in TABLES
            for key, _ in self._kv.items(table)
            if _time(key) + REPEAT_SECONDS < cutoff
        }
        note = json.dumps([now, days, cutoff]).encode()
        self._kv.write(old | {_EXPIRY_CELL: note}, durable=False, when_full=True)

    def restoring(self, cells: dict[TableKey, bytes | None]) -> None:
        """The site's own entries stay as they are, and for as long as they would have."""
        own = [(table, key) for table in TABLES for key, _ in self._kv.items(table)]
        for cell in own:
            cells.pop(cell, None)
        if own and float(cells.get(_DAYS_CELL) or math.inf) < self._settings.get().audit_days:
            del cells[_DAYS_CELL]

    def _merge(self, entry: Entry) -> None:
        """An entry finds its earlier self by hash, with linear probing."""
        start, gist = entry.t // REPEAT_SECONDS * REPEAT_SECONDS, entry.gist()
        for slot in count(zlib.crc32(gist)):
            cell = entry.table, f"{start:017.6f}-{slot}"
            while not (stored := self._kv.get(*cell)) or _unpack(stored).gist() == gist:
                packed = msgspec.json.encode(
                    _unpack(stored).with_repeat(entry) if stored else entry
                )
                durable = not stored and entry.table != STRANGERS
                expect = cell, stored
                if self._kv.write({cell: packed}, expect=expect, durable=durable, when_full=True):
                    return

    def _cells(self, since: float = -math.inf) -> Iterator[tuple[TableKey, Entry]]:
        for table in TABLES:
            for key, stored in self._kv.items(table):
                if _time(key) >= since:
                    yield (table, key), _unpack(stored)


def _time(key: str) -> float:
    return float(key.partition("-")[0])


def _unpack(stored: bytes) -> Entry:
    document = msgspec.json.decode(stored)
    return msgspec.convert(upgrade(document, document["v"], VERSION, {}, "the audit log"), Entry)
