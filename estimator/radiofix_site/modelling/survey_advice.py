"""Where a floor's survey is weakest, and where to stand next."""

import math
from collections import Counter

import numpy as np
import shapely
from pydantic import BaseModel, Field
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from radiofix_estimator.core import Floats, Scans
from radiofix_estimator.model import Model
from radiofix_estimator.model.summary import given_positions
from radiofix_estimator.training.placed import is_placed
from radiofix_schemas.frames import Kind
from radiofix_schemas.site import Floor
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store

CELLS_ACROSS = 60
FEWEST_CELLS, MOST_ACROSS = 600, 600  # a long corridor gets smaller cells, or they would miss it
SMALLEST_CELL = 1.0  # metres
NEAR_ENOUGH = 2.0  # metres from a surveyed spot, within which no stop is suggested
GOOD_ENOUGH = 0.8  # of the greatest need; of such cells, the nearest to the last stop is suggested
MAX_LOCATED = 1_000
MAX_TRIED = 600  # cells, as the next stop among placed radios


class Advice(BaseModel):
    """For one floor."""

    size: float = Field(default=0, description="Of a cell's side, in metres")
    cells: list[tuple[float, float, float]] = Field(
        default=[],
        description="x, y and the doubt there in metres: the distance to the nearest surveyed spot,"
        " plus the model's radius95 at that spot. For a model of positions: the expected error,"
        " which falls to 0 at a surveyed spot",
    )
    next: tuple[float, float] | None = Field(default=None, description="Where to stand next")
    room: str | None = Field(default=None, description="With no positions: the least surveyed")


def advise(store: Store, models: ActiveModels, kind: Kind, floor: str | None) -> Advice:
    """`floor` is the survey's label, which for a survey with no floors is None."""
    from radiofix_estimator.surveys import from_frames

    stored = [scan for scan in store.surveys.scans(kind) if scan.frame.floor == floor]
    placed = [scan for scan in stored if scan.frame.x is not None]
    drawn = next((one for one in store.site.get().floors if floor in (None, one.name)), None)
    if len(radios := _placed_radios(models.get(kind), floor)):
        return _among_radios(drawn, radios, np.array([(f.x, f.y) for _, f in placed], float))
    if not placed:
        counts = Counter(scan.frame.room for scan in stored)
        return Advice(room=min(counts, key=counts.__getitem__) if len(counts) > 1 else None)
    survey = from_frames(placed)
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


def _placed_radios(model: Model | None, floor: str | None) -> Floats:
    """(radios, 2): those on the floor, if the model's map follows from their positions."""
    known = given_positions(model).values() if model and is_placed(model) else ()
    return np.reshape([(x, y) for x, y, on in known if on in (floor or "", "")], (-1, 2))


def _among_radios(drawn: Floor | None, radios: Floats, stops: Floats) -> Advice:
    """A stop corrects the map around it, so the best has most uncorrected error within its reach.

    That is seldom at an edge, where the error is greatest but half of its reach is wasted.
    """
    from radiofix_estimator.evaluation.planning import FloorPlanner  # it imports pandas

    stops = np.unique(stops.reshape(-1, 2), axis=0)
    size, cells = floor_cells(drawn, np.vstack([radios, stops]))
    if not len(cells):
        return Advice()
    error = FloorPlanner(cells).errors(radios)
    reach = max(size * math.sqrt(len(cells) / len(radios)) / 2, NEAR_ENOUGH)  # half a spacing
    distance = KDTree(stops).query(cells)[0]
    uncorrected = error * -np.expm1(-((distance / reach) ** 2))
    advice = Advice(size=size, cells=np.column_stack([cells, uncorrected]).round(2).tolist())
    if len(free := cells[distance > NEAR_ENOUGH]):
        free = free[:: math.ceil(len(free) / MAX_TRIED)]
        gain = np.exp(-cdist(free, cells, "sqeuclidean") / reach**2) @ uncorrected
        x, y = free[gain.argmax()].round(2).tolist()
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
    extent = max(right - left, top - bottom)
    size = min(extent / CELLS_ACROSS, math.sqrt(ground.area / FEWEST_CELLS))
    size = max(SMALLEST_CELL, math.ceil(max(size, extent / MOST_ACROSS)))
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
