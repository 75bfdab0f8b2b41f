"""Checks on whether the models, the receivers and the enrolled tags add up to locations."""

from collections.abc import Collection, Iterator, Mapping

from radiofix_estimator.model import Model
from radiofix_estimator.training.placed import is_placed
from radiofix_schemas.changes import tally
from radiofix_schemas.frames import Kind
from radiofix_site.health.census import Census, Miss, OfKind
from radiofix_site.health.findings import Finding, listed, named
from radiofix_site.health.parts import Part, Parts
from radiofix_site.modelling.transmitters import transmitter_report
from radiofix_store import ModelFacts, Store
from radiofix_store.tables.models import KINDS

USUAL_CHURN = 0.02  # of the transmitters; in a mall, some neighbours' always come and go
LONG_UNHEARD_DAYS = 3  # longer than a weekend
_SWITCH_SECONDS = 120.0  # a device that was last placed this soon before a new model was lost to it
_CROWD = 3  # devices; so many seldom wait just outside together
_MODELS = {"scan": "the model for devices that scan", "heard": "the model for tags"}
_MISSES: dict[tuple[Kind, Miss], tuple[str, str]] = {
    ("scan", "unknown"): ("hears", "hear"),
    ("heard", "unknown"): ("is heard by", "are heard by"),
    ("scan", "outside"): ("sends", "send"),
    ("heard", "outside"): ("gives", "give"),
}
_PLACE_RECEIVERS = (
    "give each receiver its room or position in Set up, Radios, or with `radiofix receiver set NAME"
    " --room ROOM`; or survey with a tag"
)


def check_models(store: Store, models: Mapping[Kind, Model]) -> Iterator[Finding]:
    """That the `models` which serve are the active ones."""
    for kind in KINDS:
        wanted = store.models.active(kind)
        if wanted and (kind not in models or models[kind].id != wanted):
            serving = "an earlier one serves" if kind in models else "none serves"
            yield Finding(
                "model_unusable",
                f"model {wanted} cannot be used, as it is damaged or from a newer radiofix, so"
                f" {serving}",
                "`radiofix model rollback`, or fit the survey again",
            )


def check_sources(
    store: Store, models: Mapping[Kind, Model], parts: Parts, tags: Collection[str], now: float
) -> Iterator[Finding]:
    """That each kind of device that the site has also has a model, and its receivers."""
    receivers = parts["receiver"]
    if "scan" not in models and "no_model" in store.health.drops(now):
        yield Finding(
            "no_scan_model",
            "devices are sending scans, but there is no model for devices that scan",
            "in Set up, place three or more access points, or survey the site and fit a model; or"
            " `radiofix fit` a survey and `radiofix model push` it",
        )
    elif not (models or tags or receivers or store.tracks.table.count()):  # some locate themselves
        yield Finding(
            "not_set_up",
            f"the site {store.site_name} has no model and no devices yet",
            "follow the dashboard's Guide, or `radiofix fit` a survey and `radiofix model push` it",
        )
    if tags:
        yield from _of_receivers(store, models.get("heard"), receivers, tags)
    elif receivers or "heard" in models:
        yield Finding(
            "nothing_enrolled",
            "no tag is enrolled, so the receivers locate nothing",
            "hold a tag next to a receiver and add it in Set up, Devices, or find it with"
            " `radiofix device discover`",
        )


def _of_receivers(
    store: Store, model: Model | None, receivers: Mapping[str, Part], tags: Collection[str]
) -> Iterator[Finding]:
    if not model:
        yield Finding(
            "no_tag_model",
            f"{named('tag', tags, 'is', 'are')} enrolled, but no model locates tags, since nothing"
            " says where the receivers are",
            _PLACE_RECEIVERS,
        )
    if not receivers:
        yield Finding(
            "no_receivers",
            "tags are enrolled, but no receiver has reported",
            "start `radiofix agent --receiver`; for nodes and gateways, point them at this broker"
            " and run `radiofix bridge` or `radiofix up --bridge`",
        )
    if not (model and receivers):
        return
    known = {*model.transmitters, *model.surveyed}
    working = {key for key, one in receivers.items() if one.condition == "working"}
    if known.isdisjoint(receivers):
        yield Finding(
            "receivers_unknown",
            f"the model for tags knows none of the receivers that report ({listed(receivers)}),"
            f" but only {listed(model.transmitters)}",
            "if they were renamed, `radiofix transmitter replace OLD NEW`; else "
            + _PLACE_RECEIVERS,
        )
        return
    rooms = store.receiver_rooms.all()
    spared = {key for key, one in rooms.items() if one.origin == "set" and not one.room}
    if unused := working - known - spared:
        who = named("receiver", unused, "is", "are")
        cause = f"{who} not in the model for tags, so a tag that is heard only there is not located"
        surveyed = model.summary["survey"]["scans"] and not is_placed(model)
        fix = "survey with a tag near each, and fit the model again"
        yield Finding("receivers_unused", cause, fix if surveyed else _PLACE_RECEIVERS)
    if missing := {*model.transmitters} - model.absent - receivers.keys():
        yield Finding(
            "receivers_missing",
            f"{named('receiver', missing, 'is', 'are')} in the model for tags, but not reporting",
            "check power and network; for one that was renamed, `radiofix transmitter replace OLD"
            " NEW`; for one that is gone, fit the model without it",
        )


