"""Run an evaluation."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count
from numbers import Integral

import pandas as pd

from radiofix_estimator.core import Scans
from radiofix_estimator.core.folds import folds as hold_out
from radiofix_estimator.core.layout import NO_LAYOUT, Layout
from radiofix_estimator.evaluation.coverage import AreaStats, areas
from radiofix_estimator.evaluation.given_folds import Folds, PerScan, given_folds, is_splitter
from radiofix_estimator.evaluation.plan import SplitPlan
from radiofix_estimator.evaluation.result import Evaluation
from radiofix_estimator.evaluation.scores import measure_of
from radiofix_estimator.evaluation.trial import refit_with_settings, run_trial, score_model
from radiofix_estimator.methods import METHODS, method_class
from radiofix_estimator.methods.choice import MethodLike, choose
from radiofix_estimator.model import Model
from radiofix_estimator.tracking.locator import Mode
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.progress import Progress, no_progress

DEFAULT_METHODS = ("auto", "knn")  # the default, and the baseline that most papers use

Methods = Iterable[MethodLike] | Mapping[str, MethodLike]
"""A mapping gives each its name in the results."""


def evaluate(
    survey: Scans,
    methods: Methods = DEFAULT_METHODS,
    *,
    test: Scans | None = None,
    folds: int | Folds | None = None,
    groups: PerScan | None = None,
    leave_one_out: bool = False,
    track: bool = False,
    seed: int = 0,
    layout: Layout = NO_LAYOUT,
    progress: Progress = no_progress,
) -> Evaluation:
    """Try methods on test scans, or else on scans held out of the survey. `all` is every method."""
    if leave_one_out and (test is not None or track):
        raise RadiofixError("leave-one-out takes neither a test file nor tracking")
    if folds is not None and (leave_one_out or test is not None):
        raise RadiofixError("folds are for cross-validation, not for a test file or leave-one-out")
    if groups is not None and not is_splitter(folds):
        raise RadiofixError(
            "groups are for a splitter, such as folds=GroupKFold(5). To hold out each group in"
            " turn, give them as folds"
        )
    if test is not None:
        plan = SplitPlan.on_test(survey, test, seed)
    elif leave_one_out:
        plan = SplitPlan.leave_one_out(survey, seed)
    elif folds is None or isinstance(folds, int | Integral):
        plan = SplitPlan.cross_validation(survey, int(folds) if folds else None, seed)
    else:
        plan = SplitPlan.given(survey, given_folds(survey, folds, groups), seed)
    plan = replace(plan, layout=layout)
    mode: Mode = "track" if track else "single"
    trials = {}
    for name, method in _named(methods, survey).items():
        trials[name] = trial = run_trial(plan, method, mode, progress)
        if trial.scored[measure_of(trial.scored)].isna().all():
            raise RadiofixError(f"{name} could locate none of the scans that it was tested on")
    return Evaluation(plan, mode, trials, progress)


def weak_spots(
    survey: Scans, model: Model, layout: Layout = NO_LAYOUT, progress: Progress = no_progress
) -> list[AreaStats]:
    """A survey's areas, the neediest first. It is quick, as the model's settings are not tuned."""
    splits, scored = list(hold_out(survey)), []
    for done, (learn, test) in enumerate(splits):
        progress("Testing on held-out scans", done / len(splits))
        refitted = refit_with_settings(model, layout, survey.take(learn), 0)
        scored.append(score_model(refitted, survey.take(test)))
    return areas(survey, pd.concat(scored, ignore_index=True) if scored else None)


def _named(methods: Methods, survey: Scans) -> dict[str, MethodLike]:
    """The methods to run, by name. A wrong one is refused before any long work."""
    named: dict[str, MethodLike] = {}
    if isinstance(methods, Mapping):
        named = {str(name): method for name, method in methods.items()}
    else:
        for method in _listed(list(methods), survey):
            name = method if isinstance(method, str) else choose(method).name
            if not isinstance(method, str):
                name = name.replace(":", ".").rpartition(".")[2]
            numbered = (f"{name} ({n})" if n > 1 else name for n in count(1))
            named[next(free for free in numbered if named.get(free, method) == method)] = method
    if not named:
        raise RadiofixError("give at least one method to evaluate")
    for method in named.values():
        choose(method)
    return named


def _listed(methods: list[MethodLike], survey: Scans) -> list[MethodLike]:
    """With `all` as each method that suits the survey."""
    needs_xy = {name: getattr(method_class(name), "needs_xy", False) for name in METHODS}
    suited = [name for name in METHODS if survey.has_xy.all() or not needs_xy[name]]
    if not len(survey.levels):  # of ranges alone, which the other methods ignore
        suited, methods = ["auto"], ["auto"] if tuple(methods) == DEFAULT_METHODS else methods
    return [each for method in methods for each in (suited if method == "all" else [method])]
