"""Whether evidence holds across devices and places, so that no one of either can decide."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from radiofix_estimator.constants import Relearning
from radiofix_estimator.core import Bools, Floats, Ints
from radiofix_estimator.relearning.sample import Sample

OUTVOTED = 4  # with so many devices, the most contrary is left out too: it may be one that lies


def grouping(group: Ints) -> csr_array:
    """The matrix (groups, members) that sums each group. Groups with no member have no row."""
    row = np.unique(group, return_inverse=True)[1]
    return csr_array((np.ones(len(group)), (row, np.arange(len(group)))))


def without_veto(by_device: Floats) -> Floats:
    """The sum of evidence that is (devices, ...claims), without the device most against each."""
    against = by_device.min(axis=0).clip(max=0) * (len(by_device) >= OUTVOTED)
    return np.asarray(by_device.sum(axis=0) - against)


def z_score(sample: Sample, evidence: csr_array) -> Floats:
    """Σ e / √Σ e² over places, for evidence that is (scans, claims).

    It is at most the root of the number of places, however strong the evidence is at each.
    """
    device = np.unique(sample.device, return_inverse=True)[1]
    kept, entries = _counted((grouping(device) @ evidence).toarray()), evidence.tocoo()
    entries.data = entries.data * kept[device[entries.row], entries.col]
    by_place = grouping(sample.place) @ entries.tocsr()
    return np.asarray(by_place.sum(axis=0) / np.sqrt((by_place * by_place).sum(axis=0) + 1e-9))


def discoveries(z: Floats, tests: int, rule: Relearning) -> Bools:
    """Benjamini–Hochberg: a lone change needs more evidence than each of many."""
    ordered = np.sort(z)[::-1][:tests]
    needed = -ndtri(rule.false_discovery_rate * np.arange(1, len(ordered) + 1) / max(tests, 1))
    passed = ordered[ordered >= needed.clip(rule.min_z, rule.max_z)]
    return np.asarray(z >= passed.min(initial=np.inf))


def _counted(by_device: Floats) -> Bools:
    """Which devices count towards each claim, of evidence that is (devices, ...claims)."""
    device = np.arange(len(by_device)).reshape(-1, *[1] * (by_device.ndim - 1))
    kept = (device != by_device.argmax(axis=0)) | (len(by_device) == 1)
    return np.asarray(kept & ((device != by_device.argmin(axis=0)) | (len(by_device) < OUTVOTED)))
