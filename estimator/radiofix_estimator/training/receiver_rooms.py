"""Rooms at once: with no survey, a device is in the room of the receiver that hears it best."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from radiofix_estimator.constants import Unsurveyed
from radiofix_estimator.core import Places
from radiofix_estimator.methods.auto import Auto
from radiofix_estimator.methods.auto.rooms import RoomModel
from radiofix_estimator.methods.auto.rooms.fingerprints import RoomFingerprints
from radiofix_estimator.methods.auto.rooms.receivers import ReceiverRooms
from radiofix_estimator.model import Model
from radiofix_estimator.model.relabelling import receiver_facts
from radiofix_estimator.tracking import default_parameters
from radiofix_schemas.names import room_key

_NO_SURVEY: dict[str, object] = {
    "survey": {"scans": 0, "places": 0},
    "settings": {},
    "dropped": {},
    "misplaced": [],
    "expected": None,
}


def is_of_rooms(model: Model) -> bool:
    """Whether it is what `auto` makes of a survey with no coordinates."""
    return isinstance(model.fitted, Auto) and isinstance(model.fitted.database, RoomModel)


def with_receiver_rooms(
    surveyed: Model | None,
    rooms: Mapping[str, str],
    named: Collection[str] = (),
    reported: Collection[str] = (),
    floors: Mapping[str, str] | None = None,
) -> Model:
    """A model of rooms, or none, with those of the receivers' `rooms` that its survey lacks.

    A survey may show that it has another word for the room of a receiver that is `named` after
    it, or that has `reported` it. `floors` tells apart rooms of one name.
    """
    rule = Unsurveyed()
    model = surveyed or _empty(rule)
    fitted = model.fitted
    assert isinstance(fitted, Auto) and isinstance(fitted.database, RoomModel)  # noqa: S101, PT018
    own = fitted.database
    rooms = {**rooms, **_renamed(own, model.transmitters, rooms, named, reported)}
    known, place_of = [*own.places.rooms], {}
    for receiver, room in sorted(rooms.items(), key=lambda item: item[::-1]):
        floor = (floors or {}).get(receiver, "")
        alike = [one for one in known if room_key(one[1]) == room_key(room)]
        same = [one for one in alike if one[0] == floor or not (floor and one[0])]
        place_of[receiver] = same[0] if same else (floor, room)
        known += [] if same else [(floor, room)]
    added = known[len(own.places.rooms) :]
    facts = receiver_facts(place_of, added) | {"surveyed": len(model.transmitters)}
    model = replace(model, summary=model.summary | {"receivers": facts})
    if not added:
        return model
    every = tuple(known)
    names = tuple(sorted({floor for floor, _ in every}))
    on_floor = np.array([names.index(floor) for floor, _ in every])
    places = Places(np.full((len(every), 2), np.nan), on_floor, np.arange(len(every)), names, every)
    receivers = *model.transmitters, *sorted(rooms.keys() - set(model.transmitters))
    room_of = np.array([every.index(place_of[one]) if one in rooms else -1 for one in receivers])
    database = ReceiverRooms.of(places, own.fingerprints, own.params, room_of, rule)
    fitted = replace(fitted, database=database)
    every, names = (*model.rooms, *added), tuple(filter(None, names))
    return replace(model, fitted=fitted, transmitters=receivers, rooms=every, floors=names)


def without_receiver_rooms(model: Model) -> Model | None:
    """The model that `with_receiver_rooms` was given."""
    summary, fitted = dict(model.summary), model.fitted
    facts = summary.pop("receivers", None)
    if not (facts and isinstance(fitted, Auto) and isinstance(fitted.database, ReceiverRooms)):
        return replace(model, summary=summary) if facts else model
    both, known = fitted.database, facts["surveyed"]
    if not (count := len(both.handicap)):
        return None
    own = replace(
        both.surveyed,
        detection_probability=both.surveyed.detection_probability[:known],
        rssi=both.surveyed.rssi[:known],
    )
    places, rooms = both.places[:count], both.places.rooms[:count]
    floors = tuple(sorted({floor for floor, _ in rooms}))
    on_floor = np.array([floors.index(floor) for floor, _ in rooms])
    places = Places(places.xy, on_floor, np.arange(count), floors, rooms)
    return replace(
        model,
        fitted=replace(fitted, database=RoomModel(places, own, both.params)),
        transmitters=model.transmitters[:known],
        rooms=model.rooms[: -len(facts["unsurveyed"])],
        floors=tuple(filter(None, floors)),
        summary=summary,
        repairs=replace(model.repairs, surveyed=model.repairs.surveyed[:known]),
    )


def _renamed(
    survey: RoomModel,
    receivers: tuple[str, ...],
    rooms: Mapping[str, str],
    named: Collection[str],
    reported: Collection[str],
) -> dict[str, str]:
    """The surveyed rooms of receivers that call them otherwise, such as `node1` or `office-esp`.

    A receiver and a room with none are paired if each is the other's strongest. That may well be
    a room beside its own, so it takes two more signs: see docs/guide/rooms.md.
    """
    own, names = survey.fingerprints, [name for _, name in survey.places.rooms]
    if not names:
        return {}
    heard = own.detection_probability.astype(np.float64)
    rssi = heard * own.rssi + (1 - heard) * own.sensitivity
    rssi = np.average(rssi, axis=2, weights=np.broadcast_to(own.weight, rssi.shape))
    surveyed, taken = set(map(room_key, names)), set(map(room_key, rooms.values()))
    pairs = {
        receivers[loudest]: (names[room], rssi[loudest, room] >= Unsurveyed.inside_rssi)
        for room, loudest in enumerate(rssi.argmax(axis=0))
        if rssi[loudest].argmax() == room
        and receivers[loudest] in {*named, *reported}
        and room_key(rooms[receivers[loudest]]) not in surveyed
        and room_key(names[room]) not in taken
    }
    complete = len(names) >= len(taken)
    several = sum(strong for _, strong in pairs.values()) > 1
    return {
        receiver: room
        for receiver, (room, strong) in pairs.items()
        if ((complete or (strong and several)) if receiver in named else (complete and strong))
    }


def _empty(rule: Unsurveyed) -> Model:
    constants, none, names = Auto.constants, np.zeros((0, 0, 1), np.float16), np.zeros(0, object)
    fingerprints = RoomFingerprints(none, none, np.zeros((0, 1)), rule.sensitivity, rule.own_rssi)
    database = RoomModel(
        Places.named(np.zeros((0, 2)), names, names), fingerprints, constants.rooms
    )
    fusion = replace(constants.fusion, temperature=1.0)
    fitted = Auto(database, fusion, "median", constants.posterior)
    return Model("heard", "auto", fitted, (), (), (), _NO_SURVEY, tracking=default_parameters())
