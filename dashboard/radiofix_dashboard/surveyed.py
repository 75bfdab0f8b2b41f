"""The shape of what was surveyed, to draw where a site has no plan."""

from collections import defaultdict
from functools import lru_cache

import numpy as np
import shapely
from pydantic import BaseModel, Field
from scipy.spatial import KDTree

from radiofix_estimator.model import Model

MIN_RADIUS, MAX_RADIUS = 1.5, 10.0  # metres around a surveyed spot that count as surveyed
_CORNER_STEPS = 4

Rings = list[list[tuple[float, float]]]
Spots = dict[tuple[float, float], str]  # the room at each


class SurveyedRoom(BaseModel):
    """A room that the survey names."""

    name: str
    rings: Rings = Field(description="Its outlines and holes; none without coordinates")


class SurveyedFloor(BaseModel):
    """A floor that the survey covers."""

    name: str | None
    rings: Rings
    rooms: list[SurveyedRoom]


@lru_cache(maxsize=1)
def surveyed_floors(*models: Model) -> list[SurveyedFloor]:
    """The floors that these models know, each with its outline divided among its rooms."""
    spots: dict[str, Spots] = defaultdict(dict)
    rooms: dict[str, set[str]] = defaultdict(set)
    for model in models:
        learnt = model.provenance
        for floor, room, (x, y) in zip(learnt.floor, learnt.room, learnt.xy.tolist(), strict=True):
            spots[floor][x, y] = room
        for floor, room in model.rooms:
            rooms[floor].add(room)
        for floor in model.floors:
            rooms.setdefault(floor, set())
    return [_floor(name, spots[name], rooms[name]) for name in sorted({*spots, *rooms})]


def _floor(name: str, spots: Spots, rooms: set[str]) -> SurveyedFloor:
    outline = _outline(list(spots))
    cells = defaultdict(list)
    if rooms and len(spots) > 1:
        points = shapely.MultiPoint(list(spots))
        nearest = shapely.voronoi_polygons(points, extend_to=outline, ordered=True)
        for room, cell in zip(spots.values(), nearest.geoms, strict=True):
            cells[room].append(cell)
    return SurveyedFloor(
        name=name or None,
        rings=_rings(outline),
        rooms=[
            SurveyedRoom(name=room, rings=_rings(shapely.union_all(cells[room]) & outline))
            for room in sorted(rooms)
        ],
    )


def _outline(xy: list[tuple[float, float]]) -> shapely.Geometry:
    """Morphological closing: dilated by twice the survey's spacing, then eroded by once that."""
    spacing = np.percentile(KDTree(xy).query(xy, k=2)[0][:, 1], 90) if len(xy) > 1 else 0.0
    radius = float(np.clip(spacing, MIN_RADIUS, MAX_RADIUS))
    discs = shapely.buffer(
        shapely.points(np.reshape(xy, (-1, 2))), 2 * radius, quad_segs=_CORNER_STEPS
    )
    return shapely.union_all(discs).buffer(-radius, quad_segs=_CORNER_STEPS).simplify(radius / 6)


def _rings(shape: shapely.Geometry) -> Rings:
    rings = shapely.get_rings(shapely.get_parts(shape))
    return [shapely.get_coordinates(ring).round(2).tolist() for ring in rings]
