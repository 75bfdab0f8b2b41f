"""Gives each id the map that explains its readings, and keeps the changes that hold."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from radiofix_estimator.constants import Relearning
from radiofix_estimator.core import Bools, Floats, Ints, Posterior
from radiofix_estimator.core.sparse import to_matrix
from radiofix_estimator.methods.auto.kernel_regression import Features
from radiofix_estimator.relearning.assignment import NO_MAP, Assignment
from radiofix_estimator.relearning.evidence import Evidence
from radiofix_estimator.relearning.prediction import Predicted, moments
from radiofix_estimator.relearning.sample import Sample
from radiofix_estimator.relearning.significance import discoveries, grouping, without_veto, z_score
from radiofix_estimator.relearning.swaps import with_swap
from radiofix_estimator.relearning.witnesses import Witnesses

_MIN_READINGS = 4  # of an id, for a gain to be tried
_GONE = 0.25  # of the readings expected, at most, from an id whose map is free
_SETTLED = 0.02  # of the readings; a round that changes the ids of no more is the last
_BARRED = 1e6  # nats, the cost of a change that is ruled out
_IDS_AT_ONCE = 512  # that are compared with every map


def match(
    sample: Sample, before: Assignment, witnesses: Witnesses, fold: Ints, rule: Relearning
) -> tuple[Assignment, Evidence]:
    """The assignment that the sample bears out, and the evidence that it was judged by."""
    before = with_swap(sample, before, rule)
    # A learnt map is second best, so its id competes for the survey's maps as an unknown one does.
    learnt = (before.maps != NO_MAP) & ~before.anchors
    proposed = surveyed = before.without(learnt)
    for _ in range(rule.rounds):
        options = np.column_stack([before.maps, _candidates(sample, proposed, rule.candidates)])
        predicted = Predicted.of(sample.scans, proposed, proposed.anchors, fold, options)
        evidence = Evidence(sample, options, predicted, rule)
        last, matching = proposed, _Round(surveyed, witnesses, evidence)
        proposed = matching.proposal
        unsettled = proposed.differs(last) | (abs(proposed.gain - last.gain) > 1)
        if evidence.heard @ unsettled <= _SETTLED * evidence.heard.sum():
            break
        sample = Sample.of(sample.scans, proposed, rule)
    found = matching.confirmed()
    if (left := learnt & (found.maps == NO_MAP)).any():
        own = _Round(before, witnesses, evidence).confirmed()
        found = found.where(left, own.where(own.anchors, before))
    return found, evidence


def _candidates(sample: Sample, assignment: Assignment, count: int) -> Ints:
    """(ids, count): the survey's maps whose strengths at the fixes are most like the id's."""
    scans, model = sample.scans, assignment.model
    strength, root = Features.of(scans, 1.0), np.sqrt(sample.weight)[:, None]
    runs = moments(model, Posterior.at(sample.fixes))
    parts = [csr_array(np.where(p > 0.01, p * strength(rssi), 0)) for _, (p, rssi, _) in runs]
    expected = csr_array(vstack(parts) * root)[:, : len(model.surveyed)]
    expected = csr_array(expected / np.sqrt((expected * expected).sum(axis=0) + 1e-9))
    observed = csr_array((to_matrix(scans, strength(scans.levels)) * root).T)
    count = min(count, len(model.surveyed))
    chosen = [
        np.argpartition((observed[at : at + _IDS_AT_ONCE] @ expected).toarray(), -count)[:, -count:]
        for at in range(0, observed.shape[0], _IDS_AT_ONCE)
    ]
    return np.concatenate(chosen)


@dataclass(frozen=True, eq=False)
class _Round:
    """An id's first option is the map that it had `before`, if it had one."""

    before: Assignment
    witnesses: Witnesses
    evidence: Evidence

    @cached_property
    def proposal(self) -> Assignment:
        """The best assignment, whether or not each change in it is beyond doubt."""
        before, options, rule = self.before, self.evidence.options, self.evidence.rule
        mapped, vanished, unmapped = self._merits
        mapped = np.column_stack([np.maximum(mapped[:, 0], vanished), mapped[:, 1:], unmapped])
        ids, count = np.arange(len(options)), len(before.model.transmitters)
        columns = np.column_stack([options, count + ids])  # having no map is a column for each id
        usable = (columns != NO_MAP) & (mapped >= unmapped[:, None])
        usable[:, 0] &= before.maps != NO_MAP
        usable[:, 1:] &= columns[:, 1:] != columns[:, :1]
        # Whole numbers, since the solver can take very long to settle a near tie.
        costs = np.round(100 * (mapped.max() + 1 - mapped[usable]))
        graph = csr_array((costs, (usable.nonzero()[0], columns[usable])))
        chosen = min_weight_full_bipartite_matching(graph)[1]
        maps = np.where(chosen < count, chosen, NO_MAP)
        stays = (maps == before.maps) & (maps != NO_MAP)
        usual = np.where(stays, before.gain, 0)
        found = replace(before, maps=maps, vanished=stays & (vanished >= mapped[:, 0]))
        gain = self.evidence.mean_residual[ids, self.evidence.option(found)]
        shifted = (abs(gain - usual) >= rule.min_gain) & (self.evidence.heard >= _MIN_READINGS)
        shifted &= (maps != NO_MAP) & ~found.vanished
        gain = np.where(abs(gain) < rule.min_gain / 2, 0, gain)
        return replace(found, gain=np.where(shifted, gain, usual))

    def confirmed(self) -> Assignment:
        """The proposal, less the changes that are in doubt."""
        before, after = self.before, self.proposal
        return before.where(self._sure_trades(), replace(after, gain=self._sure_gains()))

    def _sure_trades(self) -> Bools:
        """(ids,): those whose change of map holds, or that have none. A trade stands as a whole."""
        before, after, rule = self.before, self.proposal, self.evidence.rule
        ids, changed, trade = (
            np.arange(len(before.ids)),
            before.differs(after),
            before.trades(after),
        )
        was, now = (
            self._scores(each, self._gains[ids, self.evidence.option(each)])
            for each in (before, after)
        )
        # Giving a newcomer a map that is free risks less than other changes, so is judged apart.
        together, leaves = grouping(trade), before.maps != after.maps
        settled = (before.maps != NO_MAP) & (before.maps == before.given)
        takes = leaves & ~settled & (after.maps != NO_MAP)
        fills = (together @ takes > 0) & (together @ (leaves & settled & ~self._gone) == 0)
        # That the old id has gone says nothing for the new one.
        witness = changed & ~(fills[trade] & self._gone & ~takes)
        z = z_score(self.evidence.sample, csr_array(((now - was) * witness) @ together.T))
        holds = np.zeros(len(z), np.bool_)
        holds[fills] = discoveries(z[fills], fills.sum(), rule)
        holds[~fills] = discoveries(z[~fills], (before.maps != NO_MAP).sum(), rule)
        return np.asarray(~changed | holds[trade])

    def _sure_gains(self) -> Floats:
        """(ids,): the proposal's gain where that holds, and else the one that goes with the map."""
        after, evidence = self.proposal, self.evidence
        gain = np.where(self.before.maps == after.maps, self.before.gain, 0)
        gained = csr_array(self._scores(after, after.gain) - self._scores(after, gain))
        tried = np.flatnonzero((evidence.heard > 0) & (after.maps != NO_MAP))
        z = z_score(evidence.sample, gained)[tried]
        shifted = tried[discoveries(z, len(tried), evidence.rule)]
        # A change of power shows everywhere. One in a part of the site is that part's own.
        by_place = grouping(evidence.sample.place) @ gained
        against, seen = (by_place < 0).sum(axis=0), (by_place != 0).sum(axis=0)
        shifted = shifted[(against <= evidence.rule.max_unshifted * seen)[shifted]]
        gain[shifted] = after.gain[shifted]
        return gain

    def _scores(self, assignment: Assignment, gain: Floats) -> csr_array:
        """(scans, ids). With no map, an unknown id is only ignored; a known one has its own."""
        evidence = self.evidence
        unknown = (self.before.maps == NO_MAP)[evidence.sample.scans.columns]
        ignored = evidence.unmapped - evidence.rule.fill_tolerance
        return evidence.of(assignment, gain, np.where(unknown, ignored, self._own))

    @cached_property
    def _gone(self) -> Bools:
        """(ids,): heard far less than the map that they had would have it."""
        return np.asarray(self.evidence.heard <= _GONE * self._expected.sum(axis=0)[:, 0])

    @cached_property
    def _merits(self) -> tuple[Floats, Floats, Floats]:
        """Over leaving an id as it was: of each option, of having vanished, of having no map."""
        before, evidence, rule = self.before, self.evidence, self.evidence.rule
        readings = self._by_device(self._readings)
        mapped = readings - self._expected
        lost = np.log(rule.vanished_rate) * self._by_device(np.ones((len(self._own), 1)))
        scores = np.dstack([mapped, readings[..., :1] + lost, self._by_device(self._own[:, None])])
        as_it_was = np.where(before.maps == NO_MAP, -1, np.where(before.vanished, -2, 0))
        ids = np.arange(len(before.ids))
        merits = without_veto(scores - scores[:, ids, as_it_was, None])
        # An earlier match is open to question, so only a map that was given has a margin.
        settled = (as_it_was == 0) & (before.maps == before.given)
        merits -= rule.change_cost + (rule.margin * evidence.heard * settled)[:, None]
        merits[:, -1] -= 0.01  # one that is never heard has vanished, unless its map is wanted
        merits[self.witnesses.confirm(rule.veto), 1:] = -_BARRED
        merits[self.witnesses.confirm(rule.present), -2] = -_BARRED
        merits[ids, as_it_was] = 0
        return merits[:, :-2], merits[:, -2], merits[:, -1]

    @cached_property
    def _gains(self) -> Floats:
        """(ids, options): part of the mean residual is forgiven, as a change of power."""
        usual = (self.evidence.options == self.before.maps[:, None]) * self.before.gain[:, None]
        share = self.evidence.rule.gain_share
        return np.asarray(usual + share * (self.evidence.mean_residual - usual))

    @cached_property
    def _readings(self) -> Floats:
        return self.evidence.mapped(self._gains)

    @cached_property
    def _expected(self) -> Floats:
        return self.evidence.expected(grouping(self.evidence.sample.device))

    @cached_property
    def _own(self) -> Floats:
        """(readings,), with no map. An own map fits today's devices better, so is handicapped."""
        evidence, rule = self.evidence, self.evidence.rule
        best = (evidence.by_id(self._readings) - self._expected.sum(axis=0)).max(axis=1)
        lead = (evidence.by_id(evidence.self_mapped) - best) / (evidence.heard + 1e-9)
        usual = np.quantile(
            lead,
            0.5,
            weights=evidence.heard * (self.before.maps != NO_MAP) + 1e-9,
            method="inverted_cdf",
        )
        margin = np.where(self.before.maps == NO_MAP, rule.added_margin, rule.moved_margin)
        return np.asarray(evidence.self_mapped - usual - margin[evidence.sample.scans.columns])

    def _by_device(self, values: Floats) -> Floats:
        """(devices, ids, k), of (readings, k)."""
        scans, count = self.evidence.sample.scans, len(self.before.ids)
        device = np.unique(self.evidence.sample.device, return_inverse=True)[1]
        at = device[scans.rows] * count + scans.columns, np.arange(len(values))
        sums = csr_array((self.evidence.weight, at), ((device.max() + 1) * count, len(values)))
        return np.asarray(sums @ values).reshape(-1, count, values.shape[1])
