"""The library: read, fit, locate and evaluate, with paths or DataFrames in and DataFrames out."""

import logging
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TypedDict, Unpack, get_args

import pandas as pd

from radiofix_estimator import evaluation, surveys
from radiofix_estimator.core import Scans
from radiofix_estimator.evaluation import DEFAULT_METHODS, Evaluation
from radiofix_estimator.evaluation.scores import fix_table
from radiofix_estimator.methods import parse_method
from radiofix_estimator.model import Model
from radiofix_estimator.relearning.prediction import check_has_maps
from radiofix_estimator.relearning.relearn import relearn
from radiofix_estimator.relearning.wording import describe
from radiofix_estimator.surveys import Source
from radiofix_estimator.surveys.hints import DecimalMark, RssiUnit, TimeFormat
from radiofix_estimator.surveys.labels import label_table
from radiofix_estimator.surveys.ranges import PREFIX
from radiofix_estimator.tracking.locator import Locator, Mode
from radiofix_estimator.training.layouts import read_layout
from radiofix_estimator.training.sources import fit_source
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind

log = logging.getLogger(__name__)


class Reading(TypedDict, total=False):
    """How to read a file that cannot be understood unaided."""

    columns: Mapping[str, str]  # a column's name by its role, as in {"x": "East"}
    ignore: Collection[str]
    not_heard: float | Collection[float]
    sheet: str
    header: bool
    rssi: RssiUnit
    decimal: DecimalMark
    time_format: TimeFormat


def read_survey(source: Source, **reading: Unpack[Reading]) -> Scans:
    """Read scans that each have a place, from a file or a DataFrame."""
    return surveys.read_survey(source, surveys.Hints(**reading), log.info)


def read_scans(source: Source, **reading: Unpack[Reading]) -> Scans:
    """Read scans that need no place, from a file or a DataFrame."""
    return surveys.read_scans(source, surveys.Hints(**reading), log.info)


def to_dataframe(scans: Scans) -> pd.DataFrame:
    """A row for each scan: what is known of it, any move, then its RSSI and any ranges."""
    parts = [label_table(scans).dropna(axis=1, how="all")]
    if scans.moves is not None:
        parts.append(pd.DataFrame(scans.moves, columns=["dx", "dy"]))
    parts.append(pd.DataFrame(scans.dense(), columns=scans.transmitters))
    if ranges := scans.ranges:
        parts.append(pd.DataFrame(ranges.dense(), columns=ranges.transmitters).add_prefix(PREFIX))
    return pd.concat(parts, axis=1)


def fit(
    survey: Scans | Source,
    method: str = "auto",
    *,
    kind: Kind = "scan",
    seed: int = 0,
    site_file: str | PathLike[str] | None = None,
    positions: str | PathLike[str] | None = None,
    recent: Scans | Source | None = None,
) -> Model:
    """Fit a model to a survey, or to a file of transmitters' positions.

    `recent` scans need no places, and repair a survey's model or calibrate that of positions.
    """
    if kind not in get_args(Kind):
        raise RadiofixError(f"kind is one of {', '.join(get_args(Kind))}, not {kind!r}")
    if recent is not None:
        check_has_maps(parse_method(method)[0])
    scans = None if recent is None else _scans(recent)
    model, surveyed, layout = fit_source(
        survey,
        method,
        surveys.Hints(),
        log.info,
        site_file=site_file,
        positions=positions,
        kind=kind,
        seed=seed,
    )
    if scans is None:
        return model
    outcome = relearn(model, scans, surveyed, layout=layout, seed=seed)
    log.info("%s", "\n".join(describe(outcome)))
    return outcome.update or model


def locate(
    model: Model | str | PathLike[str],
    scans: Scans | Source | Mapping[str, float],
    mode: Mode = "single",
    *,
    tracker: str = "bayes",
    site_file: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """A row for each scan. `mode` is single, track or smooth; a dict of RSSI is one scan."""
    if mode not in get_args(Mode):
        raise RadiofixError(f"mode is one of {', '.join(get_args(Mode))}, not {mode!r}")
    model = model if isinstance(model, Model) else Model.load(Path(model))
    locator = Locator.with_site_file(model, Path(site_file) if site_file else None, tracker)
    fixes = fix_table(locator.locate(_scans(scans), mode))
    if isinstance(scans, pd.DataFrame) and len(scans) == len(fixes):
        return fixes.set_axis(scans.index)
    return fixes


def evaluate(
    survey: Scans | Source,
    methods: str | Sequence[str] = DEFAULT_METHODS,
    *,
    test: Scans | Source | None = None,
    folds: int | None = None,
    leave_one_out: bool = False,
    track: bool = False,
    seed: int = 0,
    site_file: str | PathLike[str] | None = None,
    positions: str | PathLike[str] | None = None,
) -> Evaluation:
    """Compare methods on `test`, or else on whole places or walks held out of the survey."""
    scans = _survey(survey)
    return evaluation.evaluate(
        scans,
        [methods] if isinstance(methods, str) else methods,
        test=None if test is None else _survey(test),
        folds=folds,
        leave_one_out=leave_one_out,
        track=track,
        seed=seed,
        layout=read_layout(scans, site_file, positions, surveys.Hints(), log.info),
    )


def write_report(
    result: Evaluation, path: str | PathLike[str], *, transmitter: str | None = None
) -> None:
    """Write an evaluation as one HTML file, with the signal maps of `transmitter`."""
    from radiofix_estimator.report import render

    Path(path).write_text(render(result, "Evaluation", (), transmitter), encoding="utf-8")


def _scans(source: Scans | Source | Mapping[str, float]) -> Scans:
    if isinstance(source, Mapping):
        readings = [*source.items()] or [("", float("nan"))]
        table = pd.DataFrame(readings, columns=["transmitter", "rssi"]).assign(scan=1)
        return read_scans(table, not_heard=0)  # as from a device, where a weak level is no fill
    return source if isinstance(source, Scans) else read_scans(source)


def _survey(source: Scans | Source) -> Scans:
    return source if isinstance(source, Scans) else read_survey(source)
