"""Finds mobile hotspots: transmitters that move with the surveyor, such as their own phone."""

import numpy as np

from radiofix_estimator.core import Floats, Scans
from radiofix_estimator.radio_map.cells import Cells

_SIDE = 2.0  # metres; cells of this side average out fading
_STRONG = -55.0  # dBm, which a fixed transmitter reaches only nearby
_MIN_FRACTION = 0.7  # of the cells that heard a hotspot, in which it is strong
_MIN_CELLS = 12  # in which it is strong
_MIN_SPAN = 6.0  # metres, the median distance of the cells that heard it from their middle
_FLAT = 4.0  # dB; a fixed transmitter differs by more between two halves of that area


def hotspots(survey: Scans) -> list[str]:
    """Transmitters that are strong nearly wherever they are heard, and evenly over a wide area."""
    if not survey.has_xy.any():
        return []
    cells = Cells.gather(survey.take(survey.has_xy), _SIDE)
    rssi = cells.rssi.tocsc()
    heard, strong = (
        np.diff(rssi.indptr),
        np.bincount(cells.rssi.indices, cells.rssi.data >= _STRONG, rssi.shape[1]),
    )
    found = [
        survey.transmitters[i]
        for i in np.flatnonzero(strong >= np.maximum(_MIN_CELLS, _MIN_FRACTION * heard))
        if _is_flat(cells.places.xy[rssi[:, [i]].indices], rssi[:, [i]].data)
    ]
    return found if len(found) < len(survey.transmitters) / 2 else []  # too many to be hotspots


def _is_flat(xy: Floats, rssi: Floats) -> bool:
    offsets = xy - np.median(xy, axis=0)
    distance = np.linalg.norm(offsets, axis=1)
    if np.median(distance) < _MIN_SPAN:
        return False
    halves = (offsets[:, 0], offsets[:, 1], distance - np.median(distance))
    steps = [
        np.median(rssi[side > 0]) - np.median(rssi[side <= 0])
        for side in halves
        if (side > 0).any()
    ]
    return bool(np.abs(steps).max() < _FLAT)
