"""A floor's drawn rooms and zones as a grid, so that thousands of places are looked up at once."""

from typing import NamedTuple

import numpy as np
import shapely

from radiofix_estimator.core.arrays import Floats, Ints
from radiofix_schemas.geometry import Polygon
from radiofix_schemas.site import Floor

_MIN_CELL = 0.05  # metres; finer than any fix
_CELLS_ACROSS = 1_000  # at most, which makes cells of 25 cm in a large mall


class Region(NamedTuple):
    """A part of a floor that lies in one drawn room, or none, and one set of zones."""

    room: str = ""
    zones: tuple[str, ...] = ()


class Raster:
    """Each cell holds an index into `regions`. Region 0 is where nothing is drawn."""

    def __init__(self, floor: Floor) -> None:
        rooms = [(room.name, shape_of(room.geometry)) for room in floor.rooms]
        zones = [(zone.name, shape_of(zone.geometry)) for zone in floor.zones]
        corners = np.concatenate([a.geometry.coordinates[0] for a in floor.rooms + floor.zones])
        self._cell = max(_MIN_CELL, np.ptp(corners, axis=0).max() / _CELLS_ACROSS)
        # Points outside the grid are clipped to a border of empty cells. The extra 0.01 keeps
        # cell centres off edges that were drawn at round numbers.
        self._origin = corners.min(axis=0) - 1.01 * self._cell
        self._grid = np.zeros(self._index(corners.max(axis=0)) + 2, np.int32)
        self.regions = [Region()]
        # The smallest goes last, so a room drawn inside another overwrites it.
        for name, shape in sorted(rooms, key=lambda room: -room[1].area):
            self._paint(shape, Region(room=name))
        for name, shape in zones:
            self._paint(shape, Region(zones=(name,)))

    def regions_at(self, xy: Floats) -> Ints:
        """The region at each of (n, 2) points."""
        cells = np.clip(self._index(xy), 0, np.array(self._grid.shape) - 1)
        return self._grid[cells[:, 0], cells[:, 1]]

    def _index(self, xy: Floats) -> Ints:
        return np.asarray(np.floor((xy - self._origin) / self._cell), np.int64)

    def _paint(self, shape: shapely.Geometry, added: Region) -> None:
        if shape.is_empty:
            return
        low, high = self._index(np.reshape(shape.bounds, (2, 2)))
        window = np.s_[low[0] : high[0] + 1, low[1] : high[1] + 1]
        x, y = (np.mgrid[window] + 0.5) * self._cell + self._origin[:, None, None]
        inside = shapely.contains_xy(shape, x, y)
        covered, which = np.unique(self._grid[window][inside], return_inverse=True)
        self._grid[window][inside] = len(self.regions) + which
        for region in [self.regions[number] for number in covered]:
            self.regions.append(Region(added.room or region.room, region.zones + added.zones))


def shape_of(polygon: Polygon) -> shapely.Geometry:
    """A drawn polygon, repaired if its outline crosses itself."""
    outline, *holes = polygon.coordinates
    return shapely.make_valid(
        shapely.Polygon(outline, holes), method="structure", keep_collapsed=False
    )
