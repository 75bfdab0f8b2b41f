"""Fitting a site's survey, and the policy for when the model goes live."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from radiofix_estimator.core.scans import Scans
from radiofix_estimator.core.text import list_names
from radiofix_estimator.evaluation.comparison import Comparison, compare
from radiofix_estimator.model import Model
from radiofix_estimator.model.summary import given_method
from radiofix_estimator.relearning.refitting import Refit
from radiofix_estimator.relearning.undoing import overruled
from radiofix_estimator.surveys.frames import StoredScan, are_among, from_frames, to_frames
from radiofix_estimator.training.fitting import fit
from radiofix_estimator.training.placed import is_placed
from radiofix_estimator.training.receiver_rooms import is_of_rooms, without_receiver_rooms
from radiofix_schemas.frames import Kind
from radiofix_schemas.progress import SAVING, Progress, no_progress
from radiofix_site.modelling.forgotten import forgotten_devices, without_names
from radiofix_site.modelling.layout import stored_layout
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.modelling.positions import follows_site, placed_layout, site_model
from radiofix_site.modelling.receiver_rooms import with_site_rooms
from radiofix_site.modelling.relearning import calibrated
from radiofix_site.modelling.surveys import stored_scans, with_names_of_now
from radiofix_store import Store
from radiofix_store.tables.surveys import FORGOTTEN, FROM_FILE

_STOPS_JOIN = "The survey is too thin to measure accuracy by. It helps the radios' positions."
_UNLEARNT = (
    "it lacks what the active model has learnt from use, so fit again once devices have moved about"
    " for a few minutes"
)


class Fitted(NamedTuple):
    """A model that has been stored."""

    model: Model
    comparison: Comparison  # with the model that was active
    active: bool
    notes: list[str]  # on positions that could not be used, and repairs that were dropped


def refit(
    store: Store,
    kind: Kind | None = None,
    *,
    method: str | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> Fitted:
    """Fit the stored survey. `force` activates the model even if it may be worse."""
    scans = stored_scans(store, kind)
    return _fit(store, from_frames(scans), scans, progress, method, force=force)


def adopt_survey(
    store: Store, survey: Scans, kind: Kind = "scan", progress: Progress = no_progress
) -> Fitted | None:
    """Make this the site's survey file, and fit it. None if it has the same scans as last time.

    Its scans replace those of the earlier file, and are fitted with any that were surveyed since.
    """
    setting, adopted = f"survey-file-{kind}", {"v": 2, "digest": _digest(survey)}
    before = store.settings.get(setting)
    if before == adopted:
        return None
    stored, as_filed, survey = store.surveys.scans(kind), survey, with_names_of_now(store, survey)
    earlier = [scan for scan in stored if scan.frame.id.startswith(FROM_FILE)]
    others = [scan for scan in stored if not scan.frame.id.startswith(FROM_FILE)]
    frames = to_frames(survey, kind)
    # Version 1 of the digest left out times and devices, so those are checked in the store.
    named = (scan for scan in earlier if not scan.device.startswith(FORGOTTEN))
    if before == {"v": 1, "digest": _digest(as_filed, version=1)} and are_among(named, frames):
        store.settings.put(setting, adopted)
        return None
    new: list[StoredScan] = [
        (device, frame.model_copy(update={"id": FROM_FILE + frame.id}))
        for device, frame in (to_frames(survey, kind, others) if others else frames)
    ]
    new = without_names(new, forgotten_devices(frames, stored, replacing=True), others)
    store.surveys.check_room(len(new) - len(earlier))
    scans = [*new, *others]
    fitted = _fit(store, from_frames(scans) if others else survey, scans, progress)
    store.surveys.add(new, replacing=earlier)
    store.settings.put(setting, adopted)
    return fitted


def _fit(
    store: Store,
    survey: Scans,
    scans: Sequence[StoredScan],
    progress: Progress,
    method: str | None = None,
    *,
    force: bool = False,
) -> Fitted:
    """Fit by the active model's method and given settings. Go live unless it may be worse."""
    kind = scans[0][1].kind
    serving = ActiveModels(store).get(kind)
    active = serving and without_receiver_rooms(serving)
    if not method and (not active or follows_site(active)):
        placed = placed_layout(store, kind, serving)
        if placed and (model := site_model(store, kind, placed, survey, active)):
            return _join_stops(store, model, active, survey, progress, force=force)
    surveyed = active and len(active.provenance.digests)  # else it was made from positions alone
    inherited = given_method(active) if active and surveyed else "auto"
    notes: list[str] = []
    layout = stored_layout(store, survey, active, notes.append)
    if active and active.repairs.surveyed and (fewer_repairs := overruled(active, survey)):
        notes.append(f"Later survey scans overrule the repair of {_undone(fewer_repairs)}.")
        active = fewer_repairs
    repaired = Refit(active, survey) if active and active.repairs.surveyed else None
    if active and repaired and active.provenance.fraction_among(repaired.survey):
        survey, layout = repaired.survey, repaired.layout(layout)
    else:  # a wholly new survey needs no repairs
        repaired = None
    model = fit(survey, method or inherited, kind=kind, progress=progress, layout=layout)
    visits = [f"{device}/{frame.visit or ''}" for device, frame in scans]
    comparison = compare(
        model,
        repaired.as_surveyed() if repaired else active,
        survey,
        visits,
        layout=layout,
        strict=bool(method),
        progress=progress,
    )
    model = repaired.repaired(model) if repaired else model
    if active and is_placed(active) and is_of_rooms(model):
        lost = "it gives no coordinates, as the active model does"
        comparison = replace(comparison, objections=(*comparison.objections, lost))
    if kind == "heard" and serving:
        if not is_of_rooms(model) and model.summary["survey"]["places"] < len(
            serving.unsurveyed_rooms
        ):
            fewer = "it has fewer places than the active model has rooms by their receivers"
            comparison = replace(comparison, objections=(*comparison.objections, fewer))
        model = with_site_rooms(store, model, serving) or model
    progress(SAVING, 1.0)
    live = force or not comparison.objections
    store.models.push(model, activate=live)
    return Fitted(model, comparison, live, notes)


def _join_stops(
    store: Store,
    model: Model,
    active: Model | None,
    survey: Scans,
    progress: Progress,
    *,
    force: bool,
) -> Fitted:
    """A few stops help the site's positions, and are too few to hold any out."""
    progress("Calibrating", 0.0)
    model = calibrated(store, model, survey)
    unlearnt = active and active.summary["calibration"]["scans"]
    unlearnt = unlearnt and not model.summary["calibration"]["scans"]
    comparison = Comparison(None, None, _STOPS_JOIN, (_UNLEARNT,) if unlearnt else ())
    progress(SAVING, 1.0)
    live = force or not comparison.objections
    store.models.push(model, activate=live)
    return Fitted(model, comparison, live, [])


def _undone(model: Model) -> str:
    return list_names([one["transmitter"] for one in model.summary["update"]["changes"]], 5)


def _digest(survey: Scans, version: int = 2) -> str:
    """The same for the same scans, however the file was saved."""
    digest = hashlib.sha256()
    places = zip(survey.xy.tolist(), survey.floor, survey.room, strict=True)
    for row, place in enumerate(places):
        digest.update(repr((place, sorted(survey.readings(row).items()))).encode())
    if version > 1:
        digest.update(repr((survey.time.round(3).tolist(), survey.device.tolist())).encode())
    if version > 1 and survey.moves is not None:
        digest.update(repr(survey.moves.tolist()).encode())
    if version > 1 and survey.ranges is not None:
        digest.update(_digest(survey.ranges).encode())
    return digest.hexdigest()
