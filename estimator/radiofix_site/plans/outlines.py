"""A map's geometries as outlines in a site's metres."""

import re

import numpy as np
import shapely
from numpy.typing import NDArray

from radiofix_estimator.core import Floats
from radiofix_estimator.core.projection import Projection
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.geometry import Polygon
from radiofix_schemas.limits import MAX_COORDINATE
from radiofix_site.health.drawing import DEGREES_SIDE
from radiofix_site.modelling.earth import DIGITS
from radiofix_site.plans.features import Map, members

Shapes = NDArray[np.object_]

MAX_POINTS = 1_000_000  # in all of a map's outlines
POINT_SIDE = 2.0  # metres, of the square zone that a point becomes
_MAX_MENDED = 1_000  # points; the work of mending an outline can grow with their square
_POINTS_SPREAD = 1.0  # less than points in metres have, and more than a site has in degrees
_SLIVER = 0.01  # square metres; a smaller part is left by mending or rounding
_CRS = re.compile(r"(?:.*\b)?epsg(?:[:/][\d.]*(?=[:/]))?[:/]+(\d{4,6})")


def in_metres(found: Map, projection: Projection, name: str) -> Shapes:
    """Each feature's geometry. Coordinates that are no degrees and have no `crs` stay."""
    shapes = np.array([feature.shape for feature in found.features], object)
    if shapely.get_num_coordinates(shapes).sum() > MAX_POINTS:
        raise RadiofixError(f"{name}: over the limit of {MAX_POINTS:,} points")
    points = shapely.get_coordinates(shapes)
    if not (abs(points) <= MAX_COORDINATE).all():
        raise RadiofixError(f"{name}: a coordinate is too large, or is no number")
    if code := _epsg(found.crs, name):
        points = _to_degrees(points, code, name)
    if code or _are_degrees(shapes):
        if not (abs(points) <= (360, 90)).all():
            raise RadiofixError(
                f"{name} has a latitude beyond 90°. GeoJSON has the longitude first"
            )
        if found.earth:
            projection.settle(found.earth, name)
        points = projection.project(points[:, ::-1], name)
    return np.asarray(shapely.set_coordinates(shapes, points.round(DIGITS) + 0.0))


def outlines(shape: shapely.Geometry, name: str) -> list[Polygon]:
    """Valid polygons with their holes, the largest first. Parts that share an edge are joined."""
    if not shapely.get_dimensions(shape):
        shape = shape.buffer(POINT_SIDE / 2, cap_style="square")
    elif shapely.get_num_coordinates(shape) > _MAX_MENDED and not _has_valid_parts(shape):
        raise RadiofixError(f"the outline of {name!r} crosses itself; draw it again")
    elif shape.geom_type != "Polygon" or not shape.is_valid:
        parts = shapely.make_valid(
            shapely.get_parts(shape), method="structure", keep_collapsed=False
        )
        areas = parts[shapely.get_dimensions(parts) == 2]
        shape = shapely.union_all(areas, grid_size=10**-DIGITS)
    polygons = sorted(shapely.get_parts(shape), key=lambda part: -part.area)
    return [Polygon(**shapely.geometry.mapping(part)) for part in polygons if part.area >= _SLIVER]


def _has_valid_parts(shape: shapely.Geometry) -> bool:
    return bool(shapely.is_valid(shapely.get_parts(shape)).all())


def _are_degrees(shapes: Shapes) -> bool:
    """By the size of the usual outline or, if there are only points, by their spread."""
    areas = shapes[shapely.get_dimensions(shapes) == 2]
    bounds = shapely.bounds(areas) if len(areas) else shapely.total_bounds(shapes)[None]
    sides = (bounds[:, 2:] - bounds[:, :2]).max(axis=1)
    sides = (
        np.where(sides > 359, 0, sides) if abs(bounds).max() <= 180 else sides
    )  # the antimeridian
    largest = DEGREES_SIDE if len(areas) else _POINTS_SPREAD
    return bool(np.median(sides) < largest and np.median(abs(bounds)) <= 360)


def _epsg(crs: object, name: str) -> int | None:
    """The code in a `crs` as the GeoJSON of 2008 has it, and QGIS still writes."""
    if not crs:
        return None
    own = members(members(crs).get("properties"))
    text = str(own.get("name") or (f"epsg:{own['code']}" if "code" in own else crs))[:100]
    if text.lower().endswith("crs84"):
        return 4326
    if not (match := _CRS.fullmatch(text.lower())):
        raise RadiofixError(f"{name}: its crs, {text}, has no EPSG code. Save it in EPSG:4326")
    return int(match[1])


def _to_degrees(points: Floats, code: int, name: str) -> Floats:
    """Longitude and latitude, from easting and northing."""
    import pyproj

    # Else PROJ_NETWORK would have it fetch grids.
    pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
    try:
        transformer = pyproj.Transformer.from_crs(code, 4326, always_xy=True)
        return np.column_stack(transformer.transform(points[:, 0], points[:, 1], errcheck=True))
    except pyproj.exceptions.ProjError as error:
        raise RadiofixError(
            f"{name}: its coordinates cannot be converted from EPSG:{code}. Save it in EPSG:4326"
        ) from error