def check_devices(
    store: Store, models: Mapping[Kind, Model], census: Census, tags: Collection[str], now: float
) -> Iterator[Finding]:
    """Why those devices are not located that are enrolled, or that send scans."""
    for kind, model in models.items():
        if facts := store.models.facts(model.id):  # else the store has been wiped
            yield from _of_missed(kind, census.kinds[kind], facts)
            yield from _of_transmitters(store, kind, model, facts)
    if never := [tag for tag in tags if tag not in census.heard]:
        yield Finding(
            "never_heard",
            f"{named('tag', never, 'is', 'are')} enrolled, but no receiver has heard the id",
            "for one that is in the site, check its battery, and compare its id with what"
            " `radiofix device discover` shows",
        )
    since = now - LONG_UNHEARD_DAYS * 86_400
    if lost := [tag for tag in tags if census.heard.get(tag, now) < since]:
        yield Finding(
            "long_unheard",
            f"{named('tag', lost, 'has', 'have')} not been heard for over {LONG_UNHEARD_DAYS} days",
            "for one that is in the site, check its battery, and whether `radiofix device discover`"
            " shows it under a new id",
        )
    if "scan" in models and not (tags or census.heard):
        fix = "start `radiofix agent` on one, or add a phone in Set up, Devices"
        yield Finding("no_devices", "no device has sent a scan lately", fix)


def _of_missed(kind: Kind, own: OfKind, facts: ModelFacts) -> Iterator[Finding]:
    """Phones go on scanning at home, so a miss is a fault only if the model has never worked."""
    noun = "device" if kind == "scan" else "tag"
    for miss in ("unknown", "outside"):
        if not (names := own.missed.get(miss)):
            continue
        what = f"no {'transmitter' if kind == 'scan' else 'receiver'} that {_MODELS[kind]} knows"
        what = what if miss == "unknown" else f"scans that fit nowhere in {_MODELS[kind]}"
        cause = f"{named(noun, names, *_MISSES[kind, miss])} {what}"
        times = (own.last_placed[name] for name in names)
        untried = any(not t or t > facts.pushed - _SWITCH_SECONDS for t in times)
        if untried and not (own.proven or own.present):
            yield Finding(
                "model_misfit",
                f"{cause}, and it has located no {noun} yet",
                "check that it is this site's model, made with the same radio; else"
                " `radiofix model rollback`, or survey again",
            )
        elif (kind, miss) == ("scan", "outside") and len(names) >= _CROWD and not own.present:
            fix = "survey where they are, or all of the site if its transmitters have changed"
            yield Finding("all_outside", f"{cause}, and none is located", fix)
        else:
            fix = "that is right for one that has left; if it is in the site, survey where it is"
            yield Finding("devices_elsewhere", cause, fix)
    if names := own.missed.get("empty"):
        cause = f"{named(noun, names, 'sends', 'send')} scans that hold no transmitter"
        fix = "check that the radio is on and may be used for location: try `radiofix scan` there"
        yield Finding("empty_scans", cause, fix)
    if names := own.missed.get("faint"):
        cause = f"{named(noun, names, 'is', 'are')} heard too faintly to count as in the site"
        fix = "for one that is, add a receiver near it, or lower the setting faint-dbm"
        yield Finding("tags_faint", cause, fix)


def _of_transmitters(
    store: Store, kind: Kind, model: Model, facts: ModelFacts
) -> Iterator[Finding]:
    found = transmitter_report(store, facts).found
    harmful = [change for change in found.unrepaired if change.what != "appeared"]
    if len(harmful) > USUAL_CHURN * len(model.transmitters):
        names = [change.transmitter for change in harmful]
        who = named("transmitter" if kind == "scan" else "receiver", names, "has", "have")
        yield Finding(
            "transmitters_changed",
            f"{who} changed since the survey ({tally(harmful)}), with no repair",
            "`radiofix transmitter replace OLD NEW` for one that was replaced, or survey again",
        )
    if found.misplaced:
        seen = [f"{name} (it sounds as if {near})" for name, near in found.misplaced.items()]
        yield Finding(
            "radio_misplaced",
            f"the readings of {listed(seen)} fit poorly where it was placed",
            "check its position in Set up, Radios; if that is right, check its neighbours', and"
            " that no two ids are swapped",
        )
    if found.needs_survey:
        cause = f"a survey is needed in {listed(found.needs_survey)}"
        yield Finding("survey_needed", cause, "survey there, and fit the model again")
    if found.caveat and found.sampled:
        cause = found.caveat[0].lower() + found.caveat[1:].rstrip(".")
        yield Finding("relearning_doubt", cause, "if locations are poor, survey again")
