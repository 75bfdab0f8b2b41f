"""Run an evaluation."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from radiofix_estimator.core import Scans
from radiofix_estimator.core.folds import folds as hold_out
from radiofix_estimator.core.layout import NO_LAYOUT, Layout
from radiofix_estimator.evaluation.coverage import AreaStats, areas
from radiofix_estimator.evaluation.plan import SplitPlan
from radiofix_estimator.evaluation.result import Evaluation
from radiofix_estimator.evaluation.scores import measure_of
from radiofix_estimator.evaluation.trial import refit_with_settings, run_trial, score_model
from radiofix_estimator.methods import METHODS, method_class, parse_method
from radiofix_estimator.model import Model
from radiofix_estimator.tracking.locator import Mode
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.progress import Progress, no_progress

DEFAULT_METHODS = ("auto", "knn")  # the default, and the baseline that most papers use


def evaluate(
    survey: Scans,
    methods: Sequence[str] = DEFAULT_METHODS,
    *,
    test: Scans | None = None,
    folds: int | None = None,
    leave_one_out: bool = False,
    track: bool = False,
    seed: int = 0,
    layout: Layout = NO_LAYOUT,
    progress: Progress = no_progress,
) -> Evaluation:
    """Try methods on test scans, or else on scans held out of the survey. `all` is every method."""
    if leave_one_out and (test is not None or track):
        raise RadiofixError("leave-one-out takes neither a test file nor tracking")
    if folds and (leave_one_out or test is not None):
        raise RadiofixError("folds are for cross-validation, not for a test file or leave-one-out")
    if test is not None:
        plan = SplitPlan.on_test(survey, test, seed)
    elif leave_one_out:
        plan = SplitPlan.leave_one_out(survey, seed)
    else:
        plan = SplitPlan.cross_validation(survey, folds, seed)
    plan = replace(plan, layout=layout)
    mode: Mode = "track" if track else "single"
    trials = {}
    for method in _checked(methods, survey):
        trials[method] = trial = run_trial(plan, method, mode, progress)
        if trial.scored[measure_of(trial.scored)].isna().all():
            raise RadiofixError(f"{method} could locate none of the scans that it was tested on")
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


def _checked(methods: Sequence[str], survey: Scans) -> list[str]:
    """The methods to run, each once. A wrong name is refused before any long work."""
    needs_xy = {name: getattr(method_class(name), "needs_xy", False) for name in METHODS}
    suited = [name for name in METHODS if survey.has_xy.all() or not needs_xy[name]]
    if not len(survey.levels):  # of ranges alone, which the other methods ignore
        suited, methods = ["auto"], ["auto"] if tuple(methods) == DEFAULT_METHODS else methods
    names = [name for method in methods for name in (suited if method == "all" else [method])]
    for name in names:
        method_class(parse_method(name)[0])
    return list(dict.fromkeys(names))
