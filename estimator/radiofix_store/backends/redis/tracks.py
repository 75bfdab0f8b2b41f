"""A site's device states, deadlines and outbox on Redis."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import msgpack

from radiofix_store.backends.base import LEASE_SECONDS, Claimed, DeviceStateTable, Write
from radiofix_store.backends.redis import scripts
from radiofix_store.backends.redis.client import Client, Command
from radiofix_store.backends.redis.keys import BUCKETS, Keys, bucket_of


@dataclass(frozen=True)
class RedisTracks(DeviceStateTable):
    """Each call is one round trip, with a command for each bucket that it touches."""

    client: Client
    keys: Keys

    def read(self, devices: Sequence[str]) -> list[bytes | None]:
        groups = _rows_by_bucket(devices)
        commands = [
            ("HMGET", self.keys.states(bucket), *[devices[row] for row in rows])
            for bucket, rows in groups.items()
        ]
        states: list[bytes | None] = [None] * len(devices)
        for rows, reply in zip(groups.values(), self.client.run_all(commands), strict=True):
            for row, state in zip(rows, reply, strict=True):
                states[row] = state
        return states

    def commit(self, writes: Sequence[Write], now: float) -> list[bool]:
        groups = _rows_by_bucket([write.device for write in writes])
        commands = [
            self._commit_command(bucket, [writes[row] for row in rows], now)
            for bucket, rows in groups.items()
        ]
        applied = [False] * len(writes)
        for rows, reply in zip(groups.values(), self.client.run_all(commands), strict=True):
            for row, done in zip(rows, reply, strict=True):
                applied[row] = bool(done)
        return applied

    def claim(self, now: float, limit: int) -> Claimed:
        per_bucket = -(-limit // BUCKETS)
        lease = (now, now + LEASE_SECONDS, per_bucket)
        replies = self.client.run_all(
            [
                ("EVAL", scripts.CLAIM, 2, self.keys.deadlines(b), self.keys.outbox(b), *lease)
                for b in range(BUCKETS)
            ]
        )
        entries = [entry.partition(b"/") for _, unsent in replies for entry in unsent]
        return Claimed(
            [device.decode() for due, _ in replies for device in due],
            [(device.decode(), message) for device, _, message in entries],
            more=any(len(claimed) == per_bucket for reply in replies for claimed in reply),
        )

    def sent(self, messages: Iterable[tuple[str, bytes]]) -> None:
        entries = defaultdict(list)
        for device, message in messages:
            entries[bucket_of(device)].append(device.encode() + b"/" + message)
        self.client.run_all([("ZREM", self.keys.outbox(b), *some) for b, some in entries.items()])

    def parked(self, devices: Sequence[str], limit: int) -> list[list[bytes]]:
        replies = self.client.run_all(
            [("ZRANGEBYLEX", *self._backlog_of(device), "LIMIT", 0, limit) for device in devices]
        )
        return [[entry.partition(b"/")[2] for entry in reply] for reply in replies]

    def count_parked(self) -> int:
        return sum(self.client.run_all([("ZCARD", self.keys.backlog(b)) for b in range(BUCKETS)]))

    def items(self) -> Iterator[tuple[str, bytes]]:
        for bucket in range(BUCKETS):
            yield from self.client.fields(self.keys.states(bucket))

    def count(self) -> int:
        return sum(self.client.run_all([("HLEN", self.keys.states(b)) for b in range(BUCKETS)]))

    def erase(self, device: str) -> None:
        bucket, prefix = bucket_of(device), device.encode() + b"/"
        outbox = self.keys.outbox(bucket)
        unsent = [entry for entry in self.client.members(outbox) if entry.startswith(prefix)]
        self.client.run_all(
            [
                ("ZREM", self.keys.deadlines(bucket), device),
                ("HDEL", self.keys.states(bucket), device),
                ("ZREMRANGEBYLEX", *self._backlog_of(device)),
                *[("ZREM", outbox, entry) for entry in unsent],
            ]
        )

    def _commit_command(self, bucket: int, writes: list[Write], now: float) -> Command:
        keys = self.keys
        parts = (keys.states, keys.deadlines, keys.outbox, keys.log, keys.backlog)
        packed = msgpack.packb(writes, use_bin_type=False)  # Redis's msgpack has no bin type
        names = [part(bucket) for part in parts]
        return ("EVAL", scripts.COMMIT, len(names), *names, now + LEASE_SECONDS, packed)

    def _backlog_of(self, device: str) -> tuple[str, str, str]:
        return self.keys.backlog(bucket_of(device)), f"[{device}/", f"({device}0"  # 0 follows /


def _rows_by_bucket(devices: Sequence[str]) -> dict[int, list[int]]:
    groups = defaultdict(list)
    for row, device in enumerate(devices):
        groups[bucket_of(device)].append(row)
    return groups
