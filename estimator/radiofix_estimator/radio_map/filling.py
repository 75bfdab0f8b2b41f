"""Cells for the parts of each floor that the survey missed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import KDTree

from radiofix_estimator.constants import Gridding
from radiofix_estimator.core import Floats, Places
from radiofix_estimator.core.layout import Layout

_CELLS_ACROSS = 12  # at least, along the longer side of a site, however few its known places
_MIN_SIDE = 0.25  # metres
_SIDES_PER_REACH = 5  # where known places are further apart than the reach, both grow with them
_GRADING = 2.0  # a cell is split in four if a surveyed one is within this many of its sides
_MAX_DRAWN_REACH = 4.0  # reaches from any known place, beyond which a drawing is not mapped
_QUARTERS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) / 4


def fill(
    surveyed: Places,
    known: Places,
    layout: Layout,
    spacing: float,
    coarsening: float,
    rule: Gridding,
) -> tuple[Places, Floats]:
    """The added cells, each in the room of the nearest surveyed one, and their priors.

    `known` are the `surveyed` cells and the transmitters whose positions are given. Added cells
    are as fine as the survey beside it, and coarser further off, where the map has less detail.
    """
    if not len(known) or not (extent := np.ptp(known.xy, axis=0).max() or _drawn_extent(layout)):
        return known[:0], np.zeros(0)
    reach = max(rule.reach, spacing)
    coarsest = max(rule.max_side, reach / _SIDES_PER_REACH)
    finest = coarsening * max(min(spacing, coarsest, extent / _CELLS_ACROSS), _MIN_SIDE)
    coarsest = finest * 2 ** np.floor(np.log2(max(coarsest / finest, 1)))
    coarsest = coarsest if len(surveyed) else finest
    outline = _closing(known.xy, finest, reach, rule.margin)
    parts = []
    for floor in np.unique(known.floor):
        here = known[known.floor == floor]
        area = _area(outline, here.xy, layout, known.floors[floor], reach)
        named = surveyed[surveyed.floor == floor]
        tree, named = KDTree(named.xy), named if len(named) else here
        labels = KDTree(named.xy)
        for xy, side in _graded_grid(area, tree, finest, coarsest):
            xy = xy[tree.query(xy)[0] > rule.clearance * finest]  # noqa: PLW2901
            added = replace(named[labels.query(xy)[1]], xy=xy)
            parts.append((added, np.full(len(xy), rule.prior * finest / side)))
    places, priors = zip(*parts, strict=True)
    return Places.join(places, known), np.concatenate(priors)


def _drawn_extent(layout: Layout) -> float:
    drawn = shapely.GeometryCollection([*layout.rooms.values(), *layout.walkable.values()])
    return float(np.ptp(np.reshape(drawn.bounds, (2, 2)), axis=0).max()) if drawn else 0.0


def _closing(xy: Floats, side: float, reach: float, margin: float) -> shapely.Geometry:
    """The building's outline: the places of all floors, with the gaps between them closed."""
    grown = _near(xy, side, reach + margin)
    return grown.buffer(-reach, quad_segs=8)


def _near(xy: Floats, side: float, radius: float) -> shapely.Geometry:
    """Within `radius` of these points, of which one in each square of this side is enough."""
    _, kept = np.unique(np.floor(xy / side) @ [1, 1j], return_index=True)
    return shapely.union_all(shapely.buffer(shapely.points(xy[kept]), radius, quad_segs=8))


def _area(
    outline: shapely.Geometry, xy: Floats, layout: Layout, floor: str, reach: float
) -> shapely.Geometry:
    """Where a device can be on a floor with these known places."""
    rooms = [shape for (on, _), shape in layout.rooms.items() if on == floor]
    area = outline & _near(xy, reach / _SIDES_PER_REACH, reach)
    if floor not in layout.walkable and not rooms:
        return area
    drawn = layout.walkable.get(floor) or shapely.union_all([area, *rooms])
    return drawn & _near(xy, reach, _MAX_DRAWN_REACH * reach)


def _graded_grid(
    area: shapely.Geometry, surveyed: KDTree, finest: float, side: float
) -> Iterator[tuple[Floats, float]]:
    """The centres of a quadtree's squares that lie in an area, for each side from the largest."""
    grids = [np.zeros((0, 2))]
    for bounds in shapely.bounds([part for part in shapely.get_parts(area) if part.area]):
        low, high = np.floor(np.reshape(bounds, (2, 2)) / side)
        grids.append(np.mgrid[low[0] : high[0] + 1, low[1] : high[1] + 1].reshape(2, -1).T)
    xy = (np.unique(np.concatenate(grids), axis=0) + 0.5) * side
    shapely.prepare(area)
    while True:
        split = (surveyed.query(xy)[0] < _GRADING * side) & (side > finest)
        yield xy[~split & shapely.contains_xy(area, xy)], side
        if not split.any():
            return
        xy, side = (xy[split, None] + side * _QUARTERS).reshape(-1, 2), side / 2
