"""Making the survey that a site is started with its stored survey and its model."""

import hashlib

import typer

from radiofix.options import progress_bar
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.model.summary import describe
from radiofix_estimator.surveys.frames import from_frames, to_frames
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.frames import Kind
from radiofix_store import Store

_FROM_FILE = "up-"  # starts the id of each scan that came from the file


def adopt_survey(store: Store, survey: Scans, kind: Kind = "scan") -> None:
    """Store and fit a survey, unless it is the same as last time.

    A changed survey replaces the scans of the earlier one, and is fitted together with any that
    were surveyed since. An unchanged one changes nothing, whichever model is active by now.
    """
    setting, adopted = f"survey-file-{kind}", {"v": 1, "digest": _digest(survey)}
    if store.settings.get(setting) == adopted:
        typer.echo("The survey is unchanged since the last start, so it is not fitted.", err=True)
        return
    stored = store.surveys.scans(kind)
    earlier = [scan for scan in stored if scan.frame.id.startswith(_FROM_FILE)]
    others = [scan for scan in stored if not scan.frame.id.startswith(_FROM_FILE)]
    new = [
        (device, frame.model_copy(update={"id": _FROM_FILE + frame.id}))
        for device, frame in to_frames(survey, kind, others)
    ]
    if others:
        typer.echo(f"Fitting it with the {len(others):,} other scans in the store.", err=True)
        survey = from_frames([*new, *others])
    with progress_bar() as progress:
        model = fit(survey, kind=kind, progress=progress)
    for line in describe(model):
        typer.echo(line, err=True)
    store.surveys.discard(earlier)
    store.surveys.add(new)
    store.models.push(model)
    store.settings.put(setting, adopted)


def _digest(survey: Scans) -> str:
    """The same for the same scans, however the file was saved."""
    digest = hashlib.sha256()
    places = zip(survey.xy.tolist(), survey.floor, survey.room, strict=True)
    for row, place in enumerate(places):
        digest.update(repr((place, sorted(survey.readings(row).items()))).encode())
    return digest.hexdigest()
