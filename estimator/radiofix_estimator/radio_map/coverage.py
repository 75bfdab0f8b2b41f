"""Where devices are likely to be, going by where the radios were put."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from radiofix_estimator.core import Floats, Places
from radiofix_estimator.core.layout import Layout

_NEIGHBOURS = 5
_MIN_WIDTH = 0.15  # spacings, across a row of radios


def log_coverage(cells: Places, layout: Layout, spacing: float, reach: float) -> Floats:
    """(cells,): 0 in what is drawn and among the radios, and falling away from those.

    Each radio reaches as far as its neighbours lie in each direction, as in adaptive kernel density
    estimation. So a row of them keeps devices to its corridor, and those of a hall do not.
    """
    radios, coverage = layout.places.distinct()[0], np.zeros(len(cells))
    for code, floor in enumerate(cells.floors):
        xy = radios.xy[radios.floor_names == floor]
        if len(xy) <= _NEIGHBOURS or floor in layout.walkable:
            continue
        drawn = shapely.union_all([room for (on, _), room in layout.rooms.items() if on == floor])
        here, tree = (cells.floor == code) & ~shapely.intersects_xy(drawn, cells.xy), KDTree(xy)
        offsets = xy[tree.query(xy, _NEIGHBOURS + 1)[1]] - xy[:, None]
        spread = offsets.mT @ offsets / _NEIGHBOURS + (_MIN_WIDTH * spacing) ** 2 * np.eye(2)
        near = tree.query(cells.xy[here], _NEIGHBOURS)[1]
        away = cells.xy[here, None] - xy[near]
        squares = np.vecdot(away, np.matvec(np.linalg.inv(spread)[near], away)).min(axis=1)
        coverage[here] = -np.log1p((squares / reach**2) ** 3)
    return coverage
