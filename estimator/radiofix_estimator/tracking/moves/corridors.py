"""A floor's drawing as a prior on steps: they stay on walkable ground, and follow its walls."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import shapely
from scipy.ndimage import distance_transform_edt, gaussian_filter

from radiofix_estimator.core.arrays import Floats, Ints, Points, points_of
from radiofix_estimator.core.places import Places
from radiofix_estimator.tracking.moves.parameters import MoveParameters
from radiofix_estimator.tracking.shapes import shape_of
from radiofix_schemas.site import Floor

_MIN_SIDE, _MAX_CELLS = 0.25, 400_000  # of a floor's raster, in metres, and in all
_BORDER = 10.0  # metres of it around the drawing
_MAX_POINTS = 2_000_000  # into which its lines are cut
_FEW_WALLS = 0.003  # metres of wall to a square metre, under which they give no direction
_UNSURVEYED = 0.05  # of the survey's usual density, which is added to it everywhere
_THICKNESS = 0.3  # metres by which a wall is blurred, so that no step misses it
_STRAIGHT = 3.0  # metres; a longer step may have gone round a wall
# The fractions of a step at which walls are looked for.
_ALONG_STEP = np.array([1, 3, 5, 7], np.float32)[:, None, None, None] / 8


class Corridors:
    """The rasters of a site's floors, each made when a device first moves on it."""

    def __init__(self, floors: Mapping[str, Floor], spots: Places, params: MoveParameters) -> None:
        self._floors, self._spots, self._params = floors, spots, params
        self.raster = cache(self._raster)

    def _raster(self, name: str) -> "Raster | None":
        floor = self._floors.get(name)
        if not (floor and (floor.walkable or floor.walls or floor.rooms)):
            return None
        return Raster.of(floor, self._spots.xy[self._spots.floor_names == name], self._params)


@dataclass(frozen=True, eq=False)
class Raster:
    """Flat tables of square cells, in nats. Beyond them, the nearest cell counts."""

    corner: complex
    side: float  # metres
    shape: tuple[int, int]
    place: Floats  # of being in each cell
    surveyed: Floats  # likewise, at a scan
    along: Points  # times e^(−2iθ), for a step in the direction θ
    square: Points  # times e^(−4iθ)
    walls: Floats | None  # for each metre gone in it

    @classmethod
    def of(cls, floor: Floor, spots: Floats, params: MoveParameters) -> Self:
        """`spots` are where it was surveyed. With no walls or walkable areas, its rooms guide."""
        walkable = shapely.union_all([shape_of(polygon) for polygon in floor.walkable])
        walls = shapely.MultiLineString([wall.coordinates for wall in floor.walls])
        lines = [walls, walkable.boundary]
        if not (floor.walls or floor.walkable):
            lines = [shape_of(room.geometry).boundary for room in floor.rooms]
        low, high = np.nan_to_num(shapely.total_bounds(lines)).reshape(2, 2)
        low, size = low - _BORDER, high - low + 2 * _BORDER
        side = max(_MIN_SIDE, np.sqrt(size.prod() / _MAX_CELLS), size.max() / _MAX_CELLS)
        width, depth = (size / side + 1).astype(int).tolist()
        grid = _Grid(complex(*low), float(side), (width, depth))

        place, surveyed = np.zeros((2, *grid.shape), np.float32)
        if not walkable.is_empty:
            inside = shapely.contains_xy(walkable, *(low + side * np.indices(grid.shape).T).T)
            beyond = side * (distance_transform_edt(~inside) - distance_transform_edt(inside))
            place[:] = -params.off_limits * np.clip(beyond + params.margin, 0, params.max_depth)
        if not walkable.is_empty and len(spots):
            density = grid.density(points_of(spots), np.ones(len(spots)), params.survey_reach)
            usual = np.square(density).sum() / density.sum()
            surveyed[:] = -params.surveyed * np.log(density / usual + _UNSURVEYED)

        middle, piece = _pieces(lines, side)
        length, turn = abs(piece), np.exp(2j * np.angle(piece))
        total = grid.density(middle, length, params.wall_reach) + _FEW_WALLS
        along = params.along * grid.density(middle, length * turn, params.wall_reach) / total
        square = params.square * grid.density(middle, length * turn**2, params.wall_reach) / total
        crossed = None
        if floor.walls:
            middle, piece = _pieces([walls], side)
            crossed = (-params.crossing * grid.density(middle, abs(piece), _THICKNESS)).astype("f4")
        return cls(*grid, place, surveyed, along.astype("c8"), square.astype("c8"), crossed)

    def log_prior(self, ends: Points, steps: Points, walked: Floats, scanned: Floats) -> Floats:
        """Of steps whose `ends` are measured from the corner. The others weigh each row."""
        grid = _Grid(0j, self.side, self.shape)
        cells, length = grid.cells(ends), abs(steps) + np.float32(1e-6)
        turn = np.square(steps.conj() / length)
        heading = ((self.along.take(cells) + self.square.take(cells) * turn) * turn).real
        prior = walked * (self.place.take(cells) + heading + scanned * self.surveyed.take(cells))
        if self.walls is not None:
            on_the_way = self.walls.take(grid.cells(ends - _ALONG_STEP * steps)).mean(axis=0)
            prior += on_the_way * np.minimum(length, _STRAIGHT)
        return np.asarray(prior)


class _Grid(NamedTuple):
    corner: complex
    side: float
    shape: tuple[int, int]

    def cells(self, points: Points) -> Ints:
        """The flat index of the nearest to each point."""
        at = (points - self.corner) / self.side + (0.5 + 0.5j)
        width, depth = self.shape
        x, y = at.real.clip(0, width - 1), at.imag.clip(0, depth - 1)
        return x.astype(np.intp) * depth + y.astype(np.intp)

    def density(self, points: Points, values: Floats | Points, reach: float) -> Floats:
        """The values' sum to a square metre, with a Gaussian kernel."""
        sums = np.zeros(self.shape, np.result_type(values))
        np.add.at(sums.reshape(-1), self.cells(points), values / self.side**2)
        return np.asarray(gaussian_filter(sums, reach / self.side, truncate=3))


def _pieces(lines: list[shapely.Geometry], side: float) -> tuple[Points, Points]:
    """The middle of each piece of at most a cell's side, and the vector along it."""
    parts = shapely.get_parts(lines)
    side = max(side, shapely.length(parts).sum() / _MAX_POINTS)
    xy, line = shapely.get_coordinates(shapely.segmentize(parts, side), return_index=True)
    points, joined = points_of(xy), line[1:] == line[:-1]
    return ((points[1:] + points[:-1]) / 2)[joined], np.diff(points)[joined]
