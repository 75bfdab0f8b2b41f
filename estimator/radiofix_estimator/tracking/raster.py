"""A floor's drawn rooms and zones as a grid, so that thousands of places are looked up at once."""

from typing import NamedTuple

import numpy as np
import shapely

from radiofix_estimator.core.arrays import Floats, Ints
from radiofix_schemas.geometry import Polygon
from radiofix_schemas.site import Floor

_FINEST_CELL = 0.05  # metres
_CELLS_ACROSS = 1_000  # at most, which makes cells of 25 cm in a large mall


class Face(NamedTuple):
    """What covers one part of a floor."""

    room: str = ""
    zones: tuple[str, ...] = ()


class Raster:
    """Each cell holds the number of a face. Face 0 is where nothing is drawn."""

    def __init__(self, floor: Floor) -> None:
        rooms = [(room.name, shape_of(room.geometry)) for room in floor.rooms]
        zones = [(zone.name, shape_of(zone.geometry)) for zone in floor.zones]
        corners = np.concatenate(
            [area.geometry.coordinates[0] for area in (*floor.rooms, *floor.zones)]
        )
        self._cell = max(_FINEST_CELL, np.ptp(corners, axis=0).max() / _CELLS_ACROSS)
        # A rim of empty cells answers for everything further out, and the odd fraction keeps
        # the centres of cells off edges that were drawn at round numbers.
        self._origin = corners.min(axis=0) - 1.01 * self._cell
        self._grid = np.zeros(self._index(corners.max(axis=0)) + 2, np.int32)
        self.faces = [Face()]
        # The smallest goes last, so a room drawn inside another is the one that counts.
        for name, shape in sorted(rooms, key=lambda room: -room[1].area):
            self._paint(shape, Face(room=name))
        for name, shape in zones:
            self._paint(shape, Face(zones=(name,)))

    def faces_at(self, xy: Floats) -> Ints:
        """The face at each of (n, 2) points."""
        cells = np.clip(self._index(xy), 0, np.array(self._grid.shape) - 1)
        return self._grid[cells[:, 0], cells[:, 1]]

    def _index(self, xy: Floats) -> Ints:
        return np.asarray(np.floor((xy - self._origin) / self._cell), np.int64)

    def _paint(self, shape: shapely.Geometry, added: Face) -> None:
        if shape.is_empty:
            return
        low, high = self._index(np.reshape(shape.bounds, (2, 2)))
        window = np.s_[low[0] : high[0] + 1, low[1] : high[1] + 1]
        x, y = (np.mgrid[window] + 0.5) * self._cell + self._origin[:, None, None]
        inside = shapely.contains_xy(shape, x, y)
        covered, which = np.unique(self._grid[window][inside], return_inverse=True)
        self._grid[window][inside] = len(self.faces) + which
        for face in [self.faces[number] for number in covered]:
            self.faces.append(Face(added.room or face.room, face.zones + added.zones))


def shape_of(polygon: Polygon) -> shapely.Geometry:
    """A drawn polygon, mended if its outline crosses itself."""
    outline, *holes = polygon.coordinates
    return shapely.make_valid(
        shapely.Polygon(outline, holes), method="structure", keep_collapsed=False
    )
