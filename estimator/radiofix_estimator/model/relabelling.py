"""A model whose floors and rooms have other labels, and that answers the same."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from radiofix_estimator.core import Places, Scans, Texts
from radiofix_estimator.model.model import Model
from radiofix_estimator.model.provenance import Provenance
from radiofix_schemas.names import room_key

Label = tuple[str, str]
"""A floor and a room; "" for none."""
Labels = Mapping[Label, Label]


def relabelled(model: Model, labels: Labels) -> Model:
    """`labels` has a new one for each of `model.labels`. The arrays are shared."""
    if all(old == new for old, new in labels.items()):
        return model
    rooms = tuple(new for old in model.rooms if (new := labels[old])[1])
    own = model.floors or ([] if model.rooms and "map" not in model.labels.values() else [""])
    floors = (*(labels[floor, ""][0] for floor in own), *(floor for floor, _ in rooms))
    return replace(
        model,
        fitted=_within(model.fitted, labels),
        ranging=_within(model.ranging, labels),
        floors=tuple(filter(None, dict.fromkeys(floors))),
        rooms=rooms,
        provenance=_within(model.provenance, labels),
        summary=_summary(model, labels),
    )


def relabelled_scans(scans: Scans, labels: Labels) -> Scans:
    """Those of their labels that `labels` lacks stay."""
    floor, room = _pairs(scans.floor, scans.room, labels)
    return replace(scans, floor=floor, room=room)


def _within(part: Any, labels: Labels) -> Any:  # noqa: ANN401 (any part of a model)
    if isinstance(part, Places):
        rooms = tuple(_new(old, labels) for old in part.rooms)
        # Floors keep their order, since some methods have a weight for each.
        first = {old[0]: new[0] for old, new in reversed([*zip(part.rooms, rooms, strict=True)])}
        kept = (first.get(floor, _new((floor, ""), labels)[0]) for floor in part.floors)
        floors = tuple(dict.fromkeys([*kept, *(floor for floor, _ in rooms)]))
        codes = np.array([floors.index(floor) for floor, _ in rooms], np.int64)
        return replace(part, floor=codes[part.room], floors=floors, rooms=rooms)
    if isinstance(part, Scans):
        return relabelled_scans(part, labels)
    if isinstance(part, Provenance):
        floor, room = _pairs(part.floor, part.room, labels)
        return replace(part, floor=tuple(floor), room=tuple(room))
    if is_dataclass(part) and not isinstance(part, type):
        own = {field.name: getattr(part, field.name) for field in fields(part)}
        new = {name: _within(value, labels) for name, value in own.items()}
        return part if all(new[name] is own[name] for name in own) else replace(part, **new)
    return part


def _new(label: Label, labels: Labels) -> Label:
    return labels.get(label) or (labels.get((label[0], ""), label)[0], label[1])


def _pairs(floors: Any, rooms: Any, labels: Labels) -> tuple[Texts, Texts]:  # noqa: ANN401
    pairs = [_new(old, labels) for old in zip(floors, rooms, strict=True)]
    return np.array([f for f, _ in pairs], object), np.array([r for _, r in pairs], object)


def _summary(model: Model, labels: Labels) -> dict[str, Any]:
    summary = dict(model.summary)
    if positions := summary.get("positions"):
        summary["positions"] = {
            name: [x, y, _new((floor, ""), labels)[0]] for name, (x, y, floor) in positions.items()
        }
    if receivers := summary.get("receivers"):
        own = {(floor, room_key(room)): (floor, room) for floor, room in model.rooms}
        anywhere = {key: label for (_, key), label in own.items()}
        floors, places = receivers.get("floors", {}), {}
        for name, room in receivers["rooms"].items():
            key = floors.get(name, ""), room_key(room)
            places[name] = _new(own.get(key) or anywhere[key[1]], labels)
        added = model.rooms[len(model.rooms) - len(receivers["unsurveyed"]) :]
        summary["receivers"] = receivers | receiver_facts(places, [labels[one] for one in added])
    return summary


def receiver_facts(places: Mapping[str, Label], added: list[Label]) -> dict[str, Any]:
    """What a summary says of receivers' rooms, and of those that only they tell of."""
    return {
        "rooms": {name: room for name, (_, room) in places.items()},
        "floors": {name: floor for name, (floor, _) in places.items() if floor},
        "unsurveyed": [room for _, room in added],
    }
