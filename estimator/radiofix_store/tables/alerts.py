"""A site's rules, what they remember, and the alerts that they have raised."""

import json
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from radiofix_schemas.messages import Alert
from radiofix_schemas.rules import Rule
from radiofix_schemas.versions import upgrade
from radiofix_store.backends.base import KeyValueStore, SiteTables, TableKey
from radiofix_store.names.labels import identify_rule, name_rule, reference_id, reference_name
from radiofix_store.names.register import Register
from radiofix_store.tables.queues import Appended, Post, Queue
from radiofix_store.tables.register import Cells, NamedRole, Names

RULES, ALERTS, ACKNOWLEDGED = "rules", "alerts", "acknowledged"
FOLLOWED, HELD = "followed_rules", "held"
OUTBOX = "alert_outbox"
ROUND_CELL = ("alerting", "round")
RULE_VERSION = 1
MAX_CLEARED = 5_000  # that are kept


def _rules(kv: KeyValueStore, table: str, names: Names) -> list[Rule]:
    stored, register = [json.loads(text) for _, text in kv.items(table)], names.get()
    rules = (upgrade(one["rule"], one["v"], RULE_VERSION, {}, "a rule") for one in stored)
    return sorted((name_rule(rule, register) for rule in rules), key=lambda rule: rule.name)


def _packed(rule: Rule) -> bytes:
    return json.dumps({"v": RULE_VERSION, "rule": rule.model_dump()}).encode()


class Rules(NamedRole):
    """By id."""

    backed_up = (RULES,)

    def all(self) -> list[Rule]:
        """Sorted by name."""
        return _rules(self._kv, RULES, self._names)

    def put(
        self, rules: Iterable[Rule], *, remove: Iterable[str] = (), renaming: str | None = None
    ) -> None:
        """Remove some, and store others in place of any of their names, all at once.

        With `renaming`, the one new rule is the rule that had that name.
        """
        new, gone = [*rules], [*remove]

        def change(draft: Register) -> Cells:
            cells: dict[TableKey, bytes | None] = {(RULES, draft.rules.id(n)): None for n in gone}
            if renaming and renaming != new[0].name:
                draft.rules.remove(draft.rules.id(new[0].name))  # of a rule that is gone
                draft.rules.rename(renaming, new[0].name)
            for rule in new:
                draft.rules.claim(rule.name)
                if rule.device:
                    draft.devices.claim(rule.device)
                if rule.floor:
                    draft.enter(rule.floor, rule.zone, "guess")
                stored = identify_rule(rule, draft)
                cells[RULES, stored.name] = _packed(stored)
            return cells

        self._names.write(change)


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


