"""Where a device can stand on a floor, and where it can get to in one step."""

import shapely

from radiofix_estimator.tracking.raster import shape_of
from radiofix_schemas.site import Floor

_CLEARANCE = 0.05  # metres kept from a wall, so that rounding never puts a fix across it
_OUTDOORS = 1e4  # metres round the walls that count as open when no walkable area is drawn


class Walls:
    """One floor's walls and walkable areas. Points are complex numbers, x + iy."""

    def __init__(self, floor: Floor) -> None:
        walls = shapely.MultiLineString([wall.coordinates for wall in floor.walls])
        walkable = shapely.union_all([shape_of(polygon) for polygon in floor.walkable])
        if walkable.is_empty:
            walkable = walls.envelope.buffer(_OUTDOORS, join_style="mitre")
        solid = shapely.union_all(
            shapely.buffer(shapely.get_parts(walls), _CLEARANCE, cap_style="square")
        )
        self._walkable = walkable
        self._open = walkable.buffer(-_CLEARANCE, join_style="mitre").difference(solid)
        self._barriers = shapely.multilinestrings(
            shapely.get_parts([walls, shapely.boundary(walkable)])
        )
        shapely.prepare([self._walkable, self._barriers])

    def stand(self, point: complex) -> complex:
        """The point, or else the nearest that is walkable."""
        if self._open.is_empty or shapely.contains_xy(self._walkable, point.real, point.imag):
            return point
        return _nearest(self._open, point)

    def walk(self, start: complex, goal: complex, detour: float) -> complex:
        """The goal, if a way leads there that strays at most `detour` metres from the direct one.

        Otherwise the point nearest the goal that such a way does lead to.
        """
        line = shapely.linestrings([start.real, goal.real], [start.imag, goal.imag])
        if not self._barriers.intersects(line):
            return goal
        nearby = self._open.intersection(line.buffer(detour, quad_segs=2))
        if nearby.is_empty:
            return goal
        pieces = shapely.get_parts(nearby)
        own = pieces[shapely.distance(pieces, shapely.Point(start.real, start.imag)).argmin()]
        return _nearest(own, goal)


def _nearest(shape: shapely.Geometry, point: complex) -> complex:
    line = shapely.shortest_line(shape, shapely.Point(point.real, point.imag))
    return complex(*line.coords[0])
