"""A site's journal on Redis: a sorted set of entries in each bucket, by their devices' revs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from radiofix_store.backends.base import Entry, Journal
from radiofix_store.backends.redis.client import Client
from radiofix_store.backends.redis.keys import BUCKETS


@dataclass(frozen=True)
class RedisJournal(Journal):
    """An entry's key is its bucket."""

    client: Client
    key: Callable[[int], str]  # of a bucket

    def count(self) -> int:
        return sum(self._counts())

    def oldest(self, limit: int) -> list[Entry]:
        # Whole buckets, so that each device's block is rewritten once; the fullest goes first.
        wanted = {}
        for bucket, count in sorted(enumerate(self._counts()), key=lambda pair: -pair[1]):
            if taken := min(count, limit):
                wanted[bucket], limit = taken, limit - taken
        replies = self.client.run_all(
            [("ZRANGE", self.key(bucket), 0, n - 1) for bucket, n in wanted.items()]
        )
        return [Entry(b, one) for b, reply in zip(wanted, replies, strict=True) for one in reply]

    def remove(self, entries: Sequence[Entry]) -> None:
        by_bucket = defaultdict(list)
        for bucket, packed in entries:
            by_bucket[bucket].append(packed)
        self.client.run_all([("ZREM", self.key(b), *own) for b, own in by_bucket.items()])

    def _counts(self) -> list[int]:
        return self.client.run_all([("ZCARD", self.key(b)) for b in range(BUCKETS)])
