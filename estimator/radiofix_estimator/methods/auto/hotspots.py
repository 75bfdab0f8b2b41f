"""Transmitters that do not stay in one place, such as the surveyor's own phone."""

import numpy as np

from radiofix_estimator.methods.auto.cells import Cells
from radiofix_estimator.scans import Scans

_SIDE = 2.0  # metres; cells of this side average out fading
_LOUD = -55.0  # dBm, which a fixed transmitter reaches only nearby
_FEWEST_CELLS = 10  # where it is loud, to judge by
_SMALLEST_SPAN = 5.0  # metres from their middle that half of those cells must lie beyond
_FALLING = -0.25  # a fixed transmitter's level and distance are correlated below this


def hotspots(survey: Scans) -> list[str]:
    """Transmitters that are loud over a wide area, and no weaker away from their loudest spot."""
    if not survey.has_xy.any():
        return []
    cells = Cells.gather(survey.take(survey.has_xy), _SIDE)
    loud = (cells.heard > 0) & (cells.level >= _LOUD)
    suspects = np.flatnonzero(loud.sum(axis=1) >= _FEWEST_CELLS)
    found = [survey.transmitters[i] for i in suspects if _travels(cells, int(i))]
    return found if len(found) < len(survey.transmitters) / 2 else []  # else the test is at fault


def _travels(cells: Cells, transmitter: int) -> bool:
    heard = cells.heard[transmitter] > 0
    level, places = cells.level[transmitter, heard], cells.places[heard]
    loud = places.xy[level >= _LOUD]
    if np.median(np.linalg.norm(loud - np.median(loud, axis=0), axis=1)) < _SMALLEST_SPAN:
        return False
    loudest = level.argmax()
    floor = places.floor == places.floor[loudest]
    distance = np.log1p(np.linalg.norm(places.xy[floor] - places.xy[loudest], axis=1))
    others = distance > 0  # the loudest spot is above the rest by its very choice
    if others.sum() < _FEWEST_CELLS - 1:
        return False
    covariance = np.cov(distance[others], level[floor][others])
    return bool(covariance[0, 1] >= _FALLING * np.sqrt(covariance[0, 0] * covariance[1, 1]))
