"""A site's rules, what they remember, and the alerts that they have raised."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from radiofix_schemas.messages import Alert, Event
from radiofix_schemas.rules import Rule
from radiofix_store.backends.base import Journal, KeyValueStore, TableKey
from radiofix_store.tables.queues import Post, Queue

RULES, ALERTS, ACKNOWLEDGED = "rules", "alerts", "acknowledged"
MEMORY_CELL = ("alerting", "memory")
MAX_CLEARED = 5_000  # that are kept


class _StoredRule(BaseModel):
    v: Literal[1] = 1
    rule: Rule


class Rules:
    """By name."""

    def __init__(self, kv: KeyValueStore) -> None:
        self._kv = kv

    def all(self) -> list[Rule]:
        """Sorted by name."""
        stored = sorted(self._kv.items(RULES))
        return [_StoredRule.model_validate_json(text).rule for _, text in stored]

    def put(self, rules: Iterable[Rule], *, remove: Iterable[str] = ()) -> None:
        """Remove some, and store others in place of any of their names, all at once."""
        new = {(RULES, one.name): _StoredRule(rule=one).model_dump_json().encode() for one in rules}
        self._kv.write({(RULES, name): None for name in remove} | new)


class RuleMemory(BaseModel):
    """Times are on the site's clock. A subject is a device or, for a crowd, the empty name."""

    rule: Rule
    inside: dict[str, float] = {}  # the devices in its zone, and since when
    holding: dict[str, float] = {}  # the subjects for which its condition holds, and since when
    open: dict[str, str] = {}  # the id of each subject's alert


class Memory(BaseModel):
    """One value, so that compare-and-set lets only one worker act on anything."""

    v: Literal[1] = 1
    stamp: str = ""  # changed by whoever needs a worker to read everything again
    rules: dict[str, RuleMemory] = {}
    taken: list[str] = Field(default=[], description="Events dealt with, yet perhaps in the feed")


class Acknowledgement(BaseModel):
    """Someone has seen an alert."""

    t: float
    by: str | None = Field(description="The dashboard's user; null where it has no logins")


class Raised(NamedTuple):
    """An alert, and what has become of it."""

    fired: Alert
    cleared: Alert | None
    acknowledged: Acknowledgement | None


def posts_of(alerts: Iterable[Alert]) -> list[Post]:
    """As the outbox holds them."""
    return [Post(one.id, one.device, one.model_dump_json().encode()) for one in alerts]


class Alerts:
    """Messages are stored by their ids."""

    def __init__(self, kv: KeyValueStore, feed: Journal) -> None:
        self._kv, self.feed = kv, feed
        self.outbox = Queue(kv, "alert_outbox")
        """Those that the broker has yet to accept."""

    def memory(self) -> tuple[bytes | None, Memory]:
        """As it is stored, for `commit`, and as it reads."""
        stored = self._kv.get(*MEMORY_CELL)
        return stored, Memory.model_validate_json(stored) if stored else Memory()

    def commit(
        self,
        before: bytes | None,
        memory: Memory,
        alerts: Sequence[Alert] = (),
        more: Mapping[TableKey, bytes | None] | None = None,
    ) -> bool:
        """Store all of this at once, unless the memory has changed since it was read."""
        posts = posts_of(alerts)
        changes = self.outbox.cells(posts) | {(ALERTS, post.id): post.body for post in posts}
        changes |= more or {}
        after = memory.model_dump_json().encode()
        if after == before and not changes:
            return True
        expect = MEMORY_CELL, before
        return self._kv.write(changes | {MEMORY_CELL: after}, expect=expect, durable=bool(changes))

    def all(self) -> list[Raised]:
        """The newest first."""
        messages = [Alert.model_validate_json(text) for _, text in self._kv.items(ALERTS)]
        cleared = {one.alert: one for one in messages if one.type == "cleared"}
        seen = {k: Acknowledgement.model_validate_json(v) for k, v in self._kv.items(ACKNOWLEDGED)}
        fired = sorted((one for one in messages if one.type == "fired"), key=lambda one: -one.t)
        return [Raised(one, cleared.get(one.id), seen.get(one.id)) for one in fired]

    def acknowledge(self, alert: str, seen: Acknowledgement) -> bool:
        """The first acknowledgement stands. False if there is no such alert."""
        if self._kv.get(ALERTS, alert) is None:
            return False
        cell = ACKNOWLEDGED, alert
        self._kv.write({cell: seen.model_dump_json().encode()}, expect=(cell, None))
        return True

    def expire(self, before: float) -> None:
        """Remove the alerts that cleared before a time, and any beyond MAX_CLEARED."""
        ended = [(one.cleared.t, one) for one in self.all() if one.cleared]
        self._remove(one for n, (t, one) in enumerate(ended) if t < before or n >= MAX_CLEARED)

    def interrupt(self, without: str | None = None) -> None:
        """Have any round that is under way begin again, perhaps `without` a device."""
        while (found := self.memory())[0]:
            before, memory = found
            for own in memory.rules.values():
                for subjects in (own.inside, own.holding, own.open) if without else ():
                    subjects.pop(without or "", None)
            memory.stamp = secrets.token_hex(8)
            memory.taken = [one for one in memory.taken if one.partition("/")[0] != without]
            if self.commit(before, memory):
                return

    def erase(self, device: str) -> None:
        """Remove all that tells of a device."""
        waiting = self.feed.oldest(self.feed.count())
        self.feed.remove(
            [e for e in waiting if Event.model_validate_json(e.packed).device == device]
        )
        self.interrupt(without=device)
        self._remove(one for one in self.all() if one.fired.device == device)
        self.outbox.erase(device)

    def _remove(self, alerts: Iterable[Raised]) -> None:
        ids = [message.id for one in alerts for message in (one.fired, one.cleared) if message]
        if ids:
            self._kv.write({(table, key): None for key in ids for table in (ALERTS, ACKNOWLEDGED)})
