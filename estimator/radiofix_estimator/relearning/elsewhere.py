"""Which recent scans were made somewhere that the survey missed. They are no evidence of a change.

A transmitter that has moved spoils one reading of a scan. A place with no map spoils most of them.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.constants import Relearning
from radiofix_estimator.core import Bools, Floats, Ints, Scans
from radiofix_estimator.core.sparse import to_matrix
from radiofix_estimator.relearning.assignment import Assignment
from radiofix_estimator.relearning.prediction import agreement, device_terms, moments

_FAINT = -95.0  # dBm; a reading counts by the dB above this at which it is heard or predicted
_LIKELY = 0.25  # the probability of detection from which a reading is fully predicted
_NEIGHBOURS = 10  # scans that sound alike, over which one scan's fit is averaged
_AT_ONCE = 512  # scans that are compared with all others


def off_survey(scans: Scans, assignment: Assignment, rule: Relearning) -> Bools:
    """Those where, by the scans that sound like them, most readings fit no place of the maps.

    None is, by a model that has no survey to be off.
    """
    if not len(assignment.model.provenance.digests):
        return np.zeros(len(scans), np.bool_)
    least = rule.min_fit if len(assignment.model.provenance.xy) else rule.min_room_fit
    return np.asarray(fit_of(scans, assignment, rule)[_alike(scans)].mean(axis=1) < least)


def _alike(scans: Scans) -> Ints:
    """(scans, k): each with its nearest neighbours by the cosine of their RSSI. No map is used."""
    features = to_matrix(scans, _strength(scans.levels) ** 1.5)
    features = csr_array(features / np.sqrt((features * features).sum(axis=1) + 1e-9)[:, None])
    count = min(_NEIGHBOURS, len(scans))
    parts = (features[at : at + _AT_ONCE] @ features.T for at in range(0, len(scans), _AT_ONCE))
    return np.concatenate([np.argpartition(one.toarray(), -count)[:, -count:] for one in parts])


def fit_of(scans: Scans, assignment: Assignment, rule: Relearning) -> Floats:
    """(scans,): the fraction of its readings of the survey's ids that are as predicted."""
    known, posterior, online = assignment.locate(scans, assignment.anchors)
    fit = np.zeros(len(scans))
    for rows, at in moments(assignment.model, posterior):
        own = known.take(rows)
        pairs, nearest = (
            (own.rows, own.columns),
            (at.probability * _strength(at.rssi)).argmax(axis=1),
        )
        # A step towards the nearest transmitter makes it far louder than any map has it.
        most = np.where(own.columns == nearest[own.rows], at.rssi[pairs] + rule.tolerance, np.inf)
        own = replace(own, levels=np.minimum(own.levels, most))
        rssi = own.levels - device_terms(own, at, online)[0][own.rows]
        weight = _strength(np.maximum(rssi, at.rssi[pairs]))
        likely = np.minimum(at.probability[pairs] / _LIKELY, 1)
        agrees = likely * agreement(rssi - at.rssi[pairs], rule)
        fit[rows] = own.sums(weight * agrees) / (own.sums(weight) + 1e-9)
    return fit


def _strength(rssi: Floats) -> Floats:
    return np.asarray(np.maximum(rssi - _FAINT, 3))
