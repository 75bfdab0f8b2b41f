"""Where a device can stand on a floor, and where it can get to in one step."""

import numpy as np
import shapely

from radiofix_estimator.core.arrays import Bools
from radiofix_estimator.tracking.raster import shape_of
from radiofix_estimator.tracking.trackers.base import Points
from radiofix_schemas.site import Floor

_CLEARANCE = 0.05  # metres kept from a walkable area's edge, so that rounding stays inside it
_LOOK_AROUND = 2.0  # metres by which the search for a door reaches behind the start
_TURNS = np.arange(1, 65)
_SPIRAL = _TURNS / len(_TURNS) * np.exp(2.4j * _TURNS)  # fills a unit circle, from the middle out


class Walls:
    """One floor's walls and walkable areas. Points are complex numbers, x + iy."""

    def __init__(self, floor: Floor) -> None:
        walls = shapely.MultiLineString([wall.coordinates for wall in floor.walls])
        walkable = shapely.union_all([shape_of(polygon) for polygon in floor.walkable])
        self._inner = walkable.buffer(-_CLEARANCE, join_style="mitre")
        self._barriers = shapely.multilinestrings(shapely.get_parts([walls, walkable.boundary]))
        shapely.prepare([self._inner, self._barriers])

    def stand(self, point: complex) -> complex:
        """The point, or else the nearest that is walkable."""
        if self._inner.is_empty or shapely.contains_xy(self._inner, point.real, point.imag):
            return point
        line = shapely.shortest_line(self._inner, shapely.Point(point.real, point.imag))
        return complex(*line.coords[0])

    def step(self, start: complex, goal: complex, slack: float, *, may_turn: bool) -> complex:
        """The goal, or if a wall is in the way, a point near it that is in sight of the start.

        That is the nearest one if it is within `slack` metres. Otherwise it is the nearest that
        has the goal in sight too, as in a doorway, if there is one. A step that `may_turn` goes
        on from there to the goal.
        """
        if self._in_sight(start, np.array([goal]))[0]:
            return goal
        tries = np.round(goal + _SPIRAL * (abs(goal - start) + _LOOK_AROUND), 3)  # as published
        tries = tries[self._in_sight(start, tries)]
        if not len(tries):  # the start is on a wall, and so on neither side of it
            return goal
        nearest = min(start, tries[0], key=lambda point: abs(goal - point))
        if abs(goal - nearest) <= slack:
            return complex(nearest)
        doorways = tries[self._in_sight(goal, tries)]
        if not len(doorways):
            return complex(nearest)
        return goal if may_turn else complex(doorways[0])

    def _in_sight(self, start: complex, ends: Points) -> Bools:
        lines = np.full((len(ends), 2, 1), start, np.complex128)
        lines[:, 1, 0] = ends
        crossed = shapely.intersects(self._barriers, shapely.linestrings(lines.view(np.float64)))
        return np.asarray(~crossed)
