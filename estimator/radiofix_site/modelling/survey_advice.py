"""Where a floor's survey is weakest, and where to stand next."""

import math
from collections import Counter

import numpy as np
import shapely
from pydantic import BaseModel, Field
from scipy.spatial import KDTree

from radiofix_estimator.core import Floats, Scans
from radiofix_estimator.model import Model
from radiofix_schemas.frames import Kind
from radiofix_schemas.site import Floor
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store

CELLS_ACROSS = 60
SMALLEST_CELL = 1.0  # metres
NEAR_ENOUGH = 2.0  # metres from a surveyed spot, within which no stop is suggested
GOOD_ENOUGH = 0.8  # of the greatest need; of such cells, the nearest to the last stop is suggested
MAX_LOCATED = 1_000


class Advice(BaseModel):
    """For one floor."""

    size: float = Field(default=0, description="Of a cell's side, in metres")
    cells: list[tuple[float, float, float]] = Field(
        default=[],
        description="x, y and the doubt there in metres: the distance to the nearest surveyed spot,"
        " plus the model's radius95 at that spot",
    )
    next: tuple[float, float] | None = Field(default=None, description="Where to stand next")
    room: str | None = Field(default=None, description="With no positions: the least surveyed")


def advise(store: Store, models: ActiveModels, kind: Kind, floor: str | None) -> Advice:
    """`floor` is the survey's label, which for a survey with no floors is None."""
    from radiofix_estimator.surveys import from_frames

    stored = [scan for scan in store.surveys.scans(kind) if scan.frame.floor == floor]
    placed = [scan for scan in stored if scan.frame.x is not None]
    if not placed:
        counts = Counter(scan.frame.room for scan in stored)
        return Advice(room=min(counts, key=counts.__getitem__) if len(counts) > 1 else None)
    survey, floors = from_frames(placed), store.site.get().floors
    drawn = next((one for one in floors if floor in (None, one.name)), None)
    size, cells = floor_cells(drawn, survey.xy)
    distance = KDTree(survey.xy).query(cells)[0]
    doubt = distance + _radii(models.get(kind), survey, cells)
    need = doubt * distance * (distance > NEAR_ENOUGH)
    advice = Advice(size=size, cells=np.column_stack([cells, doubt]).round(2).tolist())
    if need.any():
        good = cells[need >= GOOD_ENOUGH * need.max()]
        x, y = good[np.hypot(*(good - survey.xy[-1]).T).argmin()].round(2).tolist()
        advice.next = x, y
    return advice


def _ground(drawn: Floor | None, xy: Floats) -> shapely.Geometry:
    """Where one may stand: what is drawn as walkable or else as rooms, or the survey's hull."""
    outlines = drawn and (drawn.walkable or [room.geometry for room in drawn.rooms])
    if not outlines:
        return shapely.MultiPoint(xy).convex_hull.buffer(NEAR_ENOUGH)
    return shapely.union_all(
        [shapely.Polygon(o.coordinates[0], o.coordinates[1:]) for o in outlines]
    )


def floor_cells(drawn: Floor | None, xy: Floats) -> tuple[float, Floats]:
    """A grid's side and its cells, over what is drawn or else around some known places."""
    ground = _ground(drawn, xy)
    left, bottom, right, top = ground.bounds
    size = max(SMALLEST_CELL, math.ceil(max(right - left, top - bottom) / CELLS_ACROSS))
    x, y = np.meshgrid(np.arange(left, right, size), np.arange(bottom, top, size))
    cells = np.column_stack([x.ravel(), y.ravel()]) + size / 2
    return size, cells[shapely.contains_xy(ground, *cells.T)]


def _radii(model: Model | None, survey: Scans, cells: Floats) -> Floats:
    """For each cell, the model's radius for the nearest survey scan; 0 where it has none."""
    if model is None or not len(model.provenance.xy):
        return np.zeros(len(cells))
    some = survey.take(np.arange(0, len(survey), math.ceil(len(survey) / MAX_LOCATED)))
    radii = np.nan_to_num(model.locate(some).radius95, posinf=0.0)
    return np.asarray(radii[KDTree(some.xy).query(cells)[1]])
