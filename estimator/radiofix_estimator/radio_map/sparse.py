"""Sums over the readings of each scan, which are sparse matrix products."""

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.core.arrays import Floats, Ints
from radiofix_estimator.core.scans import Scans


def by_transmitter(scans: Scans, values: Floats) -> csr_array:
    """A value of each reading as (scans, transmitters), to multiply a map by."""
    shape = len(scans), len(scans.transmitters)
    return csr_array((values.astype(np.float32), scans.columns, scans.starts), shape)


def by_reading(scans: Scans, weights: Floats) -> csr_array:
    """(scans, readings): multiplying by it gives each scan's weighted sum over its readings."""
    readings = np.arange(len(weights))
    return csr_array(
        (weights.astype(np.float32), readings, scans.starts), (len(scans), len(weights))
    )


def entries(scans: Scans, shortlist: Ints, cells: int) -> Ints:
    """Where each reading meets each of its scan's shortlisted cells, in a flattened map."""
    return (scans.columns * cells)[:, None] + shortlist[scans.rows]
