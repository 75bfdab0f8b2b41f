"""Keeping what is known of a site's receivers in its model of tags: positions, or else rooms."""

import logging

from radiofix_estimator.model import Model
from radiofix_estimator.training.receiver_rooms import (
    is_of_rooms,
    with_receiver_rooms,
    without_receiver_rooms,
)
from radiofix_site.modelling.positions import follow_positions, follows_site
from radiofix_store import Store

log = logging.getLogger(__name__)

MAX_RECEIVERS = 500  # each room's guess has a level for every one


def with_site_rooms(store: Store, surveyed: Model | None, before: Model | None) -> Model | None:
    """Add the receivers' rooms to a `surveyed` model of tags, or make one from those rooms alone.

    `before` is the active model. If that came from a survey alone, rooms are added only once a
    person or Home Assistant has given one, and not for rooms guessed from nodes' names.
    """
    placed = store.receiver_rooms.with_floors()
    known = {receiver: one for receiver, (_, one) in placed.items()}
    floors = {receiver: floor for receiver, (floor, _) in placed.items() if floor}
    rooms = {receiver: one.room for receiver, one in known.items() if one.room}
    named = {receiver for receiver, one in known.items() if one.origin == "name"}
    wanted = before is None or "receivers" in before.summary or rooms.keys() - named
    if not (rooms and wanted) or (surveyed and not is_of_rooms(surveyed)):
        return surveyed
    if len(rooms) > MAX_RECEIVERS:
        log.warning("over %d receivers have a room, so only a survey gives rooms", MAX_RECEIVERS)
        return surveyed
    reported = {receiver for receiver, one in known.items() if one.origin == "area"}
    return with_receiver_rooms(surveyed, rooms, named, reported, floors)


def follow_receiver_rooms(store: Store, active: Model | None) -> None:
    """Bring the `active` model of tags up to date, or make the first once a tag is enrolled."""
    if active is None and not store.enrolment.names():
        return
    if follow_positions(store, "heard", active):
        return
    if active and follows_site(active) and not len(active.provenance.digests):
        if by_rooms := with_site_rooms(store, None, None):  # the positions have been removed
            store.models.push_in_place(by_rooms, active.id, delete=True)
        return
    model = with_site_rooms(store, active and without_receiver_rooms(active), active)
    if model is None:
        return
    if active is None:
        store.models.push_in_place(model, None)
    elif (active.unsurveyed_rooms or model.unsurveyed_rooms) and _told(model) != _told(active):
        store.models.push_in_place(model, active.id, delete=bool(active.unsurveyed_rooms))


def _told(model: Model) -> object:
    """What a model has of its receivers' rooms, in whatever order their names come."""
    facts = model.summary.get("receivers", {})
    return facts.get("rooms"), facts.get("floors", {}), sorted(model.unsurveyed_rooms)
