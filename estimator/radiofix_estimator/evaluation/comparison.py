"""Compares a newly fitted model with the active one, on the same held-out scans.

No model is tested on a scan that it learnt from. So if the active model learnt from this survey,
a stand-in is tested: its method and settings, fitted to its own scans less the held-out fold.
New rooms, floors and wings are left out of that contest, and judged in growth.py.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from radiofix_estimator.core.arrays import Bools, Ints
from radiofix_estimator.core.folds import folds
from radiofix_estimator.core.layout import NO_LAYOUT, Layout
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.evaluation.growth import COVER_METRES, added_scans, duplicates
from radiofix_estimator.evaluation.plan import FOLDS
from radiofix_estimator.evaluation.scores import measure_of, summarise
from radiofix_estimator.evaluation.trial import refit_with_settings, score_model
from radiofix_estimator.model import Model
from radiofix_estimator.model.summary import given_positions
from radiofix_estimator.training.layouts import with_positions
from radiofix_estimator.training.outliers import misplaced
from radiofix_schemas.progress import Progress, no_progress

STAND_IN_FRACTION = 0.5  # of the active model's scans that the survey must hold, for a stand-in
ERROR_MARGIN = 0.05  # a relative rise in mean error below this is noise
HIT_MARGIN = 0.02  # and so is a fall in a hit rate below this
LOST_FRACTION = 0.1  # of the earlier survey's positions; removing one mistaken visit loses fewer

_STAGE = "Comparing on held-out scans"

Figures = dict[str, float]


@dataclass(frozen=True)
class Comparison:
    """Accuracy before and after, as `summarise` gives it."""

    before: Figures | None  # None with no active model, or if nothing could be held out
    after: Figures | None
    basis: str  # how they were measured
    objections: tuple[str, ...] = ()  # why the new model should not go live unasked
    worse: bool = False  # one of them is a figure that has got worse

    @property
    def verdict(self) -> str:
        """The outcome in one sentence."""
        if self.objections:
            outcome = "may be worse" if self.worse else "needs your decision"
            return f"The new model {outcome}: {'; '.join(self.objections)}."
        return "The new model is no worse." if self.before else "There is nothing to compare with."


def compare(
    model: Model,
    active: Model | None,
    survey: Scans,
    visits: Sequence[str],
    *,
    layout: Layout = NO_LAYOUT,
    strict: bool = False,
    progress: Progress = no_progress,
) -> Comparison:
    """Judge a model of `survey`, whose scans belong to `visits`. `strict` allows no margin."""
    unmeasured = "No scan could be held out, so accuracy was not measured."
    if active is None:  # the fit's own cross-validation serves
        expected = model.summary["expected"]
        basis = _explain_after(expected["scans"], survey) if expected else unmeasured
        return Comparison(None, expected, basis)
    kept, sound = active.provenance.fraction_among(survey), ~misplaced(survey)
    survey = survey.take(sound)  # as in a fit: one mistyped point would swamp both mean errors
    known = active.provenance.includes(survey)
    stands_in = kept >= STAND_IN_FRACTION
    fold = _folds(survey, np.unique(visits, return_inverse=True)[1][sound], known)
    added = added_scans(active, survey)
    old_layout = with_positions(layout, survey, given_positions(active))
    # Settings that were chosen for the grown site are no more a loss than its new parts are.
    unchanged = stands_in and active.method == model.method and not strict
    settings = (active if unchanged else model).summary["settings"]
    befores, afters, rivals = [], [], []
    for number in range(FOLDS):
        progress(_STAGE, number / FOLDS)
        learnt, tested = fold != number, (fold == number) & (stands_in | ~known)
        if tested.any() and survey.sensed[learnt & known if stands_in else learnt].any():
            old = active
            if stands_in:
                old = refit_with_settings(active, old_layout, survey.take(learnt & known), 0)
            befores.append(_score(old, survey, tested))
            progress(_STAGE, (number + 1 / 3) / FOLDS)
            new = refit_with_settings(model, layout, survey.take(learnt), 0)
            afters.append(_score(new, survey, tested))
            if added.any() and (tested & ~added).any() and survey.sensed[learnt & ~added].any():
                progress(_STAGE, (number + 2 / 3) / FOLDS)
                new = refit_with_settings(model, layout, survey.take(learnt & ~added), 0, settings)
                rivals.append(_score(new, survey, tested & ~added))
    # Nothing is lost if the same scans were only relabelled, or the survey is of another building.
    nothing_lost = kept == 1 or set(active.transmitters).isdisjoint(model.transmitters)
    objections = [] if nothing_lost else _losses(active, model, survey)
    if not afters:
        if active.id != model.id:
            objections.append("it could not be compared with the active model")
        return Comparison(None, None, unmeasured, tuple(objections))
    before, after = pd.concat(befores), pd.concat(afters)
    rival = pd.concat(rivals) if rivals else after  # the new model, had nothing been added
    where = " in the parts surveyed before" if rivals else ""
    worse = declines(before.loc[rival.index], rival, 0.0 if strict else ERROR_MARGIN, where)
    earlier = rival[known[rival.index]]  # tested apart, since mislabelled scans can outnumber them
    if 0 < len(earlier) < len(rival) and not (objections or worse):
        where = " on the scans of the earlier survey"
        worse = declines(before.loc[earlier.index], earlier, ERROR_MARGIN, where)
    objections += worse
    if rivals:
        objections += duplicates(active, rival, after)
    basis = _explain_after(len(after), survey) + _explain_before(kept)
    return Comparison(_figures(before), _figures(after), basis, tuple(objections), bool(worse))


def _score(model: Model, survey: Scans, tested: Bools) -> pd.DataFrame:
    return score_model(model, survey.take(tested)).set_axis(np.flatnonzero(tested))


def _folds(survey: Scans, visit: Ints, known: Bools) -> Ints:
    """The fold of each scan, or -1. A room's visits are held out whole, if others remain."""
    fold = np.full(len(survey), -1)
    for number, (_, rows) in enumerate(folds(survey, FOLDS)):
        fold[rows] = number
    rooms = pd.DataFrame({"floor": survey.floor, "room": survey.room})[~survey.has_xy]
    for turn, (_, room) in enumerate(rooms.groupby(["floor", "room"])):
        rows = room.index.to_numpy()
        old, new = rows[known[rows]], rows[~known[rows]]
        for part, remains in ((old, False), (new, len(old) > 0)):
            visits, which = np.unique(visit[part], return_inverse=True)
            if len(visits) > 1 or remains:
                fold[part] = (which + turn) % FOLDS
    return fold


