"""Changing a site's description and its priors."""

import hashlib
from collections.abc import Callable, Iterator, Mapping

from radiofix_estimator.core.site_checks import check_image, check_site
from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.geometry import Point
from radiofix_schemas.names import label, name_key, transmitter_id
from radiofix_schemas.prior import Prior
from radiofix_schemas.site import Floor, MapFile, Plan, Site, SiteFile
from radiofix_site.devices.validation import check_priors
from radiofix_site.health.drawing import check_drawing
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store
from radiofix_store.names.labels import relabel_site
from radiofix_store.names.register import Place, Register
from radiofix_store.tables.register import Cells

_OF_DRAWING = "rooms_off_survey", "areas_off_survey"
_IMPORT_NOTES = "site-import-notes"  # a document, which holds until the description changes


def save_site(
    store: Store,
    site: Site,
    images: Mapping[str, bytes],
    *,
    replacing: Site | None = None,
    also: Callable[[Register], Cells | None] = lambda _: None,
) -> None:
    """Check a description and its new images, and store them. See `SiteDescription.put`."""
    before = replacing or store.site.get()
    _refuse_twins(site, before)
    models = ActiveModels(store).all().items()
    # A model that names no floor goes with whichever is drawn first.
    labelled = (
        one for _, one in models if any(at for at, _ in store.models.ids(one.id) or one.labels)
    )
    surveyed = sorted({floor for model in labelled for floor in model.floors})
    drawn = {name_key(floor.name): floor.name for floor in site.floors}
    surveyed = [drawn.get(name_key(floor), floor) for floor in surveyed]
    # If the stored floors already match no model, skip that check, or no edit could mend them.
    mending = replacing and before.floors and {f.name for f in before.floors}.isdisjoint(surveyed)
    check_site(site, images, () if mending else surveyed)
    store.site.put(site, images, replacing=replacing, also=also)


def remove_area(store: Store, before: Site, floor: str, name: str) -> None:
    """Remove a drawn room or zone. Survey scans that have coordinates are no longer in it."""
    floors = {one.name: one for one in before.floors}
    if floor not in floors:
        raise unknown("floor", floor, floors)
    own = floors[floor]
    if name not in (names := [area.name for area in (*own.rooms, *own.zones)]):
        raise unknown("drawn room or zone", name, names)
    rooms, zones = ([a for a in areas if a.name != name] for areas in (own.rooms, own.zones))
    floors[floor] = own.model_copy(update={"rooms": rooms, "zones": zones})
    site = Site(floors=[*floors.values()], earth=before.earth)
    store.site.put(site, replacing=before, also=lambda draft: draft.remove_room(floor, name))


def import_site(store: Store, file: SiteFile | MapFile) -> None:
    """Replace the description with a file's, which must share a floor with the active models.

    A floor or room that the file has under an earlier name stays itself, and takes that name back.
    A file that says nothing of `earth` keeps the site's. A map is added to the description instead.
    """
    if isinstance(file, MapFile):
        return _import_map(store, file)
    file.check_complete()
    before = store.site.get()
    if "earth" not in file.model_fields_set:
        file = file.model_copy(update={"earth": before.earth})
    have = {receiver: one.room for receiver, one in store.receiver_rooms.all().items()}
    rooms = {r: room for r, room in file.receiver_rooms.items() if have.get(r, "") != room}
    register, drawn, filed = store.names.get(), {*before.places()}, {*file.places()}

    def now(floor: str | None, room: str | None) -> Place:
        at = register.now(floor, None)[0]
        at = at if (at, None) in drawn and (at, None) not in filed else floor
        name = register.now(at, room)[1]
        return at, name if (at, name) in drawn and (floor, name) not in filed else room

    site = relabel_site(file.site, now)
    pairs = [*zip(site.places(), file.places(), strict=True)]

    def also(draft: Register) -> Cells:
        for (floor, old), (_, new) in pairs:
            if old and new and old != new:
                draft.rename_room(floor, old, new, only=sum(old == one for _, one in drawn) == 1)
        for (old, room), (new, _) in pairs:
            if old and new and old != new and not room:
                draft.floors.rename(old, new)
        return store.receiver_rooms.setting(rooms, file.transmitter_floors(), draft)

    save_site(store, site, file.images, also=also)
    moved = before.earth and not (file.earth and file.earth.agrees_with(before.earth))
    return _note_import(store, [f"the site no longer has {before.earth}"] if moved else [])


