"""Checks on the store, and on whether the things in it fit each other."""

from collections.abc import Iterator

from radiofix.doctor.finding import Finding, fault, note, ok
from radiofix_estimator.core.text import list_names
from radiofix_estimator.model import Model
from radiofix_schemas.changes import tally
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import Site
from radiofix_site.concerns import concerns
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.modelling.transmitters import TransmitterReport, transmitter_report


def check_store(active: ActiveModels) -> Iterator[Finding]:
    """Its durability, its history, its models, the site's description and the enrolled tags."""
    store = active.store
    yield ok(f"the store at {store.database.name} answers")
    yield from map(fault, store.database.risks())
    yield from map(note, store.database.unchecked())
    found = [(fault if one.fault else note)(one.text) for one in concerns(store)]
    yield from found
    if not found:
        days = store.site_settings.get().history_days
        yield ok(f"history is kept for {days:g} days in {store.history.archive().name}")
    models, tags = active.all(), store.enrolment.names()
    if not models and not active.unusable:
        yield fault(
            f"site {store.site_name} has no model: `radiofix fit` a survey and"
            " `radiofix model push` it, or check --site and --store"
        )
    for model_id, cause in active.unusable.items():
        yield fault(f"model {model_id} cannot be used ({cause}): `radiofix model rollback`")
    for kind, model in models.items():
        yield ok(f"model {model.id} ({kind}) knows {len(model.transmitters):,} transmitters")
        yield from _check_transmitters(transmitter_report(store, store.models.find(model.id)))
        yield from _check_site(store.site.get(), model)
    if "heard" in models and not tags:
        yield note("no tag is enrolled, so receivers locate nothing: `radiofix device discover`")
    if tags and "heard" not in models:
        yield fault("tags are enrolled, but no model locates them: `radiofix survey --tag NAME`")


def _check_transmitters(report: TransmitterReport) -> Iterator[Finding]:
    repaired, found = report
    if repaired:
        yield ok(
            f"repaired since its survey: {tally(repaired)}: `radiofix model show {found.model}`"
        )
    if found.unrepaired:
        names = list_names(sorted(change.transmitter for change in found.unrepaired), 5)
        yield note(f"changed and not repaired: {tally(found.unrepaired)} ({names})")
    if found.caveat and found.sampled:
        yield note(found.caveat)
    elif found.sampled and not (found.unrepaired or found.needs_survey):
        yield ok(f"it fits {found.sampled:,} recent scans")
    if found.needs_survey:
        yield note(f"a survey is needed in {list_names(found.needs_survey, 5, '; ')}")


def _check_site(site: Site, model: Model) -> Iterator[Finding]:
    try:
        site.check_floors(model.floors)
    except RadiofixError as error:
        yield fault(str(error))
    if not model.rooms and not any(floor.rooms for floor in site.floors):
        yield note("locations will have no room: draw rooms in the dashboard, or survey by room")
