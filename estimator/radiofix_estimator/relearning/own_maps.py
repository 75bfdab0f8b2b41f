"""What an id's readings would be with no map from the survey: the alternative to every match."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from radiofix_estimator.core import Floats
from radiofix_estimator.core.sparse import to_matrix
from radiofix_estimator.radio_map.cells import coordinates
from radiofix_estimator.relearning.sample import Sample

_NEIGHBOURS = 8  # places that one is predicted from
_PRIOR = 0.3  # scans that the mean over all places counts as


def everywhere(sample: Sample, rssi: Floats) -> tuple[Floats, Floats]:
    """For each reading, the rate and RSSI of an id that is heard alike wherever the scan is."""
    ids, weight = sample.scans.columns, sample.weight[sample.scans.rows]
    heard, total = np.bincount(ids, weight)[ids], np.bincount(ids, weight * rssi)[ids]
    return heard / sample.weight.sum(), total / heard


def nearby(sample: Sample, rssi: Floats) -> tuple[Floats, Floats]:
    """Likewise, from the scans at the nearest other places."""
    scans, (numbers, place) = sample.scans, np.unique(sample.place, return_inverse=True)
    by_place = csr_array((sample.weight, (place, np.arange(len(scans)))))
    count = by_place.sum(axis=1)
    centres = by_place @ coordinates(sample.fixes) / count[:, None]
    nearest = min(_NEIGHBOURS + 1, len(numbers))
    metres, others = KDTree(centres).query(centres, range(1, nearest + 1))
    own = np.arange(len(numbers))[:, None]
    metres = np.where(others == own, np.inf, metres + 1)
    closeness = np.nan_to_num(np.minimum(metres.min(axis=1, keepdims=True), 1e3) / metres) ** 2
    starts = nearest * np.arange(len(numbers) + 1)
    near = csr_array((closeness.ravel(), others.ravel(), starts), (len(numbers),) * 2)
    near = csr_array(near @ by_place)
    at = place[scans.rows], scans.columns
    heard, total = ((near @ to_matrix(scans, values))[at] for values in (None, rssi))
    rate, mean = everywhere(sample, rssi)
    return (
        (heard + _PRIOR * rate) / (near.sum(axis=1)[at[0]] + _PRIOR),
        (total + _PRIOR * mean) / (heard + _PRIOR),
    )
