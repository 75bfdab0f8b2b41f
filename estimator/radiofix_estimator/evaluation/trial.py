"""One method, fitted and tested on each fold of a plan."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from radiofix_estimator.core import Scans
from radiofix_estimator.core.fixes import Fix
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.evaluation.plan import SplitPlan, clusters
from radiofix_estimator.evaluation.scores import score_fixes
from radiofix_estimator.methods.base import Settings
from radiofix_estimator.methods.choice import MethodLike, choose
from radiofix_estimator.model import Model
from radiofix_estimator.model.repairs import Repairs
from radiofix_estimator.tracking.locator import Locator, Mode
from radiofix_estimator.training.fitting import fit
from radiofix_estimator.training.placed import fit_placed, is_placed, is_thin
from radiofix_estimator.training.ranges import fit_ranging, for_rssi
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.progress import Progress, no_progress


@dataclass(frozen=True, eq=False)
class Trial:
    """One method's models, and its scored fixes for the test scans."""

    models: list[Model]  # for each fold
    scored: pd.DataFrame  # see `score_fixes`; with `scan`, its row of the test, `fold`, `cluster`
    fit_seconds: float  # of processor time, for one model
    scan_seconds: float  # likewise, for locating one scan


def run_trial(plan: SplitPlan, method: MethodLike, mode: Mode, progress: Progress) -> Trial:
    """Fit and locate just as `radiofix fit` and `radiofix locate` do."""
    models: list[Model] = []
    fixes: list[Fix] = []
    fit_times, locate_time = [], 0.0
    name = method if isinstance(method, str) else choose(method).name
    tune_once = plan.protocol == "leave-one-out"
    # Cross-validation reports its progress by fold instead.
    within_fit = no_progress if plan.protocol == "cross-validation" else progress
    for fold, (survey, rows) in enumerate(plan.splits()):
        progress(f"Evaluating {name}", fold / len(plan.folds))
        if not (tune_once and models):
            start = time.process_time()
            learnt = plan.survey if tune_once else survey
            model = fit(learnt, method, progress=within_fit, seed=plan.seed, layout=plan.layout)
            fit_times.append(time.process_time() - start)
        fitted = refit_with_settings(model, plan.layout, survey, plan.seed) if tune_once else model
        locator = Locator(fitted)
        test = plan.test.take(rows)
        if not models:
            locator.locate(test.take(slice(2)), mode)  # loads compiled code, which is not timed
        start = time.process_time()
        fixes += locator.locate(test, mode)
        locate_time += time.process_time() - start
        models.append(model)
    tested = np.concatenate(plan.folds)  # a user's own folds may test a scan more than once
    scored = score_fixes(plan.test.take(tested), fixes)
    scored.insert(0, "scan", tested)
    scored["fold"] = np.repeat(np.arange(len(plan.folds)), [len(rows) for rows in plan.folds])
    scored["cluster"] = clusters(plan.test)[tested]
    scored = scored.sort_values("scan", kind="stable", ignore_index=True)
    return Trial(models, scored, sum(fit_times) / len(fit_times), locate_time / len(tested))


def refit_with_settings(
    model: Model, layout: Layout, survey: Scans, seed: int, settings: Settings | None = None
) -> Model:
    """Refit the model's method to other scans, keeping its settings and radius, so no tuning."""
    if is_placed(model) and is_thin(survey, layout):
        return fit_placed(survey, layout, model.summary["settings"], model.kind)
    survey = survey if model.ranging else replace(survey, ranges=None)
    survey = survey.among(sorted(survey.ids & set(model.transmitters)))
    if not survey.size:
        raise RadiofixError("too little was heard in the survey to hold any of it out")
    settings = settings or model.summary["settings"]
    fitted = type(model.fitted).fit_in(layout, for_rssi(survey), settings, seed)
    ranging = model.ranging and fit_ranging(fitted, survey, layout)
    if ranging and model.ranging:
        ranging = replace(ranging, slope=model.ranging.slope)
    return replace(
        model, fitted=fitted, transmitters=survey.transmitters, repairs=Repairs(), ranging=ranging
    )


def score_model(model: Model, scans: Scans) -> pd.DataFrame:
    """Locate each of these scans alone, and score the fixes."""
    return score_fixes(scans, Locator(model).locate(scans))
