"""Finds two transmitters that have swapped places, at a site that has only a few.

There each spoils the fixes that the other is judged by, so both must be left out together.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, hstack

from radiofix_estimator.constants import Relearning
from radiofix_estimator.core import Ints
from radiofix_estimator.relearning.assignment import Assignment
from radiofix_estimator.relearning.evidence import Evidence
from radiofix_estimator.relearning.prediction import FEW, Predicted
from radiofix_estimator.relearning.sample import Sample
from radiofix_estimator.relearning.significance import discoveries, z_score

_TRIED = 6  # pairs, which is all of them in a home with four receivers
_MIN_IDS = 4  # so that two are left to locate by


def with_swap(sample: Sample, before: Assignment, rule: Relearning) -> Assignment:
    """With the likeliest swap, if it holds."""
    heard = np.bincount(sample.scans.columns, minlength=len(before.ids)) > 0
    ids = np.flatnonzero(before.anchors & ~before.vanished & heard)
    if not _MIN_IDS <= len(ids) <= FEW:
        return before
    options = np.tile(before.maps[ids], (len(heard), 1))
    fold = np.full(len(heard), -1)
    fold[ids] = np.arange(len(ids))
    alone = _evidence(sample, before, fold, options, rule)
    scores = alone.by_id(alone.mapped(rule.gain_share * alone.mean_residual))[ids]
    scores -= scores.diagonal()[:, None]
    pairs = np.column_stack(np.triu_indices(len(ids), 1))
    tried = ids[pairs[np.argsort(-(scores + scores.T)[*pairs.T])[:_TRIED]]]

    gained = csr_array(hstack([_gained(sample, before, pair, rule) for pair in tried]))
    totals = gained.sum(axis=0) * discoveries(z_score(sample, gained), len(tried), rule)
    return _swapped(before, tried[totals.argmax()]) if totals.max() > 0 else before


def _gained(sample: Sample, before: Assignment, pair: Ints, rule: Relearning) -> csr_array:
    """(scans, 1): the evidence for the swap, at the fixes of all the others."""
    after, ids = _swapped(before, pair), np.arange(len(before.ids))
    options, both = np.column_stack([before.maps, after.maps]), np.isin(ids, pair)
    evidence = _evidence(sample, before, both - 1, options, rule)
    was, now = (
        evidence.of(each, each.gain + rule.gain_share * (residual - each.gain), evidence.unmapped)
        for each, residual in zip((before, after), evidence.mean_residual.T, strict=True)
    )
    return csr_array((now - was) @ both[:, None])


def _evidence(
    sample: Sample, before: Assignment, fold: Ints, options: Ints, rule: Relearning
) -> Evidence:
    predicted = Predicted.of(sample.scans, before, before.anchors, fold, options)
    return Evidence(sample, options, predicted, rule)


def _swapped(before: Assignment, pair: Ints) -> Assignment:
    maps = before.maps.copy()
    maps[pair] = maps[pair[::-1]]
    return replace(before.without(np.isin(np.arange(len(maps)), pair)), maps=maps)
