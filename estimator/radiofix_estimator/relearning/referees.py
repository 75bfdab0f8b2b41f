"""Whether a repair improves fixes, judged by the transmitters that it leaves alone.

Any change explains the readings that it was chosen for. But only better fixes predict the RSSI of
the others better, so those are its referees.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.constants import Relearning
from radiofix_estimator.core import Bools, Floats, Ints
from radiofix_estimator.relearning.assignment import NO_MAP, Assignment
from radiofix_estimator.relearning.elsewhere import fit_of
from radiofix_estimator.relearning.prediction import FEW, Predicted
from radiofix_estimator.relearning.sample import Sample
from radiofix_estimator.relearning.significance import grouping, z_score

_NOTICEABLE = 0.05  # a change in the fit of a place's scans


class Effect(NamedTuple):
    """Of a change, on the log likelihood of the referees' readings."""

    size: float  # nats for each reading, in the scans that the change concerns
    z: float  # over places


@dataclass(frozen=True, eq=False)
class Referees:
    """It remembers each assignment's predictions, so that a series of them is compared cheaply."""

    sample: Sample
    ids: Bools
    fold: Ints  # (ids,)
    rule: Relearning
    _scores: dict[Assignment, Floats] = field(default_factory=dict)

    def effect(self, before: Assignment, after: Assignment) -> Effect:
        """Above zero if `after` is better."""
        scans, changed = self.sample.scans, before.unlike(after)
        gained = self._score(after) - self._score(before)
        concerned = np.bincount(scans.rows, changed[scans.columns], len(scans)) > 0
        weight = (self.sample.weight * concerned)[scans.rows] * np.isfinite(gained)
        by_scan = scans.sums(weight * np.nan_to_num(gained))
        z = z_score(self.sample, csr_array(by_scan[:, None]))[0]
        return Effect(by_scan.sum() / (weight.sum() + 1e-9), z)

    def _score(self, assignment: Assignment) -> Floats:
        """(readings,): Student's t on each referee's residual, and NaN for other readings."""
        if assignment not in self._scores:
            scans, rule = self.sample.scans, self.rule
            by, options = assignment.maps != NO_MAP, assignment.maps[:, None]
            found = Predicted.of(scans, assignment, by, self.fold, options)
            residual = (found.residual[:, 0] - assignment.gain[scans.columns]) / rule.referee_noise
            dof = rule.degrees_of_freedom
            counted = self.ids[scans.columns] & found.placed[self.fold[scans.columns], scans.rows]
            score = -(dof + 1) / 2 * np.log1p(residual**2 / dof)
            self._scores[assignment] = np.where(counted, score, np.nan)
        return self._scores[assignment]


def proven(
    sample: Sample,
    before: Assignment,
    wanted: Assignment,
    fold: Ints,
    elsewhere: float,
    rule: Relearning,
) -> Assignment:
    """Replacements, then moves, then gains: each sort only if it improves the fixes so far.

    `elsewhere` is the fraction of scans that was left out as made off the survey. Some always pass
    for the survey's, so where there are many, only replacements can be proven.
    """
    trade, other_map = before.trades(wanted), before.maps != wanted.maps
    moves = np.isin(trade, trade[other_map & before.anchors & wanted.anchors])
    fills = np.isin(trade, trade[other_map & ~before.anchors & wanted.anchors]) & ~moves
    gains, gone = ~other_map & (before.gain != wanted.gain), wanted.vanished & ~before.vanished
    referees = Referees(sample, before.anchors & ~other_map & ~gains, fold, rule)
    taken = before.where(~other_map & ~gains & ~gone, wanted)  # those that have returned
    ample, few = len(sample.scans) >= rule.ample_scans, before.anchors.sum() <= FEW
    replaced = fills.any() and _fills_hold(referees, taken, fills, wanted)
    taken = taken.where(fills & replaced, wanted)
    for ids in (other_map & ~fills, gains) if elsewhere <= rule.max_elsewhere else ():
        tried = taken.where(ids, wanted)
        if (
            ids.any()
            and (ample or not few)
            and holds(referees.effect(taken, tried), rule)
            and _fits_throughout(sample, taken, tried, rule, plainly=few)
        ):
            taken = tried
    # That an id has vanished changes no other's reading, so it has no referee.
    return taken.where(gone & (elsewhere <= rule.some_elsewhere and (ample or replaced)), wanted)


def _fills_hold(referees: Referees, before: Assignment, ids: Bools, wanted: Assignment) -> bool:
    """Where fixes are good already, many wrong matches harm more than the right ones help."""
    bare = before.without(ids & ~before.anchors)  # a learnt map is no reason to refuse a better
    effect, rule = referees.effect(bare, before.where(ids, wanted)), referees.rule
    alone = (ids & wanted.anchors).sum() == 1
    if alone or ids[referees.sample.scans.columns].mean() <= rule.few_replaced:
        return effect.z >= -rule.referee_z / 2
    least = effect.size * (1 - rule.referee_z / max(effect.z, rule.referee_z))
    return _is_plain(effect, rule) or least >= rule.min_fill_effect


def _fits_throughout(
    sample: Sample, before: Assignment, after: Assignment, rule: Relearning, *, plainly: bool
) -> bool:
    """A real change fits better wherever it shows. A false one suits a part and spoils the rest."""
    was, now = (fit_of(sample.scans, each, rule) for each in (before, after))
    places = grouping(sample.place)
    rise = places @ (now - was) / places.sum(axis=1)
    least = min(rule.few_min_rise, rule.few_min_mended * (1 - was.mean()))
    if plainly and (rise.mean() < least or now.mean() < rule.few_min_fit):
        return False
    return bool((rise < -_NOTICEABLE).sum() <= rule.max_worse * (rise > _NOTICEABLE).sum())


def holds(effect: Effect, rule: Relearning) -> bool:
    """Whether fixes improve beyond doubt, and by enough."""
    return _is_plain(effect, rule) or (
        effect.size >= rule.min_effect and effect.z >= rule.referee_z
    )


def _is_plain(effect: Effect, rule: Relearning) -> bool:
    return effect.size >= rule.plain_effect and effect.z >= rule.referee_z / 2
