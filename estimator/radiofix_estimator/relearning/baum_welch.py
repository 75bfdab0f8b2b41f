"""Learns a site's law from unlabelled runs, by expectation maximisation on a hidden Markov model.

The hidden state is a scan's cell, and a device takes a random walk among the cells.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logit, logsumexp

from radiofix_estimator.constants import SelfCalibration
from radiofix_estimator.core import Bools, Floats, Ints, Scans
from radiofix_estimator.methods.auto.database import FingerprintDatabase
from radiofix_estimator.radio_map.search import Search
from radiofix_estimator.radio_map.site_law import SiteLaw, Tally
from radiofix_estimator.relearning.runs import Runs
from radiofix_estimator.training.placed import PlacedSite

_AT_ONCE = 512  # scans searched together, which bounds memory
_RUNS_AT_ONCE = 32  # likewise, runs that are smoothed
_JUMP = 1e-4  # the probability of a step to anywhere, such as to another floor
_STEERING_STOPS = 10  # from which a survey joins every round
_ANY_OFFSET = 30.0  # dB
_MIN_PROBABILITY = 0.005  # of hearing a radio


class Smoothed(NamedTuple):
    """Where the scans of some runs were made, by one map."""

    cells: Ints  # (scans, k)
    weight: Floats  # (scans, k), the posterior
    evidence: Floats  # (runs,): the log likelihood
    residual: Floats  # (scans,) dB by which its readings lie above the map

    @property
    def likeliest(self) -> Ints:
        """(scans,): a cell for each."""
        return np.asarray(self.cells[np.arange(len(self.cells)), self.weight.argmax(axis=1)])


def learn(site: PlacedSite, runs: Runs) -> SiteLaw:
    """The law that best explains the runs and the survey. The first round fits no departures.

    A few stops must not steer where the runs are taken to be, as their fading would then spread
    over the map. They join the last round, or with lone scans only adjust the result around them.
    """
    law, old, rule = site.law.unfitted().hearing(runs.scans), site.database, site.law.rule

    def smoother() -> Smoother:
        return Smoother(replace(old, radio_map=law.applied_to(old.radio_map)), rule)

    for _ in range(2):
        law = law.louder(float(np.median(smoother().whatever_the_power(runs).residual)))
    offset: Floats = np.zeros(len(runs))
    most, rounds = rule.scans_per_cell[runs.are_timed], rule.rounds[runs.are_timed]
    steering = site.surveyed.stops >= _STEERING_STOPS
    for done in range(rounds):
        found = smoother()(runs.lowered(offset), rule.offset_sigma)
        offset = _offsets(runs, found.residual + offset[runs.run], rule)
        tally = Tally.of(old.radio_map, runs.lowered(offset).scans, found.cells, found.weight, most)
        if steering or (runs.are_timed and done + 1 == rounds):
            tally = tally.plus(law.levelled(site.surveyed), rule.labelled_weight)
        law = law.refined(tally, local=done > 0)
    return law if steering or runs.are_timed else law.adjusted_locally(site.surveyed)


def _offsets(runs: Runs, residual: Floats, rule: SelfCalibration) -> Floats:
    """(runs,) dB: each one's RSSI offset. It is 0 for a lone scan, which cannot show one."""
    shrinkage = runs.lengths / (runs.lengths + rule.offset_scans) * (runs.lengths > 1)
    return np.asarray(shrinkage * runs.mean(residual))


