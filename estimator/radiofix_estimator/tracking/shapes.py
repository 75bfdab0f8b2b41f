"""Drawn polygons as shapely geometry, with an index for finding those that hold a point."""

from collections.abc import Iterable, Iterator

import numpy as np
import shapely

from radiofix_estimator.core.arrays import Floats, Ints
from radiofix_schemas.geometry import Polygon
from radiofix_schemas.site import Area

_MAX_PAIRS = 2**19  # of a point and a polygon, tested at once; it bounds memory where many overlap


class Shapes:
    """One floor's rooms, or its zones, from the largest down. An edge is part of its polygon."""

    def __init__(self, areas: Iterable[Area]) -> None:
        shapes = {area.name: shape_of(area.geometry) for area in areas}
        self.names = sorted(shapes, key=lambda name: -shapes[name].area)
        self._index = {name: at for at, name in enumerate(self.names)}
        self._tree = shapely.STRtree([shapes[name] for name in self.names])
        shapely.prepare(self._tree.geometries)

    def shape(self, name: str) -> shapely.Geometry:
        """One polygon."""
        return self._tree.geometries[self._index[name]]

    def smallest(self, x: float, y: float) -> str | None:
        """The name of the smallest polygon that holds one point."""
        holding = self._tree.query(shapely.points(x, y), "intersects")
        return self.names[holding.max()] if len(holding) else None

    def holding(self, xy: Floats) -> Iterator[tuple[Ints, Ints]]:
        """Each of (n, 2) points paired with each polygon that holds it, as indices, in parts."""
        step = _MAX_PAIRS // len(self.names)
        for start in range(0, len(xy), step):
            point, shape = self._tree.query(shapely.points(xy[start : start + step]))
            inside = shapely.intersects_xy(self._tree.geometries[shape], xy[start + point])
            yield start + point[inside], shape[inside]

    def smallest_at(self, xy: Floats) -> Ints:
        """The index of the smallest polygon that holds each of (n, 2) points, or −1."""
        smallest = np.full(len(xy), -1)
        for point, shape in self.holding(xy):
            np.maximum.at(smallest, point, shape)
        return smallest


def shape_of(polygon: Polygon) -> shapely.Geometry:
    """A drawn polygon, repaired if its outline crosses itself."""
    outline, *holes = polygon.coordinates
    return shapely.make_valid(
        shapely.Polygon(outline, holes), method="structure", keep_collapsed=False
    )