def _import_map(store: Store, file: MapFile) -> None:
    from radiofix_site.plans.maps import with_map

    before = store.site.get()
    site, notes = with_map(store, before, file)
    save_site(store, site, {}, replacing=before)
    _note_import(store, notes)


def _note_import(store: Store, notes: list[str]) -> None:
    noted = {"site": _digest(store.site.get()), "notes": notes}
    store.settings.put(_IMPORT_NOTES, noted if notes else None)


def _digest(site: Site) -> str:
    return hashlib.sha256(site.model_dump_json().encode()).hexdigest()[:16]


def export_site(store: Store) -> SiteFile:
    """The description with its images and its receivers' rooms."""
    site = store.site.get()
    images = {key: store.site.image(key) or b"" for key in sorted(site.image_keys())}
    rooms = {receiver: one.room for receiver, one in sorted(store.receiver_rooms.all().items())}
    return SiteFile(floors=site.floors, earth=site.earth, images=images, receiver_rooms=rooms)


def drawing_doubts(store: Store, models: ActiveModels) -> list[str]:
    """For whoever has just changed the site: the notes of an import, and rooms off the survey."""
    site, noted = store.site.get(), store.settings.get(_IMPORT_NOTES)
    notes = noted["notes"] if noted and noted["site"] == _digest(site) else []
    found = (one for one in check_drawing(site, models.all().values()) if one.code in _OF_DRAWING)
    return [*(f"in the import, {note}" for note in notes), *(f"{f.cause}; {f.fix}" for f in found)]


def set_plan(
    store: Store,
    floor: str,
    image: bytes,
    origin: Point,
    rotation: float,
    *,
    scale: float | None = None,
    width: float = 1.0,
) -> None:
    """Give a floor, which may be new, its plan: at a `scale`, or else so many metres in `width`."""
    scale = width / check_image(image) if scale is None else scale
    key = hashlib.sha256(image).hexdigest()[:16]
    plan = Plan(image=key, scale=scale, origin=origin, rotation=rotation)
    before = store.site.get()
    floors = {each.name: each for each in before.floors}
    floors[floor] = floors.get(floor, Floor(name=floor)).model_copy(update={"plan": plan})
    site = Site(floors=list(floors.values()), earth=before.earth)
    save_site(store, site, {key: image}, replacing=before)


def set_receiver_room(store: Store, receiver: str, room: str | None, floor: str | None) -> Place:
    """Say which room a receiver is in, and return that as the site has it."""
    receiver, site = transmitter_id(receiver), store.site.get()
    if floor:
        known = {one.name for one in site.floors}
        known.update(*(model.floors for model in ActiveModels(store).all().values()))
        if known and name_key(floor := label(floor)) not in map(name_key, known):
            raise unknown("floor", floor, known)
        if name_key(placed := site.transmitter_floors().get(receiver, floor)) != name_key(floor):
            raise RadiofixError(f"{receiver} is placed on floor {placed}; move it there first")
    store.receiver_rooms.put(receiver, room, floor and label(floor))
    floor, (room, _) = store.receiver_rooms.with_floors()[receiver]
    return floor, room


def set_priors(store: Store, priors: Mapping[str, Prior]) -> bool:
    """Replace some devices' priors. False if there is no active model to check them against."""
    models = ActiveModels(store).all().values()
    check_priors(priors.values(), *models)
    store.priors.put(priors)
    return bool(models)


def _refuse_twins(site: Site, before: Site) -> None:
    """Names that differ only in case. Those that a site has already may stay."""

    def twins(of: Site) -> Iterator[tuple[str, str]]:
        areas = ([area.name for area in (*floor.rooms, *floor.zones)] for floor in of.floors)
        for names in [floor.name for floor in of.floors], *areas:
            first: dict[str, str] = {}
            yield from (
                (one, n) for n in sorted(names) if (one := first.setdefault(name_key(n), n)) != n
            )

    for first, second in sorted({*twins(site)} - {*twins(before)}):
        raise RadiofixError(f"{first!r} and {second!r} are one name, so give one of them another")
