"""Map constraints: positions stay on walkable ground, and steps do not cross walls."""

import math
from collections.abc import Mapping

import numpy as np
import shapely

from radiofix_estimator.core.arrays import Bools, Points
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.shapes import shape_of
from radiofix_estimator.tracking.track import Belief, Output
from radiofix_estimator.tracking.trackers.base import SIGMAS_95
from radiofix_schemas.site import Floor

_SPIRAL = np.arange(1, 65) / 64 * np.exp(2.4j * np.arange(1, 65))  # fills the unit disc, outwards


class Walls:
    """A site's walls and walkable areas, by floor. Points are complex numbers, x + iy."""

    def __init__(self, floors: Mapping[str, Floor], params: Parameters) -> None:
        self._params = params
        self.walkable: dict[str, shapely.Geometry] = {}
        self._barriers: dict[str, shapely.Geometry] = {}
        for name, floor in floors.items():
            walls = shapely.MultiLineString([wall.coordinates for wall in floor.walls])
            walkable = shapely.union_all([shape_of(polygon) for polygon in floor.walkable])
            if inner := walkable.buffer(-params.clearance, join_style="mitre"):
                self.walkable[name] = inner
            if floor.walls or floor.walkable:
                parts = shapely.get_parts([walls, walkable.boundary])
                self._barriers[name] = shapely.multilinestrings(parts)
        shapely.prepare([*self.walkable.values(), *self._barriers.values()])

    def nearest_walkable(self, floor: str, point: complex) -> complex:
        """The point itself, if it is walkable or the floor has no walkable areas."""
        walkable = self.walkable.get(floor)
        if walkable is None or shapely.contains_xy(walkable, point.real, point.imag):
            return point
        line = shapely.shortest_line(walkable, shapely.Point(point.real, point.imag))
        return complex(*line.coords[0])

    def constrain(
        self, belief: Belief, floor: str, last: Output, gap: float
    ) -> tuple[complex, float, float]:
        """The position, radius95 and seconds blocked of a step from `last` towards a belief."""
        params, goal = self._params, complex(belief.x, belief.y)
        radius = SIGMAS_95 * math.sqrt(belief.noise + belief.bias)
        if floor not in self._barriers or not math.isfinite(belief.x):
            return goal, radius, 0.0
        goal, sigma = self.nearest_walkable(floor, goal), radius / SIGMAS_95
        if floor != last.floor or not math.isfinite(last.x):
            return goal, radius, 0.0
        slack = params.wall_slack * sigma
        point = self._step(floor, complex(last.x, last.y), goal, slack, gap)
        shortfall = abs(goal - point)
        clearly_across = shortfall > sigma and last.blocked >= params.min_blocked
        if clearly_across or last.blocked + gap > params.max_blocked:
            return goal, radius, 0.0  # the track was wrong, or used a door that was not found
        return (
            point,
            math.hypot(radius, shortfall),
            last.blocked + gap if shortfall > slack else 0.0,
        )

    def _step(self, floor: str, start: complex, goal: complex, slack: float, gap: float) -> complex:
        """The goal, or if a wall is in the way, a point near it in line of sight of the start.

        That is the nearest one if it is within `slack` metres. Otherwise it is the nearest that
        sees the goal too, as in a doorway, if there is one; a long gap goes on to the goal.
        """
        if self._visible(floor, start, np.array([goal]))[0]:
            return goal
        reach = abs(goal - start) + self._params.door_search
        candidates = np.round(goal + _SPIRAL * reach, 3)  # as published
        candidates = candidates[self._visible(floor, start, candidates)]
        if not len(candidates):  # the start is on a wall, and so on neither side of it
            return goal
        nearest = complex(min(start, candidates[0], key=lambda point: abs(goal - point)))
        if abs(goal - nearest) <= slack:
            return nearest
        doorways = candidates[self._visible(floor, goal, candidates)]
        if not len(doorways):
            return nearest
        return goal if gap > self._params.turn_gap else complex(doorways[0])

    def _visible(self, floor: str, start: complex, ends: Points) -> Bools:
        coordinates = np.full((len(ends), 2, 1), start, np.complex128)
        coordinates[:, 1, 0] = ends
        lines = shapely.linestrings(coordinates.view(np.float64))
        return np.asarray(~shapely.intersects(self._barriers[floor], lines))
