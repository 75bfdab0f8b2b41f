"""Gaussian process regression from a survey to a radio map, solved one tile of cells at a time.

The posterior mean is K (K + N)⁻¹ y, with K = σ² exp(−distance / length scale) and N the noise.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import sposv

from radiofix_estimator.core import Floats, Ints
from radiofix_estimator.radio_map.cells import Cells

_TILE = 192  # cells solved together, so that the cost is linear in the survey's size
_CORE = 128  # of which this many, nearest the middle, keep the result

_RSSI_LENGTH_SCALE = 12.0  # metres
_RSSI_SIGMA = 8.0  # dB by which a transmitter's RSSI varies over a floor
_CELL_NOISE = 1.0  # dB peculiar to a cell, however often it is scanned
_SCAN_NOISE = 3.0  # dB peculiar to a scan
_PRIOR_MARGIN = 4.0  # dB off the prior mean: RSSI is weaker far from where it was heard
_WEAK_PERCENTILE = 5  # of all RSSI values, which counts as barely heard

_DETECTION_LENGTH_SCALE = 10.0  # metres
_DETECTION_NOISE = 0.7  # noise variance of a one-scan cell, relative to the kernel's variance


def smooth(cells: Cells, distances: Floats) -> tuple[Floats, Floats]:
    """The detection probability, and the mean RSSI if detected, as (transmitters, cells)."""
    heard = cells.heard > 0
    weak = np.percentile(cells.survey.levels, _WEAK_PERCENTILE)
    usual = (cells.rssi.sum(axis=1) + weak) / (heard.sum(axis=1) + 1)
    prior_mean = ((usual + weak) / 2 - _PRIOR_MARGIN).astype(np.float32)[:, None]
    probability, rssi = np.zeros((2, *heard.shape), np.float32)
    for tile, core in _tiles(distances):
        audible = np.flatnonzero(heard[:, tile].any(axis=1))
        within, kept = np.ix_(audible, tile), np.ix_(audible, tile[core])
        metres, counts = distances[np.ix_(tile, tile)], cells.heard[within]
        probability[kept] = _detection_probability(metres, counts, cells.scans[tile])[:, core]
        rssi[kept] = _rssi(metres, counts, cells.rssi[within] - prior_mean[audible])[:, core]
    return probability, rssi + prior_mean


def _tiles(distances: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Overlapping sets of cells, each with the positions in it of those that keep its result."""
    pending = np.ones(len(distances), np.bool_)
    while pending.any():
        first = pending.argmax()
        tile = np.lexsort((np.arange(len(distances)) != first, distances[first]))[:_TILE]
        tile = tile[np.isfinite(distances[first, tile])]
        core = np.flatnonzero(pending[tile[:_CORE] if len(tile) == _TILE else tile])
        pending[tile[core]] = False
        yield tile, core


def _detection_probability(metres: Floats, heard: Floats, scans: Floats) -> Floats:
    """One solve serves every transmitter, since not hearing one is an observation too."""
    covariance = _kernel(metres, _DETECTION_LENGTH_SCALE)
    noisy = covariance + np.diag(_DETECTION_NOISE / np.sqrt(scans))
    return np.asarray((heard / scans) @ np.linalg.solve(noisy, covariance))


def _rssi(metres: Floats, heard: Floats, observed: Floats) -> Floats:
    """Each transmitter has a process of its own, over the cells that heard it."""
    covariance = _RSSI_SIGMA**2 * _kernel(metres, _RSSI_LENGTH_SCALE)
    weights = np.zeros_like(observed)
    for weight, counts, rssi in zip(weights, heard, observed, strict=True):
        at = np.flatnonzero(counts)
        noisy = covariance[at][:, at]
        noisy.flat[:: len(at) + 1] += _CELL_NOISE**2 + _SCAN_NOISE**2 / counts[at]
        weight[at] = sposv(noisy, rssi[at], overwrite_a=True)[1]
    return np.asarray(weights @ covariance)


def _kernel(metres: Floats, length_scale: float) -> Floats:
    """The exponential kernel, kept above the subnormal numbers that slow a solver down."""
    return np.asarray(np.exp(-np.minimum(metres / length_scale, 20)))
