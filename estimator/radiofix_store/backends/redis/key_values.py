"""A site's key-value tables as Redis hashes."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from radiofix_store.backends.base import REVISIONS, Entry, KeyValueStore, TableKey
from radiofix_store.backends.redis import scripts
from radiofix_store.backends.redis.client import Client
from radiofix_store.backends.redis.keys import Keys


@dataclass(frozen=True)
class RedisKeyValues(KeyValueStore):
    """A hash per table."""

    client: Client
    keys: Keys

    def get(self, table: str, key: str) -> bytes | None:
        value: bytes | None = self.client.run("HGET", self.keys.table(table), key)
        return value

    def items(self, table: str) -> Iterator[tuple[str, bytes]]:
        return self.client.fields(self.keys.table(table))

    def count(self, table: str) -> int:
        return int(self.client.run("HLEN", self.keys.table(table)))

    def write(
        self,
        changes: Mapping[TableKey, bytes | None],
        *,
        expect: tuple[TableKey, bytes | None] | None = None,
        append: Mapping[str, Sequence[Entry]] | None = None,
        durable: bool = True,
        when_full: bool = False,
    ) -> bool:
        revisions = {(REVISIONS, table): secrets.token_bytes(8) for table, _ in changes}
        cells = [("expect", *expect)] if expect else []
        for cell, value in {**changes, **revisions}.items():
            cells.append(("delete" if value is None else "set", cell, value))
        steps = [(self.keys.table(table), act, key, v or b"") for act, (table, key), v in cells]
        for name, entries in (append or {}).items():
            steps += [(self.keys.queue(name), "append", e.device, e.packed) for e in entries]
        if not steps:
            return True
        keys, arguments = [step[0] for step in steps], [x for step in steps for x in step[1:]]
        command = (
            "EVAL",
            scripts.ALLOW_FULL * when_full + scripts.WRITE,
            len(keys),
            *keys,
            *arguments,
        )
        if durable:
            return bool(self.client.run_durably(keys[0], *command))
        return bool(self.client.run(*command))
