"""History on Redis, for a site with no history database: a hash of blocks for each hour."""

import copy
import json
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Self

import msgpack

from radiofix_schemas.versions import upgrade
from radiofix_store.backends.base import StoreError
from radiofix_store.backends.redis import scripts
from radiofix_store.backends.redis.client import Client
from radiofix_store.backends.redis.keys import Keys
from radiofix_store.history.archive import LOCK_SECONDS, Archive, HistoryError, Notes
from radiofix_store.history.blocks import KINDS, Block, Kind, Row, pack_rows, unpack_rows
from radiofix_store.history.records import HISTORY_VERSION, HOUR, Stay, Total, UsageBlock, hour_of
from radiofix_store.history.stays import joined

DEFAULT_BYTES = 256 << 20
FULL_FRACTION = 0.8  # of maxmemory, above which every site gives way, to leave room for live scans
# Redis stops growing at maxmemory, so this far above it, that was lowered and may be raised again.
MISTAKEN_FRACTION = 1.5
_LEASE_SECONDS = 10.0
_TOTALS = "totals"  # one hash, by hour; each other is `points/HOUR` and the like, by device
_USAGE = "usage"  # as `usage/DAY`, by group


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

    def notes(self) -> Notes:
        if not (stored := self._fetch("notes", ["notes"])):
            return Notes()
        notes, name = json.loads(stored["notes"]), f"the history at {self.name}"
        return Notes.model_validate(upgrade(notes, notes["v"], HISTORY_VERSION, {}, name))

    def put_notes(self, notes: Notes) -> None:
        self._put("notes", "notes", notes.model_dump_json().encode())

    def blocks(
        self, kind: Kind, devices: Collection[str] | None, first: int, last: int
    ) -> Iterator[Block]:
        for hour in self._hours(kind, first, last):
            yield from (Block(hour, *one) for one in self._fetch(f"{kind}/{hour}", devices).items())

    def put_blocks(self, kind: Kind, blocks: Sequence[Block]) -> None:
        for hour, device, packed in blocks:
            self._put(f"{kind}/{hour}", device, packed)

    def stays(self, devices: Collection[str] | None, since: float, until: float) -> Iterator[Stay]:
        def touching(stays: list[Stay]) -> list[Stay]:
            within = (stay for stay in stays if stay.until >= since and stay.since <= until)
            return sorted(within, key=lambda stay: stay.until)

        going_on: list[Stay] = []
        for hour in self._hours("stays", hour_of(since), hour_of(until)):
            pieces = [Stay(device, *row) for device, row in self._rows(f"stays/{hour}", devices)]
            stays, end = joined([*going_on, *pieces]), (hour + 1) * HOUR
            yield from touching([stay for stay in stays if stay.until < end])
            going_on = [stay for stay in stays if stay.until >= end]
        yield from touching(going_on)

    def replace_stays(self, removed: Collection[Stay], added: Collection[Stay]) -> None:
        old, new = _pieces(removed), _pieces(added)
        for hour in old.keys() | new.keys():
            self._edit(
                f"stays/{hour}",
                old[hour].keys() | new[hour].keys(),
                lambda device, rows, hour=hour: sorted(  # type: ignore[misc]
                    set(rows) - old[hour][device] | new[hour][device], key=lambda row: row[2]
                ),
            )

    def totals(self, first: int, last: int) -> Iterator[Total]:
        stored = self._fetch(_TOTALS, [str(first)] if first == last else None)
        for hour in sorted(hour for hour in map(int, stored) if first <= hour <= last):
            yield from (Total(hour, *row) for row in unpack_rows(stored[str(hour)]))

    def put_totals(self, hour: int, totals: Sequence[Total]) -> None:
        ordered = sorted(totals, key=lambda total: (total.floor or "", total.zone))
        self._put(_TOTALS, str(hour), pack_rows([total[1:] for total in ordered]))

    def summed_hours(self) -> list[int]:
        stored = [field.decode() for field in self._client.run("HKEYS", self._key(_TOTALS))]
        return [int(field) for field in {*stored, *self._changes.get(_TOTALS, ())}]

    def usage(self, groups: Collection[str] | None, first: int, last: int) -> Iterator[UsageBlock]:
        for day in self._hours(_USAGE, first, last):
            found = self._fetch(f"{_USAGE}/{day}", groups)
            yield from (UsageBlock(day, *one) for one in found.items())

    def put_usage(self, blocks: Sequence[UsageBlock]) -> None:
        for day, group, packed in blocks:
            self._put(f"{_USAGE}/{day}", group, packed)

    def delete_before(self, time: float, totals_hour: int) -> None:
        hour = hour_of(time)
        for kind, kept in (
            dict.fromkeys((*KINDS, "stays"), hour) | {_USAGE: totals_hour // 24}
        ).items():
            for table in (f"{kind}/{old}" for old in self._hours(kind, -1, kept - 1)):
                self._dropped.add(table)
                self._changes.pop(table, None)
        if time % HOUR:
            self._edit(
                f"stays/{hour}",
                None,
                lambda _, rows: [(*r[:2], max(r[2], time), r[3]) for r in rows if r[3] >= time],
            )
        for summed in self.summed_hours():
            if summed < totals_hour:
                self._put(_TOTALS, str(summed), b"")

    def erase(self, device: str) -> None:
        for table in self._tables():
            if table.partition("/")[0] in (*KINDS, "stays"):
                self._put(table, device, b"")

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

    def _tables(self) -> set[str]:
        stored = {name.decode() for name in self._client.run("HKEYS", self._key("sizes"))}
        return stored - self._dropped | self._changes.keys()

    def _hours(self, kind: str, first: int, last: int) -> list[int]:
        if last - first in (0, 1):
            return sorted({first, last})
        parts = (table.partition("/") for table in self._tables())
        return sorted(int(h) for name, _, h in parts if name == kind and first <= int(h) <= last)

    def _fetch(self, table: str, fields: Collection[str] | None) -> dict[str, bytes]:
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

    def _rows(self, table: str, devices: Collection[str] | None) -> Iterator[tuple[str, Row]]:
        for device, packed in self._fetch(table, devices).items():
            yield from ((device, row) for row in unpack_rows(packed))

    def _put(self, table: str, field: str, value: bytes) -> None:
        self._changes.setdefault(table, {})[field] = value

    def _edit(
        self,
        table: str,
        devices: Collection[str] | None,
        change: Callable[[str, list[Row]], list[Row]],
    ) -> None:
        stored = self._fetch(table, devices)
        for device in stored if devices is None else devices:
            rows = unpack_rows(stored.get(device, b""))
            if (changed := change(device, rows)) != rows:
                self._put(table, device, pack_rows(changed))


def _pieces(stays: Collection[Stay]) -> dict[int, dict[str, set[Row]]]:
    """By hour and device, the part of each stay that lies in that hour."""
    pieces: dict[int, dict[str, set[Row]]] = defaultdict(lambda: defaultdict(set))
    for device, floor, zone, since, until in stays:
        for hour in range(hour_of(since), hour_of(until) + 1):
            piece = floor, zone, max(since, hour * HOUR), min(until, (hour + 1) * HOUR)
            if until > hour * HOUR or since == until:
                pieces[hour][device].add(piece)
    return pieces
