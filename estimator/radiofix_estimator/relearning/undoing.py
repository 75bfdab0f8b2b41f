"""Keeps watching a model's repairs, and undoes those that later scans or a later survey contradict.

What a person has declared always stands.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.spatial import KDTree

from radiofix_estimator.constants import MIN_RECENT_SCANS, Relearning
from radiofix_estimator.core import Bools, Ints, Places, Scans
from radiofix_estimator.model import Model
from radiofix_estimator.model.provenance import digests_of
from radiofix_estimator.radio_map.cells import coordinates, spacing
from radiofix_estimator.relearning.assignment import NO_MAP, Assignment
from radiofix_estimator.relearning.changes import with_reasons
from radiofix_estimator.relearning.coverage import surveyed_places
from radiofix_estimator.relearning.elsewhere import fit_of, off_survey
from radiofix_estimator.relearning.new_maps import without_unused_maps
from radiofix_estimator.relearning.prediction import folds, has_maps
from radiofix_estimator.relearning.referees import Referees, holds
from radiofix_estimator.relearning.refitting import MOVED, seen_digests
from radiofix_estimator.relearning.sample import Sample, thinned
from radiofix_estimator.relearning.witnesses import Witnesses
from radiofix_schemas.changes import Change

Value = TypeVar("Value")

# If so many of the repairs that could be tested are wrong, the rest came from the same scans.
# So they did if a few are wrong at a site where devices go off the survey.
_DISCREDITED, _MIN_WRONG = 1 / 3, 2
_MANY = 0.2  # of the readings; another place is likelier than that so many have moved at once
_SAME_GROUND = 3.0  # metres from a surveyed spot, or the survey's spacing if that is more

_BY_SCANS = "Recent scans fit the survey better without these repairs."
_BY_SURVEY = "Later survey scans overrule these repairs."
_NO_SURVEY = "A model with no survey keeps the positions that it was given."
_REFIT = " Later survey scans were read by them, so run `radiofix surveys refit`."


def contradicted(
    model: Model, scans: Scans, refused: Collection[str], rule: Relearning
) -> Model | None:
    """The update that undoes repairs which these scans contradict, if any do."""
    repairs = _Repairs(model, scans, rule)
    surveyed = len(model.provenance.digests)
    wrong = repairs.contradicted(repairs.scans) if surveyed else repairs.doubtful
    wrong = wrong & repairs.whole(~np.isin(repairs.now.ids, list(refused)))
    return repairs.without(wrong, _BY_SCANS if surveyed else _NO_SURVEY)


def overruled(model: Model, survey: Scans) -> Model | None:
    """Likewise for the scans of a survey that the model has not seen.

    Where the survey was made before, they can contradict a repair. Anywhere else, they show
    whether the repairs only made that other place sound like the survey.
    """
    later = survey.take(~np.isin(digests_of(survey), seen_digests(model)))
    if not (has_maps(model.method) and len(model.provenance.digests) and len(later.levels)):
        return None
    later = replace(later, device=np.full(len(later), "", object))  # a lone surveyor is trusted
    repairs = _Repairs(model, thinned(later, np.random.default_rng(0)), Relearning())
    same = _on_surveyed_ground(model, repairs.scans)
    near, far = repairs.scans.take(same), repairs.scans.take(~same)
    concerned = repairs.doubtful[far.columns].sum() > _MANY * len(far.levels)
    if concerned and repairs.gain_in_fit(far) > 0 and repairs.gain_in_fit(near) <= 0:
        return repairs.without(repairs.discredited, _BY_SURVEY)
    return repairs.without(repairs.contradicted(near), _BY_SURVEY)


class _Repairs:
    """A model's automatic repairs, against their rival: that those ids are as surveyed."""

    def __init__(self, model: Model, scans: Scans, rule: Relearning) -> None:
        firsts = {name for name in model.surveyed if not name.endswith(MOVED)}
        self.now = now = Assignment.of(model, firsts)
        self.scans, self._rule, self._first = scans.select(now.ids), rule, now.as_given()
        self._trade = self._first.trades(now)
        # A successor whose predecessor is never heard stays, and helps to judge the others.
        unheard = np.bincount(self.scans.columns, minlength=len(now.ids)) == 0
        self._replaced = self.whole((self._first.maps == NO_MAP) | unheard) & (
            now.anchors | self._first.anchors
        )
        rival = self._first.where(self._replaced, now)
        self._rival = replace(rival, vanished=now.vanished & (rival.maps == now.maps))
        self.doubtful = now.unlike(self._rival)

    def whole(self, holds: Bools) -> Bools:
        """The ids of the trades in which something holds for every id."""
        return ~np.isin(self._trade, self._trade[~holds])

    @property
    def discredited(self) -> Bools:
        """All the repairs, though not the replacements if those are most of them."""
        successors = self._replaced & self.now.anchors & ~self._first.anchors
        if successors.sum() > self.doubtful.sum():
            return self.doubtful
        return self.now.unlike(self._first)

    def gain_in_fit(self, scans: Scans) -> float:
        """By how much the doubtful repairs raise the mean fit of some scans."""
        if len(scans) < MIN_RECENT_SCANS or not self.doubtful.any():
            return 0.0
        now, rival = (fit_of(scans, each, self._rule).mean() for each in (self.now, self._rival))
        return float(now - rival)

    def contradicted(self, scans: Scans) -> Bools:
        """The ids whose repairs are wrong, by those scans that were made on the survey."""
        now, rival, rule, none = self.now, self._rival, self._rule, np.zeros_like(self.doubtful)
        if not self.doubtful.any() or len(scans) < MIN_RECENT_SCANS:
            return none
        every, scans = scans, scans.take(~off_survey(scans, rival, rule))
        if len(scans) < MIN_RECENT_SCANS:
            return none
        sample, fold = Sample.of(scans, rival, rule), folds(scans, rule, np.random.default_rng(0))
        # One device must not undo a repair, any more than make one.
        old, new = (Witnesses.of(sample, each, fold, rule, outvoted=2) for each in (rival, now))
        lead = np.bincount(self._trade, old.confirming - new.confirming)[self._trade]
        wrong = self.doubtful & ~self.whole(~old.confirm(rule.undo)) & (lead > 0)
        tested = self._count(self.doubtful & old.enough)
        if self._count(wrong) >= _MIN_WRONG and (
            self._count(wrong) >= _DISCREDITED * tested
            or off_survey(every, now, rule).mean() > rule.some_elsewhere
        ):
            return self.discredited
        referees = Referees(sample, now.anchors & ~self.doubtful, fold, rule)
        return self.doubtful if holds(referees.effect(now, rival), rule) else wrong

    def without(self, ids: Bools, basis: str) -> Model | None:
        """The model with these as they were given, and with no survey scan read by their repair."""
        if not ids.any():
            return None
        now, names = self.now, set(np.array(self.now.ids)[ids].tolist())
        model = without_unused_maps(now.where(ids, self._first).applied())
        before = model.repairs.translations
        after = tuple(
            (digests, _less(survey_ids, names), _less(gain, names))
            for digests, survey_ids, gain in before
        )
        former = _less(model.repairs.former, names)
        model = replace(model, repairs=replace(model.repairs, former=former, translations=after))
        changes = [
            Change(name, "undone", "is as it was before its repair") for name in sorted(names)
        ]
        return with_reasons(model, changes, basis + _REFIT * (after != before))

    def _count(self, ids: Bools) -> int:
        trades: Ints = self._trade[ids]
        return len(np.unique(trades))


def _less(table: dict[str, Value], names: Collection[str]) -> dict[str, Value]:
    return {name: value for name, value in table.items() if name not in names}


def _on_surveyed_ground(model: Model, scans: Scans) -> Bools:
    spots = surveyed_places(model)
    both = coordinates(Places.join([spots, Places.of(scans)]))
    metres = KDTree(both[: len(spots)]).query(both[len(spots) :])[0]
    return np.asarray(metres <= max(_SAME_GROUND, spacing(spots)))
