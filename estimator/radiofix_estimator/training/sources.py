"""Fits what a user names: a survey, or in its place a table of positions."""

from dataclasses import replace
from os import PathLike

from radiofix_estimator.core import Scans
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.methods.choice import MethodLike, choose
from radiofix_estimator.model import Model
from radiofix_estimator.surveys import Hints, Source, read_survey
from radiofix_estimator.surveys.description import Log
from radiofix_estimator.surveys.positions import read_known_positions, read_positions
from radiofix_estimator.training.fitting import fit
from radiofix_estimator.training.from_positions import fit_positions
from radiofix_estimator.training.layouts import File, layout_of, read_site
from radiofix_estimator.training.placed import is_thin
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_schemas.progress import Progress, no_progress


def fit_source(
    source: Scans | Source,
    method: MethodLike,
    hints: Hints,
    log: Log,
    *,
    site_file: File | None = None,
    positions: File | None = None,
    kind: Kind = "scan",
    progress: Progress = no_progress,
    seed: int = 0,
) -> tuple[Model, Scans, Layout]:
    """Read the source, and the files that give its layout. Return the model, and those two."""
    listed = read_positions(source, hints, log) if isinstance(source, str | PathLike) else None
    if listed and positions:
        raise RadiofixError(
            f"{source} lists positions itself. Give a survey, or leave out --positions"
        )
    if listed:
        survey = Scans.from_readings([])
    else:
        survey = source if isinstance(source, Scans) else read_survey(source, hints, log)
    known = read_known_positions(positions, hints, log) if positions else listed
    layout = layout_of(survey, read_site(site_file, survey), known, log)
    if listed and not choose(method).method.needs_no_survey:
        return fit_positions(listed, method, kind), survey, layout
    if known and is_thin(survey, layout):
        rooms = dict(zip(known.ids, known.places.room_names, strict=True))
        layout = replace(layout, transmitter_rooms=rooms)
    model = fit(survey, method, kind=kind, progress=progress, seed=seed, layout=layout)
    return model, survey, layout