class Alerts(NamedRole):
    """Messages are stored as they were sent, by their ids, with the ids of what they name."""

    backed_up = ALERTS, ACKNOWLEDGED, FOLLOWED, HELD

    def __init__(self, tables: SiteTables, names: Names) -> None:
        super().__init__(tables.kv, names)
        self.outbox = Queue(tables, OUTBOX)
        """Those that the broker has yet to accept."""

    def announcing(self, alerts: Iterable[Alert]) -> Appended:
        """What to append so that these are published."""
        device_id = self._names.get().devices.id
        return self.outbox.adding(
            Post(a.id, a.device and device_id(a.device), a.model_dump_json().encode())
            for a in alerts
        )

    def last_round(self) -> bytes:
        """A Round as JSON. It is empty before the first."""
        return self._kv.get(*ROUND_CELL) or b""

    def followed(self) -> list[Rule]:
        """The rules as the last round had them."""
        return _rules(self._kv, FOLLOWED, self._names)

    def held(self) -> dict[Subject, Held]:
        """What those remember."""
        stored = [(key.partition("/"), json.loads(text)) for key, text in self._kv.items(HELD)]
        register = self._names.get()
        return {
            (register.rules.name(rule), register.devices.name(subject)): Held(*held)
            for (rule, _, subject), held in stored
        }

    def commit(
        self, before: bytes, taken: Sequence[str], changes: Changes, posts: Appended | None = None
    ) -> bytes | None:
        """Store a round whole, and return it. None if another has followed the one `before`."""
        after, messages = Round(taken=list(taken)).model_dump_json().encode(), changes.alerts
        cells: dict[TableKey, bytes | None] = {ROUND_CELL: after}
        register = self._names.get()
        for name, rule in changes.followed.items():
            stored = _packed(identify_rule(rule, register)) if rule else None
            cells[FOLLOWED, register.rules.id(name)] = stored
        for (name, subject), held in changes.held.items():
            key = f"{register.rules.id(name)}/{register.devices.id(subject)}"
            cells[HELD, key] = json.dumps(held).encode() if held else None
        cells |= {(ALERTS, one.id): _with_ids(one, register) for one in messages}
        append, expect = self.announcing(messages) | (posts or {}), (ROUND_CELL, before or None)
        durable = any(append.values())
        done = self._kv.write(cells, expect=expect, append=append, durable=durable, when_full=True)
        return after if done else None

    def all(self) -> list[Raised]:
        """The newest first."""
        register = self._names.get()
        messages = [_with_names(json.loads(text), register) for _, text in self._kv.items(ALERTS)]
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
            own = without and self._names.get().devices.id(without)
            kept = [event for event in taken if event.partition("/")[0] != own]
            if self.commit(before, kept, Changes(held=gone)):
                return

    def restoring(self, cells: dict[TableKey, bytes | None]) -> None:
        """Alerts tell of now, so the site's own stay. The backup's serve for rules that it lacks.

        One of those that has cleared since, as when its rule was removed, fires afresh.
        """
        ours = {(t, key): text for t in self.backed_up for key, text in self._kv.items(t)}
        followed = {key for table, key in ours if table == FOLLOWED}
        for (table, key), text in [*cells.items()]:
            if table == HELD and key.partition("/")[0] in followed:
                del cells[table, key]
            elif table == HELD and (ALERTS, (held := Held(*json.loads(text or b""))).alert) in ours:
                cells[table, key] = json.dumps(Held(held.since)).encode()
        cells |= ours
        held_open = {json.loads(text or b"")[1] for (t, _), text in cells.items() if t == HELD}
        for cell in [cell for cell in cells if cell[0] == ALERTS and cell not in ours]:
            alert = json.loads(cells[cell] or b"")["alert"]
            if alert not in held_open and (ALERTS, cleared_id(alert)) not in cells:
                del cells[cell]  # nothing would ever clear it

    def erase(self, device: str) -> None:
        """Interrupt the rules without it first."""
        self._remove(one for one in self.all() if one.fired.device == device)
        self.outbox.erase(self._names.get().devices.id(device))

    def _remove(self, alerts: Iterable[Raised]) -> None:
        ids = [message.id for one in alerts for message in (one.fired, one.cleared) if message]
        if ids:
            self._kv.write({(table, key): None for key in ids for table in (ALERTS, ACKNOWLEDGED)})


def cleared_id(alert: str) -> str:
    """The id of the message that clears an alert."""
    return f"{alert}-cleared"


def _with_ids(alert: Alert, register: Register) -> bytes:
    device = alert.device and register.devices.id(alert.device)
    ids = register.rules.id(alert.rule), device, *reference_id(register, alert.floor, alert.zone)
    return json.dumps(alert.model_dump() | {"ids": ids}).encode()


def _with_names(stored: dict[str, Any], register: Register) -> Alert:
    """An alert of an older release has no ids, and its names serve as those."""
    sent = Alert.model_validate(stored)
    rule, device, *place = stored.get("ids") or (sent.rule, sent.device, sent.floor, sent.zone)
    device, (floor, zone) = (
        device and register.devices.name(device),
        reference_name(register, *place),
    )
    text = sent.text
    if sent.zone and zone and sent.zone in text:  # it comes after the device
        text = zone.join(text.rsplit(sent.zone, 1))
    if sent.device and text.startswith(sent.device):
        text = f"{device}{text.removeprefix(sent.device)}"
    names = {"rule": register.rules.name(rule), "device": device, "floor": floor, "zone": zone}
    return sent.model_copy(update=names | {"text": text})