@dataclass(frozen=True, eq=False)
class Smoother:
    """The expectation step."""

    database: FingerprintDatabase
    rule: SelfCalibration

    def __call__(self, runs: Runs, offset_sigma: float) -> Smoothed:
        """Each scan may have an RSSI offset, of about `offset_sigma` dB."""
        scans, log_prior = runs.scans, self.database.log_prior
        silent = np.bincount(scans.columns, minlength=len(scans.transmitters)) == 0
        parts = [
            self._candidates(scans.take(slice(start, start + _AT_ONCE)), silent, offset_sigma)
            for start in range(0, len(scans), _AT_ONCE)
        ]
        cells, score, residual = (np.concatenate(each) for each in zip(*parts, strict=True))
        best = score.max(axis=1)
        likelihood = np.exp(score - best[:, None]).astype(np.float32)
        prior = np.exp(log_prior - logsumexp(log_prior)).astype(np.float32)[cells] + 1e-20
        weight = likelihood * prior
        evidence = weight.sum(axis=1)
        weight /= evidence[:, None]
        backward, long = np.ones_like(weight), np.flatnonzero(runs.lengths > 1)
        for some in np.array_split(long, -(-len(long) // _RUNS_AT_ONCE)) if len(long) else ():
            steps = []  # the forward-backward algorithm, on these runs together
            for step in range(1, runs.lengths[some].max()):
                rows = runs.starts[some[runs.lengths[some] > step]] + step
                seconds = scans.time[rows] - scans.time[rows - 1]
                moves = self._moves(cells[rows - 1], cells[rows], seconds)
                moves += _JUMP * prior[rows, None]
                moves *= likelihood[rows, None]
                forward = np.vecmat(weight[rows - 1], moves)
                evidence[rows] = forward.sum(axis=1)
                weight[rows] = forward / evidence[rows, None]
                steps.append((rows, moves))
            for rows, moves in reversed(steps):
                backward[rows - 1] = np.matvec(moves, backward[rows]) / evidence[rows, None]
        weight *= backward
        total = np.bincount(runs.run, best + np.log(evidence)).astype(np.float64)
        return Smoothed(cells, weight, total, np.vecdot(weight, residual))

    def whatever_the_power(self, runs: Runs) -> Smoothed:
        """Using only the differences between a scan's readings, and not its overall level."""
        return replace(self, rule=replace(self.rule, detection_weight=0))(runs, _ANY_OFFSET)

    def _candidates(
        self, scans: Scans, silent: Bools, offset_sigma: float
    ) -> tuple[Ints, Floats, Floats]:
        """Each scan's likeliest cells, with its log likelihood and its mean residual in each."""
        radio_map, rule = self.database.radio_map, self.rule
        heard = radio_map.readings(scans, np.ones(len(scans.levels), np.float32), silent)
        cells = self._search.cells(heard, {})
        entries, dof = radio_map.blocks.entries(scans, cells), rule.degrees_of_freedom
        residuals = heard.rssi[:, None] - radio_map.level.take(entries)
        residuals *= radio_map.likelihood.noise
        total = heard.by_scan @ residuals
        offset = total / (heard.n + (rule.noise / offset_sigma) ** 2)
        squares = np.square((residuals - offset[scans.rows]) / rule.noise)
        score = heard.by_scan @ np.log1p(squares / dof) * -(dof + 1) / 2
        score -= np.square(offset / offset_sigma) / 2
        if rule.detection_weight:
            odds, log_unheard = self._detection
            none_heard = radio_map.blocks.totals(log_unheard, ~silent)[cells]
            score += rule.detection_weight * (none_heard + heard.by_scan @ odds.take(entries))
        return cells, score, total / heard.n

    def _moves(self, before: Ints, after: Ints, seconds: Floats) -> Floats:
        """(runs, k, k): the probability of a step from each cell to each."""
        places, side = self.database.places, self.database.spacing
        variance = (self.rule.speed * seconds) ** 2 / (1 + seconds / self.rule.turn_time)
        variance = (variance + side**2 / 6)[:, None, None]
        one, other = (
            ((places.xy[each] - places.xy[before[:, :1]]) / np.sqrt(2 * variance)).astype("f4")
            for each in (before, after)
        )
        exponent = 2 * one @ other.mT
        exponent -= np.vecdot(one, one)[:, :, None]
        exponent -= np.vecdot(other, other)[:, None]
        moves: Floats = np.exp(exponent.clip(-30, 0))
        if len(places.floors) > 1:
            moves *= places.floor[before][:, :, None] == places.floor[after][:, None]
        moves *= (side**2 / (2 * np.pi * variance)).astype(np.float32)
        return moves

    @cached_property
    def _search(self) -> Search:
        own = self.database
        return Search(own.radio_map, own.log_prior, own.block_count, self.rule.candidates)

    @cached_property
    def _detection(self) -> tuple[Floats, Floats]:
        """Padded tables of the log odds of hearing a radio, and the log probability of not."""
        probability = self.database.radio_map.probability
        return logit(probability.clip(_MIN_PROBABILITY, None)), np.log1p(-probability)
