"""From a model and recent scans to an update that has passed its checks, or the reason for none."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from threadpoolctl import threadpool_limits

from radiofix_estimator.constants import MIN_RECENT_SCANS, Relearning
from radiofix_estimator.core import Bools, Scans
from radiofix_estimator.core.layout import NO_LAYOUT, Layout
from radiofix_estimator.core.text import list_names
from radiofix_estimator.model import Model
from radiofix_estimator.model.summary import given_positions
from radiofix_estimator.relearning import new_maps
from radiofix_estimator.relearning.anchor_biases import with_biases
from radiofix_estimator.relearning.assignment import NO_MAP, Assignment
from radiofix_estimator.relearning.calibrating import calibrate
from radiofix_estimator.relearning.changes import between, newcomers, with_reasons
from radiofix_estimator.relearning.checks import Checks
from radiofix_estimator.relearning.coverage import needing_survey, unsurveyed
from radiofix_estimator.relearning.elsewhere import off_survey
from radiofix_estimator.relearning.matching import match
from radiofix_estimator.relearning.prediction import check_has_maps, folds
from radiofix_estimator.relearning.referees import proven
from radiofix_estimator.relearning.sample import MIN_READINGS, Sample, thinned
from radiofix_estimator.relearning.undoing import contradicted
from radiofix_estimator.relearning.witnesses import Witnesses
from radiofix_estimator.training.placed import is_placed
from radiofix_schemas.changes import CALIBRATION, Change, in_order

_MIN_PLACES = 4
_NAMED = 6  # transmitters, in a caveat
_STRAGGLERS = 0.2  # of the readings of refused changes; less is taken to be of the same event
_COMMON = 0.1  # of the scans, from which an id that is not used is worth a mention

_NOTHING_KNOWN = (
    "Hardly any recent scan holds a transmitter that the model knows. If all have been replaced,"
    " name them with `radiofix transmitter replace`, or survey again."
)
_UNSURVEYED = "The model is relearnt only once each of its rooms has been surveyed."
_FEW_PLACES = "Recent scans come from too few places to be sure."
_ALL_ELSEWHERE = "Too few recent scans were made where the survey was to tell what has changed."
_PLACED = (
    "A transmitter whose position was given is not moved unasked. Correct its position, or name a"
    " swap with `radiofix transmitter replace`."
)
_UNPROVEN = (
    "Some new transmitters sound like ones that have gone, but their maps would not improve the"
    " fixes. If they are replacements, name them with `radiofix transmitter replace`."
)
_MAY_HAVE_MOVED = (
    "{} may have moved, or devices may go where the survey did not. If you know of a swap,"
    " name it with `radiofix transmitter replace`."
)
ONE_DEVICE = "One device alone cannot change the model, since it may be wrong."
_REFUSED = "An update that was rolled back is not made again until you run `radiofix relearn`."


@dataclass(frozen=True)
class Outcome:
    """What recent scans show."""

    update: Model | None = None
    repaired: list[Change] = field(default_factory=list)  # by `update`
    unrepaired: list[Change] = field(default_factory=list)
    caveat: str | None = None  # why something could not be checked, or was not repaired
    needs_survey: list[str] = field(default_factory=list)  # areas, even with the update
    held_back: bool = False  # a repair was found, and is left for a person to ask for
    misplaced: Mapping[str, str] = field(default_factory=dict)  # where each seems to be instead


def relearn(
    model: Model,
    recent: Scans,
    survey: Scans | None = None,
    *,
    layout: Layout = NO_LAYOUT,
    runs: Scans | None = None,
    refused: Collection[str] = (),
    rule: Relearning | None = None,
    seed: int = 0,
) -> Outcome:
    """Any places of `recent` are ignored. `survey` is the model's own, if it is at hand.

    No transmitter in `refused` is changed. A model of positions is calibrated too, within the
    walls of `layout`, from the `runs` that are in order of time or else from `recent`.
    """
    check_has_maps(model.method)
    if model.unsurveyed_rooms:
        return Outcome(caveat=_UNSURVEYED)
    with threadpool_limits(1):  # as in a fit
        random = np.random.default_rng(seed)
        ranged = None if CALIBRATION in refused else with_biases(model, recent)
        model, recent = ranged or model, _rssi_of(recent, model)
        outcome = _outcome(model, recent, survey, refused, rule or Relearning(), random)
        if is_placed(model) and not outcome.update:
            found = calibrate(model, recent if runs is None else runs, survey, layout)
            caveat = outcome.caveat or found.caveat
            outcome = replace(
                outcome, update=found.update, caveat=caveat, misplaced=found.misplaced
            )
            if found.update and CALIBRATION in refused:
                return replace(outcome, update=None, caveat=_REFUSED, held_back=True)
            return _with_ranges(outcome, ranged)
    areas = [*outcome.needs_survey, *needing_survey(outcome.update or model)]
    return _with_ranges(replace(outcome, needs_survey=areas), ranged)


def _rssi_of(recent: Scans, model: Model) -> Scans:
    """Without the scans that have only ranges, nor the RSSI of ids that have no map of it."""
    rssi = recent.select(name for name in recent.transmitters if name not in model.rangers)
    if recent.ranges is None and not model.rangers:
        return rssi
    return replace(rssi, ranges=None).take(rssi.counts > 0)


def _with_ranges(outcome: Outcome, ranged: Model | None) -> Outcome:
    """Any update of the RSSI was made to the `ranged` model, and has its reason too."""
    if not (ranged and outcome.update):
        return replace(outcome, update=ranged, caveat=None) if ranged else outcome
    both = outcome.update.summary["update"].copy()
    both["basis"] += " " + ranged.summary["update"]["basis"]
    return replace(
        outcome, update=replace(outcome.update, summary=outcome.update.summary | {"update": both})
    )


def _outcome(
    model: Model,
    recent: Scans,
    survey: Scans | None,
    refused: Collection[str],
    rule: Relearning,
    random: np.random.Generator,
) -> Outcome:
    scans = recent.take(recent.select({*model.transmitters, *model.surveyed}).counts > 0)
    if len(scans) < MIN_RECENT_SCANS <= len(recent) - len(scans):
        return Outcome(caveat=_NOTHING_KNOWN)
    if len(scans) < MIN_RECENT_SCANS:
        only_ranges = len(model.rangers) == len(model.transmitters)
        few = f"It takes {MIN_RECENT_SCANS} scans to tell; there are {len(scans)}."
        return Outcome(caveat=None if is_placed(model) or only_ranges else few)
    scans = thinned(scans, random)
    if not _of_one_device(scans) and (undone := contradicted(model, scans, refused, rule)):
        return Outcome(undone, [Change(**one) for one in undone.summary["update"]["changes"]])
    heard = np.bincount(scans.columns, minlength=len(scans.transmitters)) >= MIN_READINGS
    others = set(np.array(scans.transmitters, object)[heard]) - model.summary["dropped"].keys()
    strangers = others - {*model.transmitters}
    silent = {*model.transmitters} - {*np.array(scans.transmitters, object)[heard]}
    if is_placed(model) and not (model.absent or (strangers and silent)):
        return Outcome()  # no id can have been replaced, and gains are for calibration to find
    before = Assignment.of(model, others)
    scans = scans.select(before.ids)
    elsewhere = off_survey(scans, before, rule)
    sample = Sample.of(scans, before, rule)
    on_survey = sample.take(~elsewhere)
    if len(on_survey.scans) < MIN_RECENT_SCANS:
        outcome = Outcome(caveat=_ALL_ELSEWHERE)
    elif len(np.unique(on_survey.square)) < _MIN_PLACES:
        outcome = Outcome(caveat=_FEW_PLACES)
    else:
        # With no survey, every scan is from somewhere that was not surveyed.
        fraction = float(elsewhere.mean()) if _has_survey(model) else 1.0
        attempt = _Attempt(before, on_survey.scans, fraction, survey, rule, random)
        outcome = attempt.outcome(refused)
        if elsewhere.any() and attempt.found.unlike(before).any():
            elsewhere = off_survey(scans, attempt.found, rule)
    if is_placed(model):
        return outcome if outcome.update or outcome.held_back else Outcome()
    return replace(outcome, needs_survey=unsurveyed(sample, elsewhere, rule))


def _has_survey(model: Model) -> bool:
    return bool(len(model.provenance.digests)) and not is_placed(model)


def _of_one_device(scans: Scans) -> bool:
    return len(devices := set(scans.device)) == 1 and devices != {""}


class _Attempt:
    """First the survey's maps are matched to today's ids, and then the ids left over are mapped."""

    def __init__(
        self,
        before: Assignment,
        scans: Scans,
        elsewhere: float,
        survey: Scans | None,
        rule: Relearning,
        random: np.random.Generator,
    ) -> None:
        """`elsewhere` is the fraction of the scans that was left out, as made off the survey."""
        sample = Sample.of(scans, before, rule)
        sample = sample.take(sample.square.argsort(kind="stable"))  # runs then share their cells
        hotspots = new_maps.travelling(sample) & ~before.anchors
        sample = replace(sample, scans=sample.scans.keep(~hotspots[sample.scans.columns]))
        held_out, fold = sample.held_out(rule.held_out, random), folds(sample.scans, rule, random)
        self._before, self._rule, self._elsewhere = before, rule, elsewhere
        witnesses = Witnesses.of(sample, before, fold, rule)
        matched, self._evidence = match(sample.take(~held_out), before, witnesses, fold, rule)
        self.found = proven(sample, before, matched, fold, elsewhere, rule)
        self._unproven = (matched.anchors & ~self.found.anchors & ~before.anchors).any()
        self._suspects = before.anchors & matched.anchors & (matched.maps != self.found.maps)
        held = Sample.of(sample.scans, self.found, rule).take(held_out)
        self._checks = Checks(held, fold, survey, rule, random)

    def outcome(self, refused: Collection[str]) -> Outcome:
        before, found, evidence = self._before, self.found, self._evidence
        if evidence.sample.places < _MIN_PLACES:
            return Outcome(caveat=_FEW_PLACES)
        mappable = new_maps.mappable(evidence, self._rule)
        mappable &= self._elsewhere <= self._rule.some_elsewhere and not self._unproven
        changed = before.unlike(found)
        barred, caveat = self._barred(changed | (mappable & (found.maps == NO_MAP)), refused)
        taken = before.where(~barred, found)
        if (changed & ~barred).any() and (
            objection := self._checks.of_matches(before.model, taken.applied())
        ):
            taken, caveat = before, f"What has changed is in doubt: with a repair, {objection}."
        model, mapped = self._extended(taken, mappable & (taken.maps == NO_MAP) & ~barred)

        fresh = {*model.transmitters[len(model.surveyed) :]} - {*taken.applied().transmitters}
        repaired = [
            one._replace(evidence=one.evidence + "; it has a new map" * (one.transmitter in fresh))
            for one in (
                *between(before, taken, evidence, fresh),
                *newcomers(mapped & (before.maps == NO_MAP), evidence),
            )
        ]
        unused = (before.maps == NO_MAP) & (found.maps == NO_MAP)
        unused &= evidence.heard >= _COMMON * evidence.sample.weight.sum()
        left = *between(taken, found, evidence), *newcomers(unused, evidence)
        unrepaired = in_order(one for one in left if one.transmitter not in fresh)
        caveat = caveat or self._doubts()
        if not repaired:
            return Outcome(None, [], unrepaired, caveat, held_back=caveat == _REFUSED)
        basis = (
            f"Learnt from {len(evidence.sample.scans):,} recent scans. It explains"
            f" {len(self._checks.held_out.scans):,} others better"
            f"{', and does no worse on the survey' if len(model.provenance.digests) else ''}."
        )
        repaired = in_order(repaired)
        return Outcome(with_reasons(model, repaired, basis), repaired, unrepaired, caveat)

    def _doubts(self) -> str | None:
        """What the scans suggest, and do not prove. Scans from elsewhere suggest anything."""
        if self._unproven:
            return _UNPROVEN
        if self._suspects.any() and self._elsewhere <= self._rule.some_elsewhere:
            names = np.array(self._before.ids)[self._suspects].tolist()
            return _MAY_HAVE_MOVED.format(list_names(names, _NAMED))
        return None

    def _barred(self, wanted: Bools, refused: Collection[str]) -> tuple[Bools, str | None]:
        """Which of the ids that would change may not, and why."""
        before, every = self._before, np.ones_like(wanted)
        if wanted.any() and _of_one_device(self._evidence.sample.scans):
            return every, ONE_DEVICE
        trade, maps = before.trades(self.found), before.maps
        barred = np.isin(trade, trade[[name in refused for name in before.ids]])
        expected = self._evidence.expected_of(maps, maps != NO_MAP).sum(axis=0)
        readings = self._evidence.heard + expected
        if readings @ (wanted & ~barred) < _STRAGGLERS * (readings @ (wanted & barred)):
            return every, _REFUSED
        placed = np.isin(before.ids, [*given_positions(before.model)]) & (self._evidence.heard > 0)
        pinned = np.isin(trade, trade[placed & before.anchors & (maps != self.found.maps)])
        caveat = _REFUSED if (barred & wanted).any() else _PLACED if pinned.any() else None
        return barred | pinned, caveat

    def _extended(self, taken: Assignment, ids: Bools) -> tuple[Model, Bools]:
        """The assignment's model, with maps for these ids if fixes gain by that; and for which."""
        model = taken.applied()
        if ids.any():
            located = new_maps.located(self._evidence, taken, ids)
            extended = new_maps.with_new_maps(model, located) if located.transmitters else None
            if extended and not self._checks.of_new_maps(model, extended):
                return extended, np.isin(taken.ids, located.transmitters)
        return new_maps.without_unused_maps(model), np.zeros_like(ids)
