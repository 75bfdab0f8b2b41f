"""Changing a site's description and its priors."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from radiofix_estimator.core.site_checks import check_image, check_site
from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.geometry import Point
from radiofix_schemas.names import name_key
from radiofix_schemas.prior import Prior
from radiofix_schemas.site import Floor, Plan, Site, SiteFile
from radiofix_site.devices.validation import check_priors
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store
from radiofix_store.names.register import Register
from radiofix_store.tables.register import Cells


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


def import_site(store: Store, file: SiteFile) -> None:
    """Replace the description with a file's, which must share a floor with the active models."""
    file.check_complete()
    have = {receiver: one.room for receiver, one in store.receiver_rooms.all().items()}
    rooms = {r: room for r, room in file.receiver_rooms.items() if have.get(r, "") != room}
    setting = partial(store.receiver_rooms.setting, rooms, file.transmitter_floors())
    save_site(store, file.site, file.images, also=setting)


def export_site(store: Store) -> SiteFile:
    """The description with its images and its receivers' rooms."""
    site = store.site.get()
    images = {key: store.site.image(key) or b"" for key in sorted(site.image_keys())}
    rooms = {receiver: one.room for receiver, one in sorted(store.receiver_rooms.all().items())}
    return SiteFile(floors=site.floors, earth=site.earth, images=images, receiver_rooms=rooms)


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
