"""Keeping a site's models in step with where its description puts the radios."""

import hashlib
import time
from collections.abc import Collection
from dataclasses import replace

from radiofix_estimator.core import Scans
from radiofix_estimator.core.layout import MIN_POSITIONS, Layout
from radiofix_estimator.model import Model
from radiofix_estimator.model.summary import given_positions
from radiofix_estimator.training.drawn import site_layout
from radiofix_estimator.training.placed import fit_placed, is_placed, is_thin
from radiofix_schemas.frames import Kind
from radiofix_store import Store

_NO_SURVEY = Scans.from_readings([])


def follow_positions(store: Store, kind: Kind, active: Model | None) -> bool:
    """Make a model from the site's positions, or bring the `active` one up to date with them.

    False if they give no model, or if the active one was surveyed or pushed, and so stays.
    """
    if active and not is_automatic(active):
        return False
    if kind == "scan" and not active and "no_model" not in store.health.drops(time.time()):
        return False  # no device has scanned
    if not (layout := placed_layout(store, kind, active)):
        return False
    if active and follows_site(active):
        if active.summary["calibration"]["site"] == _digest(store, layout):
            return True
        if layout.transmitters.items() - given_positions(active).items():
            store.relearning[kind].runs.clear()  # they were heard where the radios used to be
    survey = (active and own_survey(store, active)) or _NO_SURVEY
    model = site_model(store, kind, layout, survey, active)
    model = model or site_model(store, kind, layout, _NO_SURVEY, active)
    assert model  # noqa: S101 (an empty survey is always thin)
    store.models.push_in_place(model, active.id if active else None, delete=bool(active))
    return True


def own_survey(store: Store, model: Model) -> Scans | None:
    """The stored scans that the model was fitted to, if they are most of its survey."""
    if not (len(model.provenance.digests) and (stored := store.surveys.scans(model.kind))):
        return None
    from radiofix_estimator.relearning.refitting import Refit  # these import pandas
    from radiofix_estimator.surveys import from_frames

    survey = from_frames(stored)
    if model.repairs.translations:
        survey = Refit(model, survey).survey
    own = survey.take(model.provenance.includes(survey))
    return own if model.provenance.fraction_among(own) > 1 / 2 else None


def is_automatic(model: Model) -> bool:
    """Whether the site made it by itself, from its radios' positions or its receivers' rooms."""
    guessed = model.unsurveyed_rooms and not len(model.provenance.digests)
    return bool(guessed) or follows_site(model)


def follows_site(model: Model) -> bool:
    """Whether it was made from the positions in a site's description."""
    return is_placed(model) and "site" in model.summary["calibration"]


def placed_layout(store: Store, kind: Kind, active: Model | None) -> Layout | None:
    """The placed receivers for "heard", or the other radios for "scan". None if too few."""
    site = store.site.get()
    if len(placed := site.transmitter_floors().keys()) < MIN_POSITIONS:
        return None
    rooms = store.receiver_rooms.all()
    receivers = {*store.health.receivers(), *rooms}
    known = {*active.surveyed} if active else set()  # a receiver stays one while it is off
    if kind == "scan":
        layout = site_layout(site, _transmitters(store, placed - receivers) | (known - receivers))
    else:
        layout = site_layout(site, receivers | known)
        in_rooms = {name for name, one in rooms.items() if one.room}
        if 2 * len(layout.transmitters) <= len(in_rooms) and not (active and follows_site(active)):
            return None  # until most receivers are placed, the model of their rooms is better
        drawn = {floor for floor, _ in layout.rooms}
        layout = replace(
            layout,
            transmitter_rooms={
                name: str(rooms[name].room)
                for name, (_, _, floor) in layout.transmitters.items()
                if name in in_rooms and not (floor in drawn and rooms[name].origin == "name")
            },
        )
    return layout if len({*layout.transmitters.values()}) >= MIN_POSITIONS else None


def site_model(
    store: Store, kind: Kind, layout: Layout, survey: Scans, active: Model | None
) -> Model | None:
    """An uncalibrated model that keeps `active`'s replaced ids. None unless the survey is thin."""
    if not is_thin(survey, layout):
        return None
    given = active.summary.get("given", {}) if active and is_placed(active) else {}
    model = fit_placed(survey, layout, given, kind)
    facts = model.summary["calibration"] | {"site": _digest(store, layout)}
    model = replace(model, summary=model.summary | {"calibration": facts})
    pairs = [
        (old, new)
        for old, new in (zip(active.surveyed, active.transmitters, strict=False) if active else ())
        if new and old in layout.transmitters and new not in layout.transmitters
    ]
    if not pairs:
        return model
    from radiofix_estimator.relearning.replacing import with_replacements  # it imports pandas

    return with_replacements(model, pairs) or model


def _transmitters(store: Store, ids: Collection[str]) -> set[str]:
    """Those that devices may scan for. Where there are tags, an id with no colon is left out.

    It is no BSSID, and so is probably a receiver that has not reported yet.
    """
    has_tags = bool(store.enrolment.names())
    return {name for name in ids if ":" in name or not has_tags}


def _digest(store: Store, layout: Layout) -> str:
    """A hash of what a model takes from the site. It uses ids, so renaming does not change it."""
    place_id, rooms = store.names.get().id, layout.transmitter_rooms
    radios = [
        (name, x, y, place_id(floor, rooms.get(name)))
        for name, (x, y, floor) in layout.transmitters.items()
    ]
    parts = {
        "room": [(floor, shape) for (floor, _), shape in layout.rooms.items()],
        "walkable": [*layout.walkable.items()],
        "walls": [*layout.walls.items()],
    }
    shapes = sorted(
        (what, place_id(floor, None), shape.wkt) for what in parts for floor, shape in parts[what]
    )
    order = [place_id(floor, None) for floor in layout.floors if floor in layout.places.floors]
    return hashlib.sha256(repr((radios, shapes, order)).encode()).hexdigest()[:16]
