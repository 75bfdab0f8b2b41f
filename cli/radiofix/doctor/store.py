"""Checks on the store, and on whether the things in it fit each other."""

from collections.abc import Iterator

from radiofix.doctor.finding import Finding, fault, note, ok, some
from radiofix_estimator.model import Model
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import Site
from radiofix_store import Store
from radiofix_store.models import KINDS


def active_models(store: Store) -> dict[str, str]:
    """The id of each active model, by kind."""
    return {kind: model_id for kind in KINDS if (model_id := store.models.active(kind))}


def check_store(store: Store) -> Iterator[Finding]:
    """Its durability, its models, the site's description and the enrolled tags."""
    yield ok(f"the store at {store.database.name} answers")
    yield from map(fault, store.database.risks())
    models, tags = active_models(store), store.enrolment.names()
    if not models:
        yield fault(
            f"site {store.site_name} has no model: `radiofix fit` a survey and"
            " `radiofix model push` it, or check --site and --store"
        )
    for kind, model_id in models.items():
        try:
            model = Model.from_bytes(store.models.file(model_id))
        except RadiofixError as error:
            yield fault(f"model {model_id} cannot be used ({error}): `radiofix model rollback`")
        else:
            yield ok(f"model {model_id} ({kind}) knows {len(model.transmitters):,} transmitters")
            yield from _check_site(store.site.get(), model)
    if "heard" in models and not tags:
        yield note("no tag is enrolled, so receivers locate nothing: `radiofix device discover`")
    if tags and "heard" not in models:
        yield fault("tags are enrolled, but no model locates them: `radiofix survey --tag NAME`")


def _check_site(site: Site, model: Model) -> Iterator[Finding]:
    drawn = [floor.name for floor in site.floors]
    if drawn and model.floors and not set(drawn) & set(model.floors):
        yield fault(
            f"the site's floors ({some(drawn)}) are not the survey's ({some(list(model.floors))}),"
            " so its rooms and plans never apply: give them the survey's names"
        )
    elif not model.rooms and not any(floor.rooms for floor in site.floors):
        yield note("locations will have no room: draw rooms in the dashboard, or survey by room")
