"""Fitting a site's survey, and the policy for when the model goes live."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from radiofix_estimator.core.scans import Scans
from radiofix_estimator.evaluation.comparison import Comparison, compare
from radiofix_estimator.model import Model
from radiofix_estimator.surveys.frames import StoredScan, from_frames, to_frames
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.frames import Kind
from radiofix_schemas.progress import Progress, no_progress
from radiofix_site.models import ActiveModels
from radiofix_site.surveys import stored_scans
from radiofix_store import Store

_FROM_FILE = "up-"  # starts the id of each scan that came from the site's survey file


class Fitted(NamedTuple):
    """A model that has been stored."""

    model: Model
    comparison: Comparison  # with the model that was active
    active: bool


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
    setting, adopted = f"survey-file-{kind}", {"v": 1, "digest": _digest(survey)}
    if store.settings.get(setting) == adopted:
        return None
    stored = store.surveys.scans(kind)
    earlier = [scan for scan in stored if scan.frame.id.startswith(_FROM_FILE)]
    others = [scan for scan in stored if not scan.frame.id.startswith(_FROM_FILE)]
    new = [
        (device, frame.model_copy(update={"id": _FROM_FILE + frame.id}))
        for device, frame in to_frames(survey, kind, others)
    ]
    scans = [*new, *others]
    fitted = _fit(store, from_frames(scans) if others else survey, scans, progress)
    store.surveys.discard(earlier)
    store.surveys.add(new)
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
    """Fit with the active model's method. The new model goes live unless it may be worse."""
    kind = scans[0][1].kind
    active = ActiveModels(store).get(kind)
    surveyed = active and len(active.provenance.digests)  # else it was made from positions alone
    inherited = active.method if active and surveyed else "auto"
    model = fit(survey, method or inherited, kind=kind, progress=progress)
    visits = [f"{device}/{frame.visit or ''}" for device, frame in scans]
    comparison = compare(model, active, survey, visits, strict=bool(method), progress=progress)
    progress("Saving", 1.0)
    live = force or not comparison.objections
    store.models.push(model, activate=live)
    return Fitted(model, comparison, live)


def _digest(survey: Scans) -> str:
    """The same for the same scans, however the file was saved."""
    digest = hashlib.sha256()
    places = zip(survey.xy.tolist(), survey.floor, survey.room, strict=True)
    for row, place in enumerate(places):
        digest.update(repr((place, sorted(survey.readings(row).items()))).encode())
    return digest.hexdigest()
