"""A site's models, and which of each kind is active."""

import json
import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol, get_args

from pydantic import BaseModel

from radiofix_schemas.changes import CALIBRATION, Change
from radiofix_schemas.errors import unknown
from radiofix_schemas.frames import Kind
from radiofix_store.backends.base import StoreError, TableKey
from radiofix_store.names.register import Place, Register
from radiofix_store.names.scope import Source
from radiofix_store.tables.register import NamedRole

FILES, FACTS, ACTIVE = "model_files", "model_facts", "active_models"
LABELS = "model_labels"  # by model: each floor and room that its file names, and their ids
KINDS: tuple[Kind, ...] = get_args(Kind)
_ORDER = (ACTIVE, "order")
_KEPT_UPDATES = 5  # automatic ones, of each kind
_SEE_LIST = "see `radiofix model list`"


class Pushable(Protocol):
    """What the store needs of a model."""

    @property
    def id(self) -> str: ...
    @property
    def kind(self) -> Kind: ...
    @property
    def summary(self) -> Mapping[str, Any]: ...
    @property
    def labels(self) -> Mapping[tuple[str, str], Source]: ...
    def to_bytes(self) -> bytes: ...


class ModelFacts(BaseModel):
    """What is known of a stored model without loading it."""

    id: str
    kind: Kind
    pushed: float  # Unix seconds
    size: int  # bytes
    summary: dict[str, Any]
    active: bool = False

    @property
    def automatic(self) -> bool:
        """Whether it was relearnt from the site's own sample."""
        return bool(self.summary.get("automatic"))

    def repairs(self) -> set[Change]:
        """The changes by which transmitters are not as its survey found them."""
        return {Change(**one) for one in self.summary.get("repairs", ())}

    def reasons(self) -> list[Change]:
        """How it differs from the model that it is an update of, if it is one."""
        return [Change(**one) for one in self.summary.get("update", {}).get("changes", ())]


Activations = list[tuple[Kind, str]]
Binding = dict[tuple[str, str], Place]
Cells = dict[TableKey, bytes | None]


