"""Scans as sparse matrices, so that a sum over each scan's readings is a matrix product."""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.core.arrays import Bools, Floats, Ints
from radiofix_estimator.core.scans import Scans

_empty = lru_cache(256)(csr_array)  # by shape


def from_rows(data: Floats, columns: Ints, starts: Ints, width: int) -> csr_array:
    """A batch's CSR matrix, without SciPy's checks, which cost a lone scan more than products."""
    matrix = csr_array.__new__(csr_array)
    vars(matrix).update(vars(_empty((len(starts) - 1, width))))
    matrix.data, matrix.indices, matrix.indptr = data, columns, starts
    return matrix


def to_matrix(scans: Scans, values: Floats | None = None, *, fast: bool = False) -> csr_array:
    """A value for each reading, by default 1, as (scans, transmitters).

    It is float64 and sorted, so that no sum depends on the order of readings, unless `fast`.
    """
    dtype = np.float32 if fast else np.float64
    data: Floats = np.ones(len(scans.levels), dtype) if values is None else values.astype(dtype)
    parts, width = (data, scans.columns, scans.starts), len(scans.transmitters)
    if fast:
        return from_rows(*parts, width)
    return csr_array(parts, (len(scans), width)).sorted_indices()


def unheard_offline(scans: Scans, offline: Bools) -> csr_array:
    """1 where an offline transmitter was not heard, as (scans, transmitters)."""
    unheard = np.tile(offline, (len(scans), 1))
    unheard[scans.rows, scans.columns] = False
    return csr_array(unheard, dtype=np.float64)


def sum_by_scan(scans: Scans, weights: Floats | None = None) -> csr_array:
    """The float32 matrix (scans, readings) that takes a weighted sum over each scan's readings."""
    count = len(scans.levels)
    data = np.ones(count, np.float32) if weights is None else weights
    return from_rows(data, np.arange(count), scans.starts, count)
