"""How many drawn walls a signal passes through."""

import numpy as np
import shapely

from radiofix_estimator.core import Floats, Ints, Places
from radiofix_estimator.core.arrays import Points
from radiofix_estimator.core.layout import Layout

_NEAREST = 256  # segments that are tried for each radio, which keeps the cost linear
_THICKNESS = 0.5  # metres; lines so close along a ray are the two faces of one wall
_MAX_WALLS = 6.0  # beyond a few, a signal comes round by corridors and windows


def walls_between(layout: Layout, radio: Ints, ends: Places) -> Floats:
    """Along the ray from each of the layout's radios to each end, and 0 for one between floors.

    On a floor with no drawn walls, the outlines of its rooms stand for them.
    """
    walls, radios, floors = np.zeros(len(radio)), layout.places, ends.floor_names
    segments = {floor: _segments(layout, floor) for floor in radios.floors}
    order = np.argsort(radio, kind="stable")
    by_radio = np.split(order, np.bincount(radio, minlength=len(radios)).cumsum()[:-1])
    for rays, xy, floor in zip(by_radio, radios.xy, radios.floor_names, strict=True):
        if len(own := segments[floor] - complex(*xy)):
            own = own[np.argsort(abs(own.mean(axis=1)) - abs(own[:, 1] - own[:, 0]) / 2)[:_NEAREST]]
            here = rays[floors[rays] == floor]
            walls[here] = _crossings(np.asarray((ends.xy[here] - xy) @ [1, 1j], complex), own)
    return np.asarray(_MAX_WALLS * np.tanh(walls / _MAX_WALLS))


def _segments(layout: Layout, floor: str) -> Points:
    """(segments, 2): their ends, as complex numbers."""
    rooms = [shape.boundary for (on, _), shape in layout.rooms.items() if on == floor]
    lines = shapely.get_parts([layout.walls[floor]] if floor in layout.walls else rooms or [None])
    xy, line = shapely.get_coordinates(lines, return_index=True)
    points = xy @ [1, 1j]
    return np.asarray(np.column_stack([points[:-1], points[1:]])[line[:-1] == line[1:]])


def _crossings(ends: Points, segments: Points) -> Ints:
    """Of the rays from the origin. A radio that hangs on a wall is not behind it."""
    start, along, ray = segments[:, 0], segments[:, 1] - segments[:, 0], ends[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        cross = (ray.conj() * along).imag
        on_ray, on_wall = (start.conj() * along).imag / cross, (start.conj() * ray).imag / cross
        crosses = (on_ray > 0) & (on_ray < 1) & (on_wall >= 0) & (on_wall <= 1)
        metres = np.sort(np.where(crosses, on_ray * abs(ray), 0), axis=1)
    return np.asarray((np.diff(metres, axis=1, prepend=0) > _THICKNESS).sum(axis=1))
