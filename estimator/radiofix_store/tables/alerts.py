"""A site's rules, what they remember, and the alerts that they have raised."""

import json
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from radiofix_schemas.messages import Alert
from radiofix_schemas.rules import Rule
from radiofix_store.backends.base import KeyValueStore, SiteTables, TableKey
from radiofix_store.tables.queues import Appended, Post, Queue
from radiofix_store.tables.role import Role

RULES, ALERTS, ACKNOWLEDGED = "rules", "alerts", "acknowledged"
FOLLOWED, HELD = "followed_rules", "held"
OUTBOX = "alert_outbox"
ROUND_CELL = ("alerting", "round")
MAX_CLEARED = 5_000  # that are kept


class _StoredRule(BaseModel):
    v: Literal[1] = 1
    rule: Rule


def _rules(kv: KeyValueStore, table: str) -> list[Rule]:
    return [_StoredRule.model_validate_json(text).rule for _, text in sorted(kv.items(table))]


def _packed(rule: Rule) -> bytes:
    return _StoredRule(rule=rule).model_dump_json().encode()


class Rules(Role):
    """By name."""

    backed_up = (RULES,)

    def all(self) -> list[Rule]:
        """Sorted by name."""
        return _rules(self._kv, RULES)

    def put(self, rules: Iterable[Rule], *, remove: Iterable[str] = ()) -> None:
        """Remove some, and store others in place of any of their names, all at once."""
        new = {(RULES, one.name): _packed(one) for one in rules}
        self._kv.write({(RULES, name): None for name in remove} | new)


class Held(NamedTuple):
    """What a rule knows of one subject that devices' states cannot tell."""

    since: float  # when its condition began to hold, on the site's clock
    alert: str | None = None  # the id of the open one


Subject = tuple[str, str]
"""A rule's name, and a device or, for a crowd, the empty name."""
SILENCE = ""  # in place of a rule's name, for when a device was last heard


@dataclass
class Changes:
    """What a round of the rules has done. None removes."""

    followed: dict[str, Rule | None] = field(default_factory=dict)
    held: dict[Subject, Held | None] = field(default_factory=dict)
    alerts: list[Alert] = field(default_factory=list)


class Round(BaseModel):
    """The last round. Each is a compare-and-set on this, so only one worker acts on anything."""

    v: Literal[2] = 2
    stamp: str = Field(default_factory=lambda: secrets.token_hex(8))
    taken: list[str] = Field(default=[], description="Events dealt with, yet perhaps unread")


class Acknowledgement(BaseModel):
    """Someone has seen an alert."""

    t: float
    by: str | None = Field(description="The dashboard's user; null where it has no logins")


class Raised(NamedTuple):
    """An alert, and what has become of it."""

    fired: Alert
    cleared: Alert | None
    acknowledged: Acknowledgement | None


class Alerts(Role):
    """Messages are stored by their ids."""

    def __init__(self, tables: SiteTables) -> None:
        self._kv = tables.kv
        self.outbox = Queue(tables, OUTBOX)
        """Those that the broker has yet to accept."""

    def announcing(self, alerts: Iterable[Alert]) -> Appended:
        """What to append so that these are published."""
        return self.outbox.adding(
            Post(a.id, a.device, a.model_dump_json().encode()) for a in alerts
        )

    def last_round(self) -> bytes:
        """A Round as JSON. It is empty before the first."""
        return self._kv.get(*ROUND_CELL) or b""

    def followed(self) -> list[Rule]:
        """The rules as the last round had them."""
        return _rules(self._kv, FOLLOWED)

    def held(self) -> dict[Subject, Held]:
        """What those remember."""
        stored = ((key.partition("/"), json.loads(text)) for key, text in self._kv.items(HELD))
        return {(rule, subject): Held(*held) for (rule, _, subject), held in stored}

    def commit(
        self, before: bytes, taken: Sequence[str], changes: Changes, posts: Appended | None = None
    ) -> bytes | None:
        """Store a round whole, and return it. None if another has followed the one `before`."""
        after, messages = Round(taken=list(taken)).model_dump_json().encode(), changes.alerts
        cells: dict[TableKey, bytes | None] = {ROUND_CELL: after}
        cells |= {(FOLLOWED, n): _packed(r) if r else None for n, r in changes.followed.items()}
        for subject, held in changes.held.items():
            cells[HELD, "/".join(subject)] = json.dumps(held).encode() if held else None
        cells |= {(ALERTS, one.id): one.model_dump_json().encode() for one in messages}
        append, expect = self.announcing(messages) | (posts or {}), (ROUND_CELL, before or None)
        durable = any(append.values())
        done = self._kv.write(cells, expect=expect, append=append, durable=durable, when_full=True)
        return after if done else None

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
        """Have the rules read everything again, perhaps `without` what they know of a device."""
        while before := self.last_round():
            taken = Round.model_validate_json(before).taken
            gone = dict.fromkeys(key for key in self.held() if key[1] == without) if without else {}
            kept = [event for event in taken if event.partition("/")[0] != without]
            if self.commit(before, kept, Changes(held=gone)):
                return

    def erase(self, device: str) -> None:
        self.interrupt(without=device)
        self._remove(one for one in self.all() if one.fired.device == device)
        self.outbox.erase(device)

    def _remove(self, alerts: Iterable[Raised]) -> None:
        ids = [message.id for one in alerts for message in (one.fired, one.cleared) if message]
        if ids:
            self._kv.write({(table, key): None for key in ids for table in (ALERTS, ACKNOWLEDGED)})
