"""The cells in which a device with ranges is sought, and how likely it is to be in each."""

from typing import NamedTuple, Self

import numpy as np
import shapely
from scipy.spatial import KDTree

from radiofix_estimator.constants import AnchorFit, Gridding
from radiofix_estimator.core import Bools, Floats, Places, Scans
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.radio_map import blocks
from radiofix_estimator.radio_map.cells import Cells, coordinates, spacing
from radiofix_estimator.radio_map.filling import drawn_ground, fill

_MAX_CELLS = 16_000  # a scan is compared with every block of them
_GROWTH = 1.3  # of their sides, until they are few enough
_NEIGHBOUR = 3  # a cell reaches halfway to its third nearest, as two may lie along one walk
_WIDTHS = 0.1, 5.0  # metres, the limits of that


class Ground(NamedTuple):
    """Each is (cells,), in whole blocks."""

    cells: Places
    log_prior: Floats
    widths: Floats

    @classmethod
    def of(cls, cells: Places, log_prior: Floats) -> Self:
        """On those cells of a radio map that have coordinates."""
        return cls(cells[cells.has_xy], log_prior[cells.has_xy], _widths(cells[cells.has_xy]))

    @classmethod
    def lay(cls, survey: Scans, layout: Layout, codes: Places, rule: AnchorFit) -> Self:
        """Finer than a radio map's, about a survey whose scans all have coordinates."""
        (finest, widest), growth = rule.sides, 1.0
        while True:
            surveyed = Cells.gather(survey, finest * growth).places.coded_like(codes)
            known = Places.join([surveyed, layout.places], codes)
            gridding = Gridding(max_side=widest * growth, max_apron=np.inf)
            added, _ = fill(surveyed, known, layout, finest, growth, gridding)
            cells = Places.join([surveyed, added], codes)
            if len(cells) <= max(_MAX_CELLS, 2 * len(codes.rooms) + len(layout.transmitters)):
                break
            growth *= _GROWTH
        apart, widths, order = spacing(surveyed), _widths(cells), blocks.arrange(cells)
        metres = KDTree(coordinates(surveyed)).query(coordinates(cells))[0]
        density = np.exp(-((metres / (rule.bandwidth * apart)) ** 2) / 2)
        inside = _within_outline(cells, known, layout, rule.margin * apart)
        density = np.where(inside, density + rule.unsurveyed, rule.beyond)
        return cls(cells[order], blocks.arranged_prior(density * widths**2, order), widths[order])


def _widths(cells: Places) -> Floats:
    distinct, which = np.unique(coordinates(cells), axis=0, return_inverse=True)
    gaps = KDTree(distinct).query(distinct, _NEIGHBOUR + 1)[0][:, -1]
    return np.asarray(np.clip(gaps / 2, *_WIDTHS)[which.ravel()], np.float32)


def _within_outline(cells: Places, known: Places, layout: Layout, margin: float) -> Bools:
    """A floor's outline is what is drawn of it, and the bounding box of its known places."""
    inside = np.zeros(len(cells), np.bool_)
    for floor in np.unique(cells.floor):
        outline = shapely.envelope(shapely.multipoints(known.xy[known.floor == floor]))
        outline = outline.buffer(margin) | drawn_ground(layout, cells.floors[floor])
        inside |= (cells.floor == floor) & shapely.intersects_xy(outline, cells.xy)
    return inside
