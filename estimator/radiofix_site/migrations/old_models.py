"""Finds what was renamed before a site had a register.

That relabelled the stored survey and fitted it again, and left the old name in earlier models and
in history. Such a model still knows its own scans, so their labels now give the new name.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TypeVar

import numpy as np

from radiofix_estimator.model import Model, ModelError
from radiofix_store import Store
from radiofix_store.names.register import Register
from radiofix_store.tables.models import Binding

_MOST_LOCATED = 2_000
_MAJORITY = 0.7  # of the scans that a model puts in a place, which must all have one other name

Label = TypeVar("Label")
Pairs = list[tuple[tuple[str, str], tuple[str, str]]]
"""For each scan, the floor and room that the model gives it, and those that it has."""


def adopt_old_models(store: Store) -> None:
    """Give ids to the labels of each model that an older release stored."""
    for facts in reversed(store.models.all()):
        if store.models.ids(facts.id) is None:
            with suppress(ModelError):  # `ActiveModels` reports it
                model = Model.from_bytes(store.models.file(facts.id))
                store.models.bind(model, partial(_identify, model, _pairs(store, model)))


def _pairs(store: Store, model: Model) -> Pairs:
    if not (stored := store.surveys.scans(model.kind)):
        return []
    from radiofix_estimator.surveys import from_frames  # pandas, which a worker can do without

    survey = from_frames(stored)
    if not len(own := np.flatnonzero(model.provenance.includes(survey))):
        return []
    some = survey.take(own[:: math.ceil(len(own) / _MOST_LOCATED)])
    best = model.locate(some).posterior.best
    found = zip(best.floor_names, best.room_names, strict=True)
    return [*zip(found, zip(some.floor, some.room, strict=True), strict=True)]


def _identify(model: Model, pairs: Pairs, draft: Register) -> Binding:
    """Only a name that the site no longer has is taken to be an old one."""
    floors = dict(_renamed((old[0], new[0]) for old, new in pairs))
    for old, new in floors.items():
        if old and new not in model.floors and not draft.floors.entry(old):
            draft.floors.rename(old, new)
    for (_, old), (at, new) in _renamed(pairs):
        own = {name for _, name in model.rooms}
        if old and new and new not in own and not draft.rooms(draft.id(at, None)[0]).find(old):
            draft.rename_room(at or None, old, new, only=False)
    for (floor, room), source in model.labels.items():
        if not floor and not floors and not draft.rooms(None).entry(room):
            draft.enter(None, None, source)
            if room:
                draft.rooms(None).enter(room, source).early = True
    # Scans that had no floor were given theirs when another was put first.
    unnamed = draft.id(floors.get(""), None)[0]
    return {(floor, room): (floor or unnamed, room or None) for floor, room in model.labels}


def _renamed(pairs: Iterable[tuple[Label, Label]]) -> Iterator[tuple[Label, Label]]:
    votes: defaultdict[Label, Counter[Label]] = defaultdict(Counter)
    for old, new in pairs:
        votes[old][new] += 1
    for old, own in votes.items():
        [(new, count)] = own.most_common(1)
        if new != old and count >= _MAJORITY * own.total():
            yield old, new
