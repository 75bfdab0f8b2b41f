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
_GRADING = 2.0  # a cell is split in four if a surveyed one is within this many of its sides
_MAX_DRAWN_REACH = 4.0  # reaches from any known place, beyond which a drawing is not mapped
_MIN_OVERLAP = 0.1  # of a square, that a drawing must cover for it to get a cell
_QUARTERS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) / 4


def fill(
    surveyed: Places, known: Places, layout: Layout, spacing: float, growth: float, rule: Gridding
) -> tuple[Places, Floats]:
    """The added cells, each in the room of the nearest surveyed one, and their priors.

    `known` are the `surveyed` cells and the transmitters whose positions are given. Added cells
    are as fine as the survey beside them, times `growth`, and coarser further off.
    """
    extent = _extent(known, layout)
    if not extent:
        return known[:0], np.zeros(0)
    # Both grow where places are further apart than the reach, as in a survey of a whole town.
    reach, max_side = max(rule.reach, spacing), max(rule.max_side, (spacing - rule.reach) / 3)
    apron = max(min(rule.apron, rule.max_apron * extent), spacing / 2)
    finest = growth * max(min(spacing, max_side, extent / _CELLS_ACROSS), _MIN_SIDE)
    doublings = int(np.log2(max(max_side / finest, 1))) if len(surveyed) else 0
    outline = _near(known.xy, finest, reach + rule.margin).buffer(-reach)
    parts = []
    for floor in np.unique(known.floor):
        here, named = known[known.floor == floor], surveyed[surveyed.floor == floor]
        likely = outline & _near(here.xy, reach / 4, reach)
        possible = likely | _near(here.xy, apron / 4, apron)
        if drawn := drawn_ground(layout, known.floors[floor]):
            drawn &= _near(here.xy, reach, _MAX_DRAWN_REACH * reach)
            bounded = known.floors[floor] in layout.walkable
            likely, possible = (drawn, drawn) if bounded else (likely | drawn, possible | drawn)
        shapely.prepare(likely)
        tree, named = KDTree(named.xy), named if len(named) else here
        for centres, side in _graded_grid(possible, drawn, tree, finest, finest * 2**doublings):
            xy = centres[tree.query(centres)[0] > rule.clearance * finest]
            prior = np.where(shapely.contains_xy(likely, xy), 1, rule.apron_prior)
            added = replace(named[KDTree(named.xy).query(xy)[1]], xy=xy)
            parts.append((added, prior * rule.prior * finest / side))
    places, priors = zip(*parts, strict=True)
    return Places.join(places, known), np.concatenate(priors)


def _extent(known: Places, layout: Layout) -> float:
    """The longer side of the known places or, if they are one point, of the drawing."""
    if not len(known):
        return 0.0
    drawn = shapely.GeometryCollection([*layout.rooms.values(), *layout.walkable.values()])
    corners = np.reshape(drawn.bounds, (2, 2)) if drawn else known.xy
    return float(np.ptp(known.xy, axis=0).max() or np.ptp(corners, axis=0).max())


def _near(xy: Floats, side: float, radius: float) -> shapely.Geometry:
    """Within `radius` of these points, of which one in each square of this side is enough."""
    _, kept = np.unique(np.floor(xy / side) @ [1, 1j], return_index=True)
    return shapely.union_all(shapely.buffer(shapely.points(xy[kept]), radius, quad_segs=16))


def drawn_ground(layout: Layout, floor: str) -> shapely.Geometry:
    """A floor's walkable ground, or else its rooms."""
    rooms = [shape for (on, _), shape in layout.rooms.items() if on == floor]
    return layout.walkable.get(floor) or shapely.union_all(rooms)


def _graded_grid(
    area: shapely.Geometry, drawn: shapely.Geometry, surveyed: KDTree, finest: float, side: float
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
        inside = shapely.contains_xy(area, xy)
        yield (
            np.concatenate([xy[~split & inside], _overlaps(drawn, xy[~split & ~inside], side)]),
            side,
        )
        if not split.any():
            return
        xy, side = (xy[split, None] + side * _QUARTERS).reshape(-1, 2), side / 2


def _overlaps(drawn: shapely.Geometry, centres: Floats, side: float) -> Floats:
    """A point in each square's part of a drawing, so that a narrow corridor is not missed."""
    squares = shapely.box(*(centres - side / 2).T, *(centres + side / 2).T)
    shapely.prepare(drawn)
    parts = shapely.intersection(squares[shapely.intersects(drawn, squares)], drawn)
    parts = parts[shapely.area(parts) > _MIN_OVERLAP * side**2]
    return np.asarray(shapely.get_coordinates(shapely.point_on_surface(parts)))
