"""Transmitters that do not stay in one place, such as the surveyor's own phone."""

import numpy as np

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.radio_map.cells import Cells

_SIDE = 2.0  # metres; cells of this side average out fading
_LOUD = -55.0  # dBm, which a fixed transmitter reaches only nearby
_MOSTLY = 0.7  # of the cells that heard a hotspot, it is loud in at least this share
_FEWEST_CELLS = 12  # where it is loud, to judge by
_SMALLEST_SPAN = 6.0  # metres from their middle that half of those cells lie beyond
_FLAT = 4.0  # dB; a fixed transmitter is louder than this at one end of the area or in its middle


def hotspots(survey: Scans) -> list[str]:
    """Transmitters that are loud nearly wherever they are heard, and evenly over a wide area."""
    if not survey.has_xy.any():
        return []
    cells = Cells.gather(survey.take(survey.has_xy), _SIDE)
    heard = cells.heard > 0
    loud = (heard & (cells.level >= _LOUD)).sum(axis=1)
    found = [
        survey.transmitters[i]
        for i in np.flatnonzero(loud >= np.maximum(_FEWEST_CELLS, _MOSTLY * heard.sum(axis=1)))
        if _is_even(cells.places.xy[heard[i]], cells.level[i, heard[i]])
    ]
    return found if len(found) < len(survey.transmitters) / 2 else []  # else the site is just loud


def _is_even(xy: Floats, level: Floats) -> bool:
    offsets = xy - np.median(xy, axis=0)
    distance = np.linalg.norm(offsets, axis=1)
    if np.median(distance) < _SMALLEST_SPAN:
        return False
    halves = (offsets[:, 0], offsets[:, 1], distance - np.median(distance))
    steps = [
        np.median(level[side > 0]) - np.median(level[side <= 0])
        for side in halves
        if (side > 0).any()
    ]
    return bool(np.abs(steps).max() < _FLAT)