class Models(NamedRole):
    """Models are kept until removed. Activations form a list, and a rollback undoes the last."""

    backed_up = ACTIVE, FACTS, LABELS  # and each file, as a batch of its own

    def push(self, model: Pushable, *, activate: bool = True) -> None:
        """Store a model, and make it the active one of its kind."""
        facts, cells = self._stored(model)
        self._change(lambda order: _activated(order, facts) if activate else order, cells)

    def push_update(self, model: Pushable, of: str, *, automatic: bool = False) -> bool:
        """Likewise, if the model `of` is still active. Older automatic updates make way."""
        facts, cells = self._stored(model, automatic=automatic)
        before = self._kv.get(*_ORDER)
        if dict(order := _parse(before)).get(model.kind) != of:
            return False
        updates = [one.id for one in self.all() if one.automatic and one.kind == model.kind]
        old = set(updates[: 1 - _KEPT_UPDATES]) - {of, model.id}
        order = _activated([entry for entry in order if entry[1] not in old], facts)
        cells |= _deleted(*old)
        return self._kv.write(cells | {_ORDER: json.dumps(order).encode()}, expect=(_ORDER, before))

    def push_in_place(self, model: Pushable, of: str | None, *, delete: bool = False) -> None:
        """Make it active if `of` still is. A rollback then passes over `of`."""
        cells = self._stored(model)[1]
        before = self._kv.get(*_ORDER)
        if dict(order := _parse(before)).get(model.kind) != of or of == model.id:
            return
        order = [(kind, model.id if one == of else one) for kind, one in order if one != model.id]
        if of is None:
            order.insert(0, (model.kind, model.id))
        elif delete:
            cells |= _deleted(of)
        self._kv.write(cells | {_ORDER: json.dumps(order).encode()}, expect=(_ORDER, before))

    def activate(self, model_id: str) -> ModelFacts:
        """Make a stored model active. The start of its id is enough."""
        facts = self.find(model_id)
        self._change(lambda order: _activated(order, facts), self._refusals(facts))
        return facts

    def rollback(self, kind: Kind | None = None, active: str | None = None) -> ModelFacts:
        """Go back to the model that was active before; by default, of the kind changed last.

        With `active`, refuse unless that model is still the active one.
        """
        while True:
            order = _parse(before := self._kv.get(*_ORDER))
            chosen = kind or (order[-1][0] if order else "scan")
            own = [entry for entry in order if entry[0] == chosen]
            if own and active not in (None, own[-1][1]):
                raise StoreError("another model has been activated meanwhile, and it stays")
            if len(own) < 2:
                raise StoreError("there is no earlier model to go back to", hint=_SEE_LIST)
            facts = self.find(own[-2][1])
            order = [entry for entry in order if entry not in own[-2:]] + own[-2:-1]
            cells = self._refusals(facts) | {_ORDER: json.dumps(order).encode()}
            if self._kv.write(cells, expect=(_ORDER, before)):
                return facts

    def refused(self, kind: Kind) -> set[str]:
        """The transmitters whose repair someone has undone, and so is not made again unasked."""
        return set(json.loads(self._kv.get(ACTIVE, f"refused_{kind}") or "[]"))

    def lift_refusals(self, kind: Kind) -> None:
        """Let every transmitter be repaired again."""
        self._kv.write({(ACTIVE, f"refused_{kind}"): None})

    def remove(self, model_id: str) -> ModelFacts:
        """Delete a model that is not active."""
        facts = self.find(model_id)

        def without(order: Activations) -> Activations:
            if dict(order).get(facts.kind) == facts.id:
                raise StoreError(f"model {facts.id} is active; activate another first")
            return [entry for entry in order if entry[1] != facts.id]

        self._change(without, _deleted(facts.id))
        return facts

    def activations(self, kind: Kind = "scan") -> list[str]:
        """The active model's id, then those that rollbacks would bring back."""
        return [one for of, one in reversed(_parse(self._kv.get(*_ORDER))) if of == kind]

    def active(self, kind: Kind = "scan") -> str | None:
        """The active model's id."""
        return next(iter(self.activations(kind)), None)

    def active_ids(self) -> dict[str, str]:
        """The active model's id, by kind."""
        return dict(_parse(self._kv.get(*_ORDER)))

    def file(self, model_id: str) -> bytes:
        """A model's file, for `Model.from_bytes`."""
        file = self._kv.get(FILES, model_id)
        if file is None:
            raise StoreError(f"the store has no model {model_id}")
        return file

    def ids(self, model_id: str) -> Binding | None:
        """The ids of a model's labels. None for an old model, whose labels are their own ids."""
        stored = self._kv.get(LABELS, model_id)
        return None if stored is None else {(f, r): (*ids,) for f, r, *ids in json.loads(stored)}

    def bind(self, model: Pushable, identify: Callable[[Register], Binding]) -> None:
        """Say what the labels of an old model stand for."""
        self._names.write(lambda draft: {(LABELS, model.id): _packed(identify(draft))})

    def facts(self, model_id: str) -> ModelFacts | None:
        """One model's, by its whole id. `active` is not filled in."""
        stored = self._kv.get(FACTS, model_id)
        return ModelFacts.model_validate_json(stored) if stored else None

    def all(self) -> list[ModelFacts]:
        """Every model, the oldest first."""
        active = self.active_ids().values()
        models = [ModelFacts.model_validate_json(text) for _, text in self._kv.items(FACTS)]
        for facts in models:
            facts.active = facts.id in active
        return sorted(models, key=lambda facts: facts.pushed)

    def find(self, model_id: str) -> ModelFacts:
        """The one model whose id starts so."""
        found = [facts for facts in self.all() if facts.id.startswith(model_id)]
        if not found:
            raise unknown("model", model_id, (facts.id for facts in self.all()), hint=_SEE_LIST)
        if len(found) > 1:
            raise StoreError(
                f"{len(found)} models have an id that starts with {model_id!r}",
                hint=_SEE_LIST,
            )
        return found[0]

    def _stored(self, model: Pushable, *, automatic: bool = False) -> tuple[ModelFacts, Cells]:
        """A model that is stored already keeps its ids, whatever its labels have come to mean."""
        file = model.to_bytes()
        summary = dict(model.summary) | ({"automatic": True} if automatic else {})
        facts = ModelFacts(
            id=model.id, kind=model.kind, pushed=time.time(), size=len(file), summary=summary
        )
        cells: Cells = {
            (FILES, model.id): file,
            (FACTS, model.id): facts.model_dump_json(exclude={"active"}).encode(),
        }

        def enter(draft: Register) -> None:
            labels = model.labels.items()
            ids = {label: draft.enter_label(*label, source) for label, source in labels}
            cells[LABELS, model.id] = _packed(ids)

        if not self.facts(model.id):
            self._names.write(enter)
        return facts, cells

    def _refusals(self, chosen: ModelFacts) -> Cells:
        """Going back to an earlier model refuses the repairs that it lacks; going on, accepts."""
        if not (active := self.facts(self.active(chosen.kind) or "")):
            return {}
        names = {one.transmitter for one in active.repairs() ^ chosen.repairs()}
        if active.summary.get("survey") == chosen.summary.get("survey"):
            learnt = [one.summary.get("calibration", {}).get("runs") for one in (active, chosen)]
            biased = active.summary.get("biases") != chosen.summary.get("biases")
            names |= {CALIBRATION} if learnt[0] != learnt[1] or biased else set()
        refused = self.refused(chosen.kind)
        refused = refused | names if chosen.pushed < active.pushed else refused - names
        stored = json.dumps(sorted(refused)).encode() if refused else None
        return {(ACTIVE, f"refused_{chosen.kind}"): stored}

    def _change(
        self,
        change: Callable[[Activations], Activations],
        cells: Mapping[TableKey, bytes | None] | None = None,
    ) -> Activations:
        while True:
            before = self._kv.get(*_ORDER)
            order = change(_parse(before))
            changes = {**(cells or {}), _ORDER: json.dumps(order).encode()}
            if self._kv.write(changes, expect=(_ORDER, before)):
                return order


def _packed(ids: Binding) -> bytes:
    return json.dumps([(*label, *own) for label, own in ids.items()]).encode()


def _deleted(*model_ids: str) -> Cells:
    return {(table, one): None for table in (FILES, FACTS, LABELS) for one in model_ids}


def _parse(stored: bytes | None) -> Activations:
    return [(kind, model_id) for kind, model_id in json.loads(stored or "[]")]


def _activated(order: Activations, facts: ModelFacts) -> Activations:
    return [entry for entry in order if entry[1] != facts.id] + [(facts.kind, facts.id)]
