"""What a site keeps for relearning its models: recent scans, their findings, and a schedule.

None of it needs to survive a crash.
"""

import hashlib
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgpack
from pydantic import BaseModel

from radiofix_schemas.changes import Change
from radiofix_schemas.frames import Kind
from radiofix_store.backends.base import KeyValueStore, TableKey
from radiofix_store.tables.role import Role

GROUPS, SLOTS = 16, 128  # a device's scans go to one group, so it cannot fill the sample
TABLE, SAMPLES = "relearning", {"scan": "sample_scan", "heard": "sample_heard"}
RUNS = {"scan": "runs_scan", "heard": "runs_heard"}


class Sampled(NamedTuple):
    """A scan on its way to the sample. Only `rssi` and `ranges` are stored."""

    device: str
    spot: str  # a later scan of the same spot and group takes its slot
    rssi: Mapping[str, float]
    ranges: Mapping[str, float] = {}  # metres


class SampledRun(NamedTuple):
    """Likewise, a few scans of one device in order. Only `scans` is stored."""

    device: str
    spot: str
    scans: Sequence[tuple[float, Mapping[str, float]]]  # seconds since the first, and the RSSI


class _Sample:
    """A fixed number of slots, which name no device."""

    def __init__(self, kv: KeyValueStore, table: str, salt: str) -> None:
        self._kv, self._table, self._salt = kv, table, (TABLE, salt)

    def salt(self) -> bytes:
        """The key of the hash that picks a scan's slot. No scan outlasts its key."""
        while not (salt := self._kv.get(*self._salt)):
            cells = self._emptied() | {self._salt: secrets.token_bytes(16)}
            self._kv.write(cells, expect=(self._salt, None), durable=False)
        return salt

    def count(self) -> int:
        """How many it holds."""
        return self._kv.count(self._table)

    def clear(self) -> None:
        """Empty it."""
        self._kv.write({self._salt: secrets.token_bytes(16)}, durable=False)
        self._kv.write(self._emptied(), durable=False)

    def _put(self, packed: Iterable[tuple[str, str, bytes]], salt: bytes) -> None:
        cells: dict[TableKey, bytes | None] = {}
        for device, spot, value in packed:
            group, slot = _hashed(device, salt) % GROUPS, _hashed(spot, salt) % SLOTS
            cells[self._table, f"{group}/{slot}"] = value
        if cells:
            self._kv.write(cells, expect=(self._salt, salt), durable=False)

    def _unpacked(self) -> list[tuple[str, Any]]:
        stored = sorted(self._kv.items(self._table))
        return [(f"group {key.rpartition('/')[0]}", msgpack.unpackb(one)) for key, one in stored]

    def _emptied(self) -> dict[TableKey, bytes | None]:
        return {(self._table, key): None for key, _ in self._kv.items(self._table)}


class RecentScans(_Sample):
    """The sample of one kind of scans. It has no device's name, no time and no order."""

    def add(self, scans: Iterable[Sampled], salt: bytes) -> None:
        """Store them, unless the sample has been emptied since `salt` was read."""
        packed = []
        for one in scans:
            rssi, ranges = (dict(sorted(each.items())) for each in (one.rssi, one.ranges))
            packed.append((*one[:2], msgpack.packb([rssi, ranges] if ranges else rssi)))
        self._put(packed, salt)

    def all(self) -> list[tuple[str, dict[str, float]]]:
        """Each scan's group, and its RSSI by transmitter."""
        return [(group, rssi) for group, rssi, _ in self.with_ranges()]

    def with_ranges(self) -> list[tuple[str, dict[str, float], dict[str, float]]]:
        """Likewise, and then its ranges."""
        return [
            (group, one[0], one[1]) if isinstance(one, list) else (group, one, {})
            for group, one in self._unpacked()
        ]


class RecentRuns(_Sample):
    """For a model that calibrates itself. Runs have no device's name, no date and no order."""

    def add(self, runs: Iterable[SampledRun], salt: bytes) -> None:
        """Store them, unless the sample has been emptied since `salt` was read."""
        packed = []
        for device, spot, scans in runs:
            ids = sorted({name for _, rssi in scans for name in rssi})
            rows = [(seconds, *map(rssi.get, ids)) for seconds, rssi in scans]
            packed.append((device, spot, msgpack.packb((ids, rows), use_single_float=True)))
        self._put(packed, salt)

    def all(self) -> list[tuple[str, list[tuple[float, dict[str, float]]]]]:
        """Each run's group, and its scans."""
        return [
            (group, [(seconds, _heard(ids, rssi)) for seconds, *rssi in rows])
            for group, (ids, rows) in self._unpacked()
        ]


class Findings(BaseModel):
    """What the last look at recent scans left unrepaired."""

    model: str  # the id of the one that was active afterwards
    sampled: int
    unrepaired: list[Change] = []
    needs_survey: list[str] = []
    caveat: str | None = None
    misplaced: dict[str, str] = {}  # where each radio seems to be that does not fit its position


class Schedule(NamedTuple):
    """When the next round of relearning may begin, on the site's clock."""

    earliest: float = 0.0
    due: float = 0.0  # unless many more transmitters are unknown by `earliest`
    pause: float = 0.0  # seconds that led to `due`
    unknown: float = 0.0  # the fraction of readings that the model did not know, last time
    model: str = ""  # its id
    emptied: float = 0.0  # when the sample last was, for its age


class Relearning(Role):
    """For the model of one kind."""

    def __init__(self, kv: KeyValueStore, kind: Kind) -> None:
        self.recent = RecentScans(kv, SAMPLES[kind], f"salt_{kind}")
        self.runs = RecentRuns(kv, RUNS[kind], f"run_salt_{kind}")
        self._kv, self._findings = kv, (TABLE, f"found_{kind}")
        self._schedule = TABLE, f"turn_{kind}"

    def findings(self) -> Findings | None:
        """The latest."""
        stored = self._kv.get(*self._findings)
        return Findings.model_validate_json(stored) if stored else None

    def note(self, findings: Findings | None) -> None:
        """Store them in place of the last."""
        stored = findings.model_dump_json().encode() if findings else None
        self._kv.write({self._findings: stored}, durable=False)

    def clear(self) -> None:
        """Remove the scans and the runs."""
        self.recent.clear()
        self.runs.clear()

    def forget(self) -> None:
        """Likewise, with what was found in them."""
        self.clear()
        self.note(None)

    def schedule(self) -> Schedule | None:
        """None if no worker has set one."""
        stored = self._kv.get(*self._schedule)
        return Schedule(*msgpack.unpackb(stored)) if stored else None

    def put_schedule(self, schedule: Schedule) -> None:
        """Store it in place of the last."""
        self._kv.write({self._schedule: msgpack.packb(schedule)}, durable=False)

    def erase(self, device: str) -> None:  # noqa: ARG002
        """The sample names no device, so all of it goes."""
        self.forget()


def _hashed(text: str, salt: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=4, key=salt).digest())


def _heard(ids: Sequence[str], rssi: Sequence[float | None]) -> dict[str, float]:
    return {name: level for name, level in zip(ids, rssi, strict=True) if level is not None}
