"""Gaussian processes that smooth a survey into a map, a tile of cells at a time."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import sposv

from radiofix_estimator.core.arrays import Floats, Ints
from radiofix_estimator.radio_map.cells import Cells

_TILE = 192  # cells solved together, so that cost grows only in step with the survey
_CORE = 128  # of which this many, nearest the middle, keep the result

_LEVEL_REACH = 12.0  # metres over which levels stay alike
_LEVEL_SPREAD = 8.0  # dB by which a transmitter's level varies over a floor
_CELL_NOISE = 1.0  # dB peculiar to a cell, however often it is scanned
_SCAN_NOISE = 3.0  # dB peculiar to a scan
_FADE = 4.0  # dB; far from where it was heard, a transmitter is weaker than where it was
_WEAK = 5  # the percentile of all levels that counts as barely heard

_CHANCE_REACH = 10.0  # metres over which the chance of hearing stays alike
_CHANCE_NOISE = 0.7  # of one scan, as a share of the chance's variance over a floor


def smooth(cells: Cells, apart: Floats) -> tuple[Floats, Floats]:
    """The chance of hearing, and the level when heard, as (transmitters, cells)."""
    heard = cells.heard > 0
    weak = np.percentile(cells.survey.levels, _WEAK)
    usual = (cells.level.sum(axis=1) + weak) / (heard.sum(axis=1) + 1)
    far = ((usual + weak) / 2 - _FADE).astype(np.float32)[:, None]
    chance, level = np.zeros((2, *heard.shape), np.float32)
    for tile, core in _tiles(apart):
        audible = np.flatnonzero(heard[:, tile].any(axis=1))
        within, kept = np.ix_(audible, tile), np.ix_(audible, tile[core])
        metres, counts = apart[np.ix_(tile, tile)], cells.heard[within]
        chance[kept] = _chance(metres, counts, cells.scans[tile])[:, core]
        level[kept] = _level(metres, counts, cells.level[within] - far[audible])[:, core]
    return chance, level + far


def _tiles(apart: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Overlapping sets of cells, each with the positions in it of the cells that it settles."""
    unsettled = np.ones(len(apart), np.bool_)
    while unsettled.any():
        first = unsettled.argmax()
        tile = np.lexsort((np.arange(len(apart)) != first, apart[first]))[:_TILE]
        tile = tile[np.isfinite(apart[first, tile])]
        core = np.flatnonzero(unsettled[tile[:_CORE] if len(tile) == _TILE else tile])
        unsettled[tile[core]] = False
        yield tile, core


def _chance(metres: Floats, heard: Floats, scans: Floats) -> Floats:
    """One process serves every transmitter, since silence is an observation too."""
    alike = _alike(metres, _CHANCE_REACH)
    noisy = alike + np.diag(_CHANCE_NOISE / np.sqrt(scans))
    return np.asarray((heard / scans) @ np.linalg.solve(noisy, alike))


def _level(metres: Floats, heard: Floats, levels: Floats) -> Floats:
    """Each transmitter has a process of its own, over the cells that heard it."""
    alike = _LEVEL_SPREAD**2 * _alike(metres, _LEVEL_REACH)
    pulls = np.zeros_like(levels)
    for pull, counts, level in zip(pulls, heard, levels, strict=True):
        at = np.flatnonzero(counts)
        noisy = alike[at][:, at]
        noisy.flat[:: len(at) + 1] += _CELL_NOISE**2 + _SCAN_NOISE**2 / counts[at]
        pull[at] = sposv(noisy, level[at], overwrite_a=True)[1]
    return np.asarray(pulls @ alike)


def _alike(metres: Floats, reach: float) -> Floats:
    """The exponential kernel, held above the tiny numbers that slow a solver down."""
    return np.asarray(np.exp(-np.minimum(metres / reach, 20)))
