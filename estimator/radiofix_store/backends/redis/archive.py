"""History on Redis, for a site with no history database: a hash for each table and period."""

import copy
import secrets
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Self

import msgpack

from radiofix_store.backends.base import StoreError
from radiofix_store.backends.redis import scripts
from radiofix_store.backends.redis.client import Client
from radiofix_store.backends.redis.keys import Keys
from radiofix_store.history.archive import (
    LOCK_SECONDS,
    Archive,
    BlockTable,
    HistoryError,
    Notes,
    Only,
)
from radiofix_store.history.blocks import Block, pack_rows, unpack_rows
from radiofix_store.history.records import HOUR, LAST_HOUR, Stay, hour_of
from radiofix_store.history.stays import by_end, joined
from radiofix_store.history.times import Wanted

DEFAULT_BYTES = 256 << 20
FULL_FRACTION = 0.8  # of maxmemory, above which every site gives way, to leave room for live scans
# Redis stops growing at maxmemory, so this far above it, that was lowered and may be raised again.
MISTAKEN_FRACTION = 1.5
_LEASE_SECONDS = 10.0


class RedisArchive(Archive):
    """A transaction gathers its changes in memory, and one script applies them.

    Its lock is a lease that only spares writers from colliding. The script checks that no other
    has committed meanwhile. A stay is stored as a piece in each hour that it touches.
    """

    def __init__(self, client: Client, keys: Keys) -> None:
        self.name, self._client, self._key = client.name, client, keys.archive
        self._changes: dict[str, dict[str, bytes]] = {}  # by table; an empty value deletes
        self._dropped: set[str] = set()
        self._token, self._renew_at = "", float("inf")

    @contextmanager
    def transaction(self) -> Iterator[Self]:
        held = copy.copy(self)
        with held._writing():  # noqa: SLF001
            yield held

    def _stored_notes(self) -> bytes | None:
        return self._fetch("notes", ["notes"]).get("notes")

    def put_notes(self, notes: Notes) -> None:
        self._put("notes", "notes", notes.model_dump_json().encode())

    def periods(self, table: str, first: int, last: int) -> list[int]:
        stored = {name.decode() for name in self._client.run("HKEYS", self._key("sizes"))}
        parts = (name.partition("/") for name in stored - self._dropped | self._changes.keys())
        found = (int(period) for name, _, period in parts if name == table)
        return sorted(period for period in found if first <= period <= last)

    def blocks(self, table: BlockTable, period: int, keys: Only = None) -> Iterator[Block]:
        return (Block(period, *one) for one in self._fetch(f"{table}/{period}", keys).items())

    def add(self, table: BlockTable, blocks: Sequence[Block]) -> None:
        for period, key, packed in blocks:
            self._put(f"{table}/{period}", key, packed)

    def remove(self, table: str, first: int, last: int, keys: Only = None) -> None:
        for period in [first] if first == last else self.periods(table, first, last):
            if keys is None:
                self.drop(f"{table}/{period}")
            for key in keys or ():
                self._put(f"{table}/{period}", key, b"")

    def drop(self, name: str) -> None:
        """Delete a whole hash."""
        self._dropped.add(name)
        self._changes.pop(name, None)

    def stays(self, devices: Only, since: float, until: float) -> Iterator[Stay]:
        def touching(stays: list[Stay]) -> list[Stay]:
            return by_end(s for s in stays if s.until >= since and s.since <= until)

        going_on: list[Stay] = []
        for hour in self.periods("stays", hour_of(since), hour_of(until)):
            stored = self._fetch(f"stays/{hour}", devices).items()
            stays = joined(going_on + [stay for one in stored for stay in _unpack(*one)])
            yield from touching([stay for stay in stays if stay.until < (hour + 1) * HOUR])
            going_on = [stay for stay in stays if stay.until >= (hour + 1) * HOUR]
        yield from touching(going_on)

    def stays_in(self, wanted: Wanted, since: float, until: float) -> Iterator[Stay]:
        for hour in self.periods("stays", hour_of(since), hour_of(until)):
            for device, packed in self._fetch(f"stays/{hour}", None).items():
                for row in unpack_rows(packed):
                    if wanted(row[0], row[1]).touches(row[2], row[3]):
                        yield Stay(device, *row)

    def replace_stays(self, removed: Collection[Stay], added: Collection[Stay]) -> None:
        old, new = _pieces(removed), _pieces(added)
        for hour in old.keys() | new.keys():
            devices = old[hour].keys() | new[hour].keys()
            stored = self._fetch(f"stays/{hour}", devices)
            for device in devices:
                kept = _unpack(device, stored.get(device, b"")) - old[hour][device]
                self._put(f"stays/{hour}", device, _pack(kept | new[hour][device]))

    def expire_stays(self, time: float) -> None:
        self.remove("stays", -1, hour_of(time) - 1)
        for device, packed in self._fetch(table := f"stays/{hour_of(time)}", None).items():
            stays = _unpack(device, packed)
            cut = {s._replace(since=time, resumed=True) for s in stays if s.since < time <= s.until}
            if (kept := cut | {stay for stay in stays if stay.since >= time}) != stays:
                self._put(table, device, _pack(kept))

    def erase_stays(self, device: str) -> None:
        self.remove("stays", -1, LAST_HOUR, [device])

    def size(self) -> int:
        sizes = dict(self._client.fields(self._key("sizes")))
        return sum(int(size) for table, size in sizes.items() if table != "notes")

    def capacity(self, size: int) -> int:
        used, most = self._client.memory(self._key("sizes"))
        if not most or used > MISTAKEN_FRACTION * most:
            return DEFAULT_BYTES
        return min(DEFAULT_BYTES, size + int(FULL_FRACTION * most) - used)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._changes, self._dropped, self._token = {}, set(), secrets.token_hex(8)
        give_up = time.monotonic() + LOCK_SECONDS
        while (version := self._lease()) is None:
            if time.monotonic() > give_up:
                raise HistoryError(f"the history at {self.name} is busy; try again")
            time.sleep(0.02)
        try:
            self.notes()  # refuses a newer format
            yield
            self._commit(version)
        finally:
            with suppress(StoreError):  # the lease runs out by itself
                self._client.run("EVAL", scripts.UNLOCK, 1, self._key("lock"), self._token)

    def _lease(self) -> bytes | None:
        """Take or renew the lock, and return the archive's version. None if another has it."""
        self._renew_at = time.monotonic() + _LEASE_SECONDS / 4
        keys, milliseconds = (self._key("lock"), self._key("version")), int(_LEASE_SECONDS * 1000)
        version: bytes | None = self._client.run(
            "EVAL", scripts.LOCK, 2, *keys, self._token, milliseconds
        )
        return version

    def _commit(self, version: bytes) -> None:
        if not (tables := [*self._dropped | self._changes.keys()]):
            return
        keys = [self._key(name) for name in ("version", "sizes", *tables)]
        changes = (  # Redis's msgpack has no bin type
            msgpack.packb((t, t in self._dropped, self._changes.get(t, {})), use_bin_type=False)
            for t in tables
        )
        command = ("EVAL", scripts.ARCHIVE, len(keys), *keys, version, self._token, *changes)
        if not self._client.run(*command):
            raise HistoryError(f"the history at {self.name} was changed meanwhile; try again")

    def _fetch(self, table: str, fields: Only) -> dict[str, bytes]:
        if time.monotonic() > self._renew_at:
            self._lease()
        changed = self._changes.get(table, {})
        if fields is None:
            found = {} if table in self._dropped else dict(self._client.fields(self._key(table)))
            found |= changed
        else:
            found = {field: changed[field] for field in fields if field in changed}
            if (rest := [f for f in fields if f not in changed]) and table not in self._dropped:
                found |= zip(rest, self._client.run("HMGET", self._key(table), *rest), strict=True)
        return {field: value for field, value in found.items() if value}

    def _put(self, table: str, field: str, value: bytes) -> None:
        self._changes.setdefault(table, {})[field] = value


def _pack(pieces: Collection[Stay]) -> bytes:
    return pack_rows([piece[1:] for piece in by_end(pieces)])


def _unpack(device: str, packed: bytes) -> set[Stay]:
    return {Stay(device, *row) for row in unpack_rows(packed)}


def _pieces(stays: Collection[Stay]) -> dict[int, dict[str, set[Stay]]]:
    """By hour and device, the part of each stay that lies in that hour."""
    pieces: dict[int, dict[str, set[Stay]]] = defaultdict(lambda: defaultdict(set))
    for device, floor, zone, since, until, resumed in stays:
        for hour in range(hour_of(since), hour_of(until) + 1):
            ends = max(since, hour * HOUR), min(until, (hour + 1) * HOUR)
            if until > hour * HOUR or since == until:
                piece = Stay(device, floor, zone, *ends, resumed and ends[0] == since)
                pieces[hour][device].add(piece)
    return pieces
