"""Renaming a floor or a room, and removing a room, wherever the site has that name."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from pydantic import BaseModel

from radiofix_estimator.surveys.cell_text import name_key
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_schemas.names import room_key
from radiofix_schemas.site import Site
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store
from radiofix_store.tables.surveys import Surveyed

Labels = tuple[str | None, str | None]
"""A floor and a room."""
Part = TypeVar("Part", bound=BaseModel)


def rename_floor(store: Store, before: Site, old: str, new: str) -> set[Kind]:
    """Rename a floor. Return the kinds of model that must be fitted again to have the new name.

    A drawn floor that takes the name of a surveyed one is thereby matched with it.
    """
    if new != old and any(floor.name == new for floor in before.floors):
        raise RadiofixError(f"there is a floor named {new!r} already")
    stored = store.surveys.scans()
    _refuse_to_merge("floor", old, new, (scan.frame.floor for scan in stored))
    floors = [f.model_copy(update={"name": new}) if f.name == old else f for f in before.floors]

    def relabel(floor: str | None, room: str | None) -> Labels:
        return new if _same(floor, old) else floor, room

    return _apply(store, stored, before, Site(floors=floors, earth=before.earth), relabel)


def rename_area(store: Store, before: Site, floor: str, old: str, new: str | None) -> set[Kind]:
    """The same for a drawn room or zone. With no `new` name it is removed.

    Survey scans keep their positions. Those that have only that room's name keep the name.
    """
    document = before.model_dump()
    own = next((one for one in document["floors"] if one["name"] == floor), None)
    if own is None or not any(area["name"] == old for area in (*own["rooms"], *own["zones"])):
        raise RadiofixError(f"floor {floor} has no drawn room or zone {old!r}")
    for part in ("rooms", "zones"):
        renamed = (area | {"name": new} if area["name"] == old else area for area in own[part])
        own[part] = [area for area in renamed if area["name"]]
    stored = store.surveys.scans()
    if new:
        rooms = (f.room for _, f in stored if f.floor is None or _same(f.floor, floor))
        _refuse_to_merge("room", old, new, rooms)
    namesakes = sum(area.name == old for f in before.floors for area in (*f.rooms, *f.zones))

    def relabel(at: str | None, room: str | None) -> Labels:
        here = _same(at, floor) or (at is None and namesakes == 1)
        return at, new if here and _same(room, old) else room

    kinds = _apply(store, stored, before, Site.model_validate(document), relabel)
    for receiver, (room, _) in store.receiver_rooms.all().items():
        if new and namesakes == 1 and room_key(room or "") == room_key(old):
            store.receiver_rooms.put(receiver, new)
    return kinds


def keep_survey_on_its_floor(store: Store, before: Site, after: Site) -> set[Kind]:
    """Label floorless survey scans with the old first floor, if an edit puts another first.

    Such scans belong to whichever floor is first. Return the kinds of model to fit again.
    """
    old, new = ([floor.name for floor in site.floors] for site in (before, after))
    firsts = {*old[:1], *new[:1]}
    if len(firsts) < 2 or not (firsts <= {*old} or firsts <= {*new}):
        return set()
    unnamed = [scan for scan in store.surveys.scans() if scan.frame.floor is None]
    kinds = {scan.frame.kind for scan in unnamed}
    models = ActiveModels(store).all().items()
    outdated = {kind for kind, model in models if "" in model.provenance.floor}
    if outdated - kinds:
        raise RadiofixError(
            f"the active model names no floor, so it would move from floor {old[0]} to {new[0]}:"
            " import its survey and fit it first"
        )
    store.surveys.add(
        (one.device, one.frame.model_copy(update={"floor": old[0]})) for one in unnamed
    )
    return kinds & {kind for kind, _ in models}


def _refuse_to_merge(what: str, old: str, new: str, surveyed: Iterable[str | None]) -> None:
    both = {name_key(old), name_key(new)}
    if len(both) == 2 and both <= {name_key(name or "") for name in surveyed}:
        raise RadiofixError(f"the survey has a {what} named {new!r} already")


def _apply(
    store: Store,
    stored: Sequence[Surveyed],
    before: Site,
    after: Site,
    relabel: Callable[[str | None, str | None], Labels],
) -> set[Kind]:
    def changed(part: Part, field: str = "room", *, needs_room: bool = True) -> Part:
        room = getattr(part, field, None)
        floor, new = relabel(getattr(part, "floor"), room)  # noqa: B009 (of several classes)
        names = {"floor": floor} | ({field: new} if room and (new or not needs_room) else {})
        return part.model_copy(update=names)

    pairs = [(one, changed(one.frame, needs_room=one.frame.x is None)) for one in stored]
    pairs = [(one, frame) for one, frame in pairs if frame != one.frame]
    outdated = _outdated(store, relabel, {frame.kind for _, frame in pairs})
    store.site.put(after, replacing=before)
    if pairs:
        store.surveys.add((one.device, frame) for one, frame in pairs)
    if rules := store.rules.all():
        store.rules.put(changed(rule, "zone") for rule in rules)
    store.priors.put(
        {
            device: prior.model_copy(
                update={p: tuple(map(changed, getattr(prior, p))) for p in ("rooms", "places")}
            )
            for device, prior in store.priors.all().items()
        }
    )
    return outdated


def _outdated(
    store: Store, relabel: Callable[[str | None, str | None], Labels], relabelled: set[Kind]
) -> set[Kind]:
    """The kinds of active model that use a changed name. Raises if one has no survey to refit."""
    kinds: set[Kind] = set()
    for kind, model in ActiveModels(store).all().items():
        rooms = [(floor or None, room) for floor, room in model.rooms]
        labels = [(floor, None) for floor in model.floors]
        labels_changed = [
            (old, new)
            for old in (*labels, *(one for one in rooms if one[1] not in model.unsurveyed_rooms))
            if (new := relabel(*old)) != old
        ]
        if labels_changed and kind in relabelled:
            kinds.add(kind)
        elif any(new[1] or not old[1] for old, new in labels_changed):  # not just a room removed
            raise RadiofixError(
                "the active model has this name, and its survey is not stored here: import the"
                " survey and fit it first"
            )
    return kinds


def _same(label: str | None, name: str) -> bool:
    return label is not None and name_key(label) == name_key(name)