def _figures(scored: pd.DataFrame) -> Figures:
    return {name: float(value) for name, value in summarise(scored).items() if not np.isnan(value)}


def declines(before: pd.DataFrame, after: pd.DataFrame, margin: float, where: str) -> list[str]:
    """What got worse, and by how much. Errors are compared on scans that both models located.

    It gives no model's own figures, since those come from its fit, which tests harder scans.
    """
    found = []
    both = before["error"].notna() & after["error"].notna()
    was, now = (scored["error"][both].mean() for scored in (before, after))
    if round(now, 2) > round(was, 2) * (1 + margin):
        alike = before["error"].notna().equals(after["error"].notna())
        among = "" if alike else ", among those that both models located"
        rise = f"{max(now / was - 1, 0.001):.1%}" if round(was, 2) else f"{now:.2f} m"
        found.append(f"mean error{where} rises by {rise}{among}")
    for column, name in (
        ("room_hit", "right room"),
        ("floor_hit", "right floor"),
        ("fixed", "fix"),
    ):
        was, now = (scored[column].mean() for scored in (before, after))
        strict = not margin and column == measure_of(after)
        if round(now, 3) < round(was, 3) - (0 if strict else HIT_MARGIN):
            fall = max(100 * (was - now), 0.1)
            found.append(f"the fraction with a {name}{where} falls by {fall:.1f} points")
    return found


def _losses(active: Model, model: Model, survey: Scans) -> list[str]:
    """Parts of the site that the active model knows and the stored survey lacks."""
    losses = []
    rooms = {room for _, room in set(active.rooms) - set(model.rooms)}
    for what, lost in (("floors", set(active.floors) - set(model.floors)), ("rooms", rooms)):
        if lost:
            losses.append(f"it lacks {what} that the active model has: {', '.join(sorted(lost))}")
    positions, floors = active.provenance.xy, np.array(active.provenance.floor, object)
    lost_positions = 0
    for floor in set(floors):
        stored = KDTree(survey.xy[survey.has_xy & (survey.floor == floor)])
        lost_positions += (stored.query(positions[floors == floor])[0] > COVER_METRES).sum()
    if lost_positions > LOST_FRACTION * len(positions):
        losses.append(
            f"{lost_positions / len(positions):.0%} of the active model's places have no "
            f"stored scan within {COVER_METRES:g} m"
        )
    return losses


def _explain_after(tested: int, survey: Scans) -> str:
    text = f"Measured on {tested:,} scans, each held out of the fit that located it."
    if 0 < (unnamed := (survey.floor == "").sum()) < len(survey):
        text += f" {unnamed:,} scans name no floor, and count as a floor of their own."
    return text


def _explain_before(kept: float) -> str:
    if kept < STAND_IN_FRACTION:
        return " The test is against the active model itself, which learnt from none of them."
    text = " The active model was refitted to its own scans, minus the test fold."
    if kept < 1:
        text += f" {1 - kept:.1%} of its survey is no longer stored, and counts on neither side."
    return text
