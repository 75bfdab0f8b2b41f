"""Accuracy against the scans at a point, a method's setting, and the number of transmitters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from radiofix_estimator.core import Scans
from radiofix_estimator.evaluation.plan import SplitPlan
from radiofix_estimator.evaluation.scores import measure_of, summarise
from radiofix_estimator.evaluation.trial import Trial, refit_with_settings, score_model
from radiofix_estimator.methods.base import Settings
from radiofix_schemas.progress import Progress, no_progress

MAX_SCANS = 20  # at one point, as in Roos et al.
TRANSMITTER_FRACTIONS = (0.125, 0.25, 0.5, 0.75)
SUBSETS = 4  # of each size; each costs a fit
_FIGURES = ["mean", "p50", "p67", "p90"]


def by_scans(scored: pd.DataFrame) -> pd.DataFrame:
    """Error of the running mean after 1 to n scans at a test point; empty if none repeat.

    n is the most that half of the scans' points have. A point's scans are cut into runs of n,
    so that each figure comes from the same runs.
    """
    scored = scored[scored["error"].notna()]
    point = scored.groupby(["true_floor", "true_x", "true_y"], dropna=False).ngroup()
    sizes = point.groupby(point).transform("size")
    length = min(int(sizes.median()), MAX_SCANS) if len(scored) else 0
    if length < 2:
        return pd.DataFrame(columns=["scans", "runs", *_FIGURES])
    whole = point.groupby(point).cumcount() < sizes // length * length
    runs = scored.loc[point[whole].sort_values(kind="stable").index]
    offsets = runs[["x", "y"]].to_numpy() - runs[["true_x", "true_y"]].to_numpy()
    counts = np.arange(1, length + 1)
    errors = np.linalg.norm(offsets.reshape(-1, length, 2).cumsum(axis=1), axis=2) / counts
    figures = [errors.mean(axis=0), *np.percentile(errors, [50, 67, 90], axis=0)]
    return pd.DataFrame(
        {"scans": counts, "runs": len(errors), **dict(zip(_FIGURES, figures, strict=True))}
    )


def by_setting(
    plan: SplitPlan, trial: Trial, changes: Sequence[Settings], progress: Progress
) -> pd.DataFrame:
    """The figures for each change of settings. The others stay as each fold chose them."""
    parts: list[list[pd.DataFrame]] = [[] for _ in changes]
    for fold, (survey, rows) in enumerate(plan.splits()):
        progress("Varying a setting", fold / len(plan.folds))
        model = trial.models[fold]
        for change, part in zip(changes, parts, strict=True):
            given = {**model.summary["settings"], **change}
            settings = type(model.fitted).tune(survey, given, plan.seed, no_progress)
            changed = refit_with_settings(model, plan.layout, survey, plan.seed, settings)
            part.append(score_model(changed, plan.test.take(rows)))
    figures = pd.DataFrame([summarise(pd.concat(part)) for part in parts])
    return figures[[*_FIGURES, "floor_hit", "room_hit"]]


def by_transmitters(plan: SplitPlan, trial: Trial, progress: Progress) -> pd.DataFrame:
    """Mean error or room hit rate on the first fold, with random subsets of the transmitters.

    They are removed from both survey and test. Every method is given the same subsets.
    """
    layout = plan.layout
    if plan.protocol == "leave-one-out":  # one scan would be too small a fold
        plan = SplitPlan.cross_validation(plan.survey, None, plan.seed)
    survey, rows = next(plan.splits())
    test, model, measure = plan.test.take(rows), trial.models[0], measure_of(trial.scored)
    subsets = _subsets(survey, plan.seed)
    results = []
    for done, subset in enumerate(subsets):
        progress(f"Removing transmitters from {model.method}", done / len(subsets))
        if not set(subset) & set(model.transmitters):
            continue
        scored = score_model(
            refit_with_settings(model, layout, survey.among(subset), plan.seed),
            test.among(subset),
        )
        # A scan with no fix must count against the subset: it is put mid-survey, and in no room.
        if measure == "error":
            lost = np.linalg.norm(test.xy - np.nanmean(survey.xy, axis=0), axis=1)
        else:
            lost = np.where(test.room == "", np.nan, 0.0)
        results.append((len(subset), scored[measure].fillna(pd.Series(lost)).mean()))
    means = pd.DataFrame(results, columns=["transmitters", "value"]).groupby("transmitters")
    return means["value"].agg(subsets="size", mean="mean", least="min", most="max").reset_index()


def _subsets(survey: Scans, seed: int) -> list[list[str]]:
    names = sorted({*survey.heard, *(survey.ranges.heard if survey.ranges else ())})
    sizes = {max(1, round(fraction * len(names))) for fraction in TRANSMITTER_FRACTIONS} - {
        len(names)
    }
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(names).tolist() for _ in range(SUBSETS)]
    return [order[:size] for size in sorted(sizes) for order in orders] + [names]
