"""Changing a site's description and its priors."""

import hashlib
from collections.abc import Mapping

from radiofix_estimator.core.site_checks import check_image, check_site
from radiofix_schemas.geometry import Point
from radiofix_schemas.prior import Prior
from radiofix_schemas.site import Floor, Plan, Site, SiteFile
from radiofix_site.devices.validation import check_priors
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store


def save_site(
    store: Store, site: Site, images: Mapping[str, bytes], *, replacing: Site | None = None
) -> None:
    """Check a description and its new images, and store them. See `SiteDescription.put`."""
    models = ActiveModels(store).all().values()
    surveyed = sorted({floor for model in models for floor in model.floors})
    drawn = [floor.name for floor in replacing.floors] if replacing else []
    # If the stored floors already match no model, skip that check, or no edit could mend them.
    mending = drawn and {*drawn}.isdisjoint(surveyed)
    check_site(site, images, () if mending else surveyed)
    store.site.put(site, images, replacing=replacing)


def import_site(store: Store, file: SiteFile) -> None:
    """Replace the description with a file's, which must share a floor with the active models."""
    file.check_complete()
    save_site(store, file.site, file.images)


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
