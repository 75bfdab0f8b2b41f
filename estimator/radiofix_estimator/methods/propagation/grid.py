"""A regular grid around known places: where `propagation` looks for devices and transmitters."""

import numpy as np
from scipy.spatial import KDTree

from radiofix_estimator.core import Floats, Places

_MIN_STEP = 0.5  # metres
_MIN_SPACING = 1.0  # metres; a walked survey's places are closer along a walk than between walks


def spacing(places: Places) -> float:
    """The usual distance from a place to the next on its floor, in metres."""
    gaps = np.concatenate([KDTree(xy).query(xy, k=2)[0][:, 1] for xy in _by_floor(places)])
    gaps = gaps[np.isfinite(gaps)]  # a floor's only place has no next
    return max(float(np.median(gaps)), _MIN_SPACING) if len(gaps) else _MIN_SPACING


def grid_near(places: Places, radius: float, limit: int) -> Places:
    """Up to `limit` places within about `radius` metres of these, in the room of the closest."""
    floors = _by_floor(places)
    area = radius**2 * sum(len(_cells(xy, 0.0, radius)) for xy in floors)  # roughly, and too little
    step = max(np.sqrt(area / limit), _MIN_STEP)
    while True:
        grids = [_cells(xy, radius, step) for xy in floors]
        excess = sum(map(len, grids)) / max(limit, len(floors))
        if excess <= 1:
            break
        step *= max(np.sqrt(excess), 1.1)
    closest = np.concatenate(
        [
            np.flatnonzero(places.floor == floor)[KDTree(xy).query(grid)[1]]
            for floor, (xy, grid) in enumerate(zip(floors, grids, strict=True))
        ]
    )
    near = places[closest]
    return Places(np.concatenate(grids), near.floor, near.room, near.floors, near.rooms)


def _by_floor(places: Places) -> list[Floats]:
    return [places.xy[places.floor == floor] for floor in range(len(places.floors))]


def _cells(xy: Floats, radius: float, step: float) -> Floats:
    """Cells are complex numbers here, which `unique` sorts far faster than rows."""
    side = np.arange(-(radius // step), radius // step + 1)
    disc = (side[:, None] + 1j * side).ravel()
    occupied = np.unique(np.round((xy - xy[0]) / step) @ [1, 1j])
    cells = np.unique(occupied[:, None] + disc[np.abs(disc) * step <= radius])
    return np.asarray(xy[0] + step * np.column_stack([cells.real, cells.imag]))
