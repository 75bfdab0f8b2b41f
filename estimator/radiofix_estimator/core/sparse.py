"""Scans as sparse matrices, so that a sum over each scan's readings is a matrix product."""

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.core.arrays import Bools, Floats
from radiofix_estimator.core.scans import Scans


def to_matrix(scans: Scans, values: Floats | None = None, *, fast: bool = False) -> csr_array:
    """A value for each reading, by default 1, as (scans, transmitters).

    It is float64 and sorted, so that no sum depends on the order of readings, unless `fast`.
    """
    dtype = np.float32 if fast else np.float64
    data = np.ones(len(scans.levels), dtype) if values is None else np.asarray(values, dtype)
    matrix = csr_array((data, scans.columns, scans.starts), (len(scans), len(scans.transmitters)))
    return matrix if fast else matrix.sorted_indices()


def unheard_offline(scans: Scans, offline: Bools) -> csr_array:
    """1 where an offline transmitter was not heard, as (scans, transmitters)."""
    unheard = np.tile(offline, (len(scans), 1))
    unheard[scans.rows, scans.columns] = False
    return csr_array(unheard, dtype=np.float64)


def sum_by_scan(scans: Scans, weights: Floats | None = None) -> csr_array:
    """The float32 matrix (scans, readings) that takes a weighted sum over each scan's readings."""
    count = len(scans.levels)
    data = np.ones(count, np.float32) if weights is None else weights
    return csr_array((data, np.arange(count), scans.starts), (len(scans), count))
