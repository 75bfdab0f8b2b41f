"""Fit a model to a site's stored survey, and compare it fairly with the active one.

No model is tested on a scan that it learnt from. So where the active model learnt from stored
scans, its method and settings stand in for it, fitted to those scans less the ones held out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from radiofix_estimator.core.arrays import Bools, Ints
from radiofix_estimator.core.folds import folds
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.evaluation.plan import FOLDS
from radiofix_estimator.evaluation.scores import measure_of, summarise
from radiofix_estimator.evaluation.trial import relearn, try_model
from radiofix_estimator.model import Model
from radiofix_estimator.surveys.frames import Stored, from_frames
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_schemas.progress import Progress

STAND_IN_SHARE = 0.5  # of the active model's survey that must be stored, to stand in for it
# Changes smaller than these are noise. New scans or a new method get no such margin overall.
ERROR_MARGIN = 0.05  # of the error before
HIT_MARGIN = 0.02
REACH = 5.0  # metres within which a stored scan still covers a spot of the earlier survey
LOST_SHARE = 0.1  # of those spots; removing one mistaken visit loses fewer

Figures = dict[str, float]


@dataclass(frozen=True)
class Refit:
    """A new model, and accuracy on the same held-out scans before and after; see `summarise`."""

    model: Model
    before: Figures | None  # None with no active model, or if nothing could be held out
    after: Figures | None
    basis: str  # how they were measured
    objections: tuple[str, ...]  # why the model should not be activated unasked

    @property
    def verdict(self) -> str:
        """One sentence on whether the model may be activated."""
        if self.objections:
            return f"The new model may be worse: {'; '.join(self.objections)}."
        return "The new model is no worse." if self.before else "There is nothing to compare with."


def refit(
    stored: Sequence[Stored],
    active: Model | None,
    *,
    kind: Kind = "scan",
    method: str | None = None,
    progress: Progress | None = None,
) -> Refit:
    """Fit the stored scans of one kind, by default with the active model's method."""
    stored = [(device, frame) for device, frame in stored if frame.kind == kind]
    if not stored:
        raise RadiofixError(
            f'no survey scans of the kind "{kind}" are stored. Make some with `radiofix survey`, '
            "or add a file with `radiofix surveys import`"
        )
    survey = from_frames(stored)
    inherited = active.method if active and len(active.provenance.digests) else "auto"
    model = fit(survey, method or inherited, kind=kind, progress=progress)
    known = active.provenance.includes(survey) if active else np.zeros(len(survey), np.bool_)
    stands_in = active is not None and active.provenance.share_among(survey) >= STAND_IN_SHARE
    visits = [f"{device}/{frame.visit or ''}" for device, frame in stored]
    fold = _folds(survey, np.unique(visits, return_inverse=True)[1], known)

    befores, afters = [], []
    for number in range(FOLDS):
        if progress:
            progress("Comparing on held-out scans", number / FOLDS)
        learnt = fold != number
        rows = np.flatnonzero(~learnt & (stands_in | ~known))
        if len(rows) and survey.counts[learnt & known if stands_in else learnt].any():
            test = survey.take(rows)
            afters.append(try_model(relearn(model, survey.take(learnt), 0), test).set_axis(rows))
            if active:
                old = relearn(active, survey.take(learnt & known), 0) if stands_in else active
                befores.append(try_model(old, test).set_axis(rows))

    objections = _losses(active, model, survey) if active else []
    if not afters:
        if active and active.id != model.id:
            objections.append("it could not be compared with the active model")
        basis = "No stored scan could be held out from both models, so accuracy was not measured."
        return Refit(model, None, None, basis, tuple(objections))
    after = pd.concat(afters)
    basis = _explain_after(len(after), survey)
    if not active:
        return Refit(model, None, _figures(after), basis, ())
    before = pd.concat(befores)
    earlier = known[after.index]
    only_pruned = known.all() and not method  # then the two differ by the luck of tuning alone
    objections += _declines(before, after, ERROR_MARGIN if only_pruned else 0.0, "")
    if earlier.any() and not earlier.all():
        where = " on the scans of the earlier survey"
        objections = objections or _declines(before[earlier], after[earlier], ERROR_MARGIN, where)
    basis += _explain_before(active, survey, stands_in=stands_in)
    return Refit(model, _figures(before), _figures(after), basis, tuple(objections))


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


def _figures(judged: pd.DataFrame) -> Figures:
    return {name: float(value) for name, value in summarise(judged).items() if not np.isnan(value)}


def _declines(before: pd.DataFrame, after: pd.DataFrame, margin: float, where: str) -> list[str]:
    """What got worse. Errors are compared on the scans that both models located."""
    declines = []
    both = before["error"].notna() & after["error"].notna()
    was, now = (round(judged["error"][both].mean(), 2) for judged in (before, after))
    if now > was * (1 + margin):
        alike = before["error"].notna().equals(after["error"].notna())
        among = "" if alike else ", among those that both models located"
        declines.append(f"mean error{where} rises from {was:.2f} m to {now:.2f} m{among}")
    for column, name in (
        ("room_hit", "right room"),
        ("floor_hit", "right floor"),
        ("fixed", "fix"),
    ):
        was, now = (round(judged[column].mean(), 3) for judged in (before, after))
        strict = not margin and column == measure_of(after)
        if now < was - (0 if strict else HIT_MARGIN):
            declines.append(f"the share with a {name}{where} falls from {was:.1%} to {now:.1%}")
    return declines


def _losses(active: Model, model: Model, survey: Scans) -> list[str]:
    """Parts of the site that the active model knows and the stored survey lacks."""
    losses = []
    rooms = {room for _, room in set(active.rooms) - set(model.rooms)}
    for what, lost in (("floors", set(active.floors) - set(model.floors)), ("rooms", rooms)):
        if lost:
            losses.append(f"it lacks {what} that the active model has: {', '.join(sorted(lost))}")
    spots, floors = active.provenance.xy, np.array(active.provenance.floor, object)
    lost_spots = 0
    for floor in set(floors):
        stored = KDTree(survey.xy[survey.has_xy & (survey.floor == floor)])
        lost_spots += (stored.query(spots[floors == floor])[0] > REACH).sum()
    if lost_spots > LOST_SHARE * len(spots):
        losses.append(
            f"{lost_spots / len(spots):.0%} of the places that the active model knows have no "
            f"stored scan within {REACH:g} m"
        )
    return losses


def _explain_after(tested: int, survey: Scans) -> str:
    text = f"Measured on {tested:,} scans, each held out of the fit that located it."
    if 0 < (unnamed := (survey.floor == "").sum()) < len(survey):
        text += f" {unnamed:,} scans name no floor, and count as a floor of their own."
    return text


def _explain_before(active: Model, survey: Scans, *, stands_in: bool) -> str:
    if not stands_in:
        return " Before is the active model itself, which learnt from none of them."
    text = " Before is the active model's method, on the scans that it had less those held out."
    if (gone := 1 - active.provenance.share_among(survey)) > 0:
        text += f" {gone:.1%} of its survey is no longer stored, and counts on neither side."
    return text
