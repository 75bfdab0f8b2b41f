"""Keeps a site's surveys and models in one frame. The first in degrees places it on Earth."""

from dataclasses import replace

from radiofix_estimator.core import Scans
from radiofix_estimator.core.projection import Projection
from radiofix_estimator.model import Model
from radiofix_schemas.earth import Earth
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import Site
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store

DIGITS = 3  # of the metres that are stored, so that a point read twice is the same point


def site_projection(store: Store, site: Site) -> Projection:
    """The site's frame, or else what it has in metres that keeps a file from choosing one."""
    return Projection(site.earth, "" if site.earth else _in_metres(store, site))


def in_site_frame(store: Store, survey: Scans, name: str) -> Scans:
    """A survey in the site's metres. One in degrees places a site that has none yet."""
    if not survey.earth:
        return survey
    site = store.site.get()
    survey = site_projection(store, site).place(survey, name)
    if not site.earth:
        _place(store, site, survey.earth)
    return replace(survey, xy=survey.xy.round(DIGITS) + 0.0)  # which turns -0.0 into 0.0


def push_model(store: Store, model: Model) -> None:
    """Store a model and make it active. One that knows its place on Earth must share the site's."""
    site = store.site.get()
    if model.earth and not store.models.facts(model.id):
        earth = site_projection(store, site).settle(model.earth, "the model's survey")
        if not earth.agrees_with(model.earth):
            raise RadiofixError(
                f"the model has {model.earth}, but the site has {earth}",
                hint="run `radiofix site export -o site.json`, and fit with --site-file site.json",
            )
        if not site.earth:
            _place(store, site, earth)
    store.models.push(model)


def unplace(store: Store, earth: Earth) -> None:
    """Take back a place on Earth, if the site still has it and nothing is left in its frame."""
    site = store.site.get()
    if site.earth == earth and not _in_metres(store, site):
        _place(store, site, None)


def _place(store: Store, site: Site, earth: Earth | None) -> None:
    store.site.put(Site(floors=site.floors, earth=earth), replacing=site)


def _in_metres(store: Store, site: Site) -> str:
    """What the site has that has coordinates; "" if nothing has."""
    if site.has_geometry:
        return "the site's drawing"
    if any(frame.x is not None for _, frame in store.surveys.scans()):
        return "the site's survey"
    models = ActiveModels(store).all().values()
    mapped = (len(model.provenance.xy) or "positions" in model.summary for model in models)
    return "the site's model" if any(mapped) else ""
