"""Fitting and evaluating, as the commands do them."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import cast, get_args

import pandas as pd

from radiofix_estimator import evaluation
from radiofix_estimator.api.columns import Examples, label_examples, place_columns
from radiofix_estimator.api.model import Model
from radiofix_estimator.api.reading import (
    Rows,
    Survey,
    Targets,
    Unplaced,
    as_scans,
    as_survey,
    log,
    positions_file,
    shared_hints,
)
from radiofix_estimator.evaluation import DEFAULT_METHODS, Evaluation
from radiofix_estimator.evaluation.given_folds import Folds, PerScan
from radiofix_estimator.evaluation.running import Methods
from radiofix_estimator.methods.base import Method
from radiofix_estimator.methods.choice import MethodLike, choose
from radiofix_estimator.methods.scikit_learn import Estimator
from radiofix_estimator.relearning.prediction import NoMapError
from radiofix_estimator.relearning.relearn import relearn
from radiofix_estimator.relearning.wording import describe
from radiofix_estimator.surveys import Source
from radiofix_estimator.training.layouts import read_layout
from radiofix_estimator.training.sources import fit_source
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_schemas.limits import MAX_POSITIONS

_POSITION_COLUMNS = 20  # a wider DataFrame is a survey


def fit(
    survey: "Survey | Rows",
    y: "Rows | MethodLike | None" = None,
    method: MethodLike | None = None,
    *,
    kind: Kind = "scan",
    seed: int = 0,
    site_file: str | PathLike[str] | None = None,
    positions: Source | None = None,
    recent: "Unplaced | None" = None,
) -> Model:
    """Fit a model, as `fit(survey, method)` or `fit(X, y, method)`. The default method is auto.

    A table of transmitters' positions will do for a survey. `recent` scans need no places, and
    repair a survey's model or calibrate that of positions.
    """
    if kind not in get_args(Kind):
        raise RadiofixError(f"kind is one of {', '.join(get_args(Kind))}, not {kind!r}")
    if method is None and _is_method(y):
        y, method = None, cast("MethodLike", y)
    method = _unwrapped("auto" if method is None else method)
    name, method_type, _ = choose(method)
    if recent is not None and method_type.predict_rssi is Method.predict_rssi:
        raise NoMapError(
            f"{name} keeps no radio map to compare scans with. Fit with the method auto"
        )
    source = cast("Survey", survey if y is None else (survey, y))
    scans = None if recent is None else as_scans(recent)
    hints = shared_hints(site_file)
    with ExitStack() as files:
        if isinstance(source, pd.DataFrame) and _may_be_positions(source):
            listed = files.enter_context(positions_file(source))
        else:
            listed = source if isinstance(source, str | PathLike) else None
        model, surveyed, layout = fit_source(
            listed or as_survey(source, hints),
            method,
            hints,
            log.info,
            site_file=site_file,
            positions=files.enter_context(positions_file(positions)),
            kind=kind,
            seed=seed,
        )
    if hints.projection.used and hints.projection.earth:
        model = model.placed_at(hints.projection.earth)
    if scans is not None:
        outcome = relearn(model, scans, surveyed, layout=layout, seed=seed)
        log.info("%s", "\n".join(describe(outcome)))
        model = outcome.update or model
    return Model.of(model, _examples(source))


def evaluate(
    survey: Survey,
    methods: MethodLike | Methods = DEFAULT_METHODS,
    *,
    test: "Survey | None" = None,
    folds: int | Folds | None = None,
    groups: PerScan | None = None,
    leave_one_out: bool = False,
    track: bool = False,
    seed: int = 0,
    site_file: str | PathLike[str] | None = None,
    positions: Source | None = None,
) -> Evaluation:
    """Compare methods on `test`, on `folds`, or else on whole places or walks of the survey."""
    if isinstance(methods, pd.DataFrame):
        raise RadiofixError("give X and y as one pair, as in evaluate((X, y), methods)")
    hints = shared_hints(site_file)
    scans = as_survey(survey, hints)
    by_row = any(isinstance(one, Iterable) and not isinstance(one, str) for one in (folds, groups))
    if by_row and isinstance(survey, pd.DataFrame) and len(survey) != len(scans):
        raise RadiofixError(
            f"folds and groups count scans, and the {len(survey):,} rows of this DataFrame hold"
            f" {len(scans):,}. Make them for to_dataframe(read_survey(...)), and pass that"
        )
    if isinstance(methods, Mapping):
        methods = {name: _unwrapped(method) for name, method in methods.items()}
    else:
        several = isinstance(methods, Iterable) and not _is_method(methods)
        methods = [*map(_unwrapped, cast("list[MethodLike]", methods if several else [methods]))]
    with positions_file(positions) as path:
        layout = read_layout(scans, site_file, path, hints, log.info)
    return evaluation.evaluate(
        scans,
        methods,
        test=None if test is None else as_survey(test, hints, "the test"),
        folds=folds,
        groups=groups,
        leave_one_out=leave_one_out,
        track=track,
        seed=seed,
        layout=layout,
    )


def write_report(
    result: Evaluation, path: str | PathLike[str], *, transmitter: str | None = None
) -> None:
    """Write an evaluation as one HTML file, with the signal maps of `transmitter`."""
    from radiofix_estimator.report import render

    Path(path).write_text(render(result, "Evaluation", (), transmitter), encoding="utf-8")


def _is_method(given: object) -> bool:
    return isinstance(given, str | type) or callable(getattr(given, "fit", None))


def _unwrapped(method: MethodLike) -> MethodLike:
    """A Localizer stands for its method. As a regressor, it would take floors for x and y."""
    if isinstance(method, type) or not isinstance(method, Estimator):
        return method
    from radiofix_estimator.api.localizer import Localizer

    parts = method.get_params()
    found = [part for part in (method, *parts.values()) if isinstance(part, Localizer)]
    if found == [method] and parts["positions"] is None and parts["site_file"] is None:
        return _unwrapped(parts["method"])
    if found:
        raise RadiofixError(
            "give the Localizer's method here, with any positions and site_file as keywords, or"
            " test it with scikit-learn's cross_val_score"
        )
    return method


def _may_be_positions(table: pd.DataFrame) -> bool:
    """Whether it is small, and has no column that is mostly RSSI. The reader decides the rest."""
    if len(table) > MAX_POSITIONS or table.shape[1] > _POSITION_COLUMNS:
        return False
    places = [*place_columns(table).values()]
    numbers = table.drop(columns=places).select_dtypes("number")
    others = numbers.loc[:, ~numbers.columns.astype(str).str.contains("(?i)power|1m")]
    return bool(places) and not (others < 0).any(axis=None)


def _examples(source: Survey) -> Examples:
    if isinstance(source, pd.DataFrame):
        return label_examples(source, place_columns(source))
    return Targets.of(source[1]).examples if isinstance(source, tuple) else {}
