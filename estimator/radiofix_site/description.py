"""Changing a site's description and its priors."""

import hashlib
from collections.abc import Mapping

from radiofix_schemas.geometry import Point
from radiofix_schemas.prior import Prior
from radiofix_schemas.site import Floor, Plan, Site, SiteFile
from radiofix_site.models import ActiveModels
from radiofix_site.validation import check_image, check_outlines, check_priors
from radiofix_store import Store


def save_site(
    store: Store, site: Site, images: Mapping[str, bytes], *, replacing: Site | None = None
) -> None:
    """Check a description and its new images, and store them. See `SiteDescription.put`."""
    check_outlines(site)
    for key in site.image_keys() & images.keys():
        check_image(images[key])
    store.site.put(site, images, replacing=replacing)


def import_site(store: Store, file: SiteFile) -> None:
    """Replace the description with a file's, which must share a floor with the active models."""
    models = ActiveModels(store).all().values()
    file.check_floors(sorted({floor for model in models for floor in model.floors}))
    save_site(store, file.site, file.images)


def set_plan(
    store: Store, floor: str, image: bytes, scale: float, origin: Point, rotation: float
) -> None:
    """Give a floor, which may be new, its plan."""
    key = hashlib.sha256(image).hexdigest()[:16]
    plan = Plan(image=key, scale=scale, origin=origin, rotation=rotation)
    before = store.site.get()
    floors = {each.name: each for each in before.floors}
    floors[floor] = floors.get(floor, Floor(name=floor)).model_copy(update={"plan": plan})
    site = Site(floors=list(floors.values()), earth=before.earth)
    save_site(store, site, {key: image}, replacing=before)


def set_priors(store: Store, priors: Mapping[str, Prior]) -> None:
    """Replace some devices' priors, which must name what the active models know."""
    check_priors(priors.values(), *ActiveModels(store).all().values())
    store.priors.put(priors)
