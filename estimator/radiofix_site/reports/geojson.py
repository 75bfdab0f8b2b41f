"""Exported rows and drawn rooms as GeoJSON: on Earth where the site is, and else in its metres."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
import shapely

from radiofix_schemas.earth import Earth
from radiofix_schemas.site import Site
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.reports.areas import Areas
from radiofix_store import Store, TrackPoint

Json = dict[str, Any]

_ROUNDING = 0.002  # seconds by which an event may precede the point that caused it
_DRAWING_DIGITS = 9  # of a degree, or 0.1 mm, so that rooms come back to the millimetre


def collection(features: Iterable[Json], **members: object) -> Iterator[str]:
    """A FeatureCollection, a piece at a time."""
    yield json.dumps({"type": "FeatureCollection", **members, "features": []}).removesuffix("]}")
    for number, feature in enumerate(features):
        yield f"{',' if number else ''}\n{json.dumps(feature)}"
    yield "\n]}\n"


def drawn_areas(site: Site) -> Iterator[str]:
    """The rooms and zones. The member `earth` lets an import into an empty site keep the frame."""
    features = (
        _feature(
            {"name": area.name, "floor": floor.name, "kind": kind},
            _geometry(shapely.geometry.shape(dict(area.geometry)), site.earth, _DRAWING_DIGITS),
        )
        for floor in site.floors
        for kind, areas in (("room", floor.rooms), ("zone", floor.zones))
        for area in areas
    )
    return collection(features, **({"earth": site.earth.model_dump()} if site.earth else {}))


def at_points(rows: Iterable[Json], earth: Earth | None) -> Iterator[Json]:
    """Each row at its own x and y."""
    return (_feature(row, _point(row["x"], row["y"], earth)) for row in rows)


def over_areas(rows: Iterable[Json], store: Store) -> Iterator[Json]:
    """Each row with the outline of its room or zone."""
    areas, earth = Areas(store, ActiveModels(store)), store.site.get().earth

    @cache
    def geometry(floor: str | None, zone: str) -> Json | None:
        outline = areas.outline((floor, zone))
        return None if outline is None else _geometry(outline, earth)

    return (_feature(row, geometry(row["floor"], row["zone"])) for row in rows)


def where_devices_were(
    events: Iterable[Json], points: Iterator[TrackPoint], store: Store
) -> Iterator[Json]:
    """Each event at its device's latest position or, if that is of no use, inside its room.

    Both are in the order of time.
    """
    areas, earth = Areas(store, ActiveModels(store)), store.site.get().earth
    latest: dict[str, TrackPoint] = {}
    coming = next(points, None)
    for row in events:
        time = datetime.fromisoformat(row["time"]).timestamp() + _ROUNDING
        while coming and coming.time <= time:
            latest[coming.device], coming = coming, next(points, None)
        last, floor, zone = latest.get(row["device"]), row["floor"], row["zone"]
        x = y = None
        if last and (not zone or last.floor in (None, floor)):
            x, y, floor, zone = last.x, last.y, floor or last.floor, zone or last.room
        if x is None and zone and (outline := areas.outline((floor, zone))):
            x, y = outline.representative_point().coords[0]
        yield _feature(row | {"floor": floor}, _point(x, y, earth))


def _geometry(shape: shapely.Geometry, earth: Earth | None, digits: int = 7) -> Json:
    """Wound as RFC 7946 §3.1.6 asks, and cut at the antimeridian as §3.1.9 does."""
    if earth:
        shape = shapely.transform(
            shape, lambda points: np.array([earth.lat_lon(x, y, digits)[::-1] for x, y in points])
        )
        if shape.bounds[2] - shape.bounds[0] > 180:
            shape = _cut(shape)
    return dict(shapely.geometry.mapping(shapely.orient_polygons(shape)))


def _cut(shape: shapely.Geometry) -> shapely.Geometry:
    turn = np.array([360, 0])
    whole = shapely.make_valid(
        shapely.transform(shape, lambda points: points + turn * (points < 0))
    )
    west, east = (whole & shapely.box(lon, -90, lon + 180, 90) for lon in (0, 180))
    parts = shapely.get_parts([west, shapely.transform(east, lambda points: points - turn)])
    return shapely.union_all(parts[shapely.get_dimensions(parts) == shapely.get_dimensions(shape)])


def _point(x: float | None, y: float | None, earth: Earth | None) -> Json | None:
    if x is None or y is None:
        return None
    return {"type": "Point", "coordinates": earth.lat_lon(x, y)[::-1] if earth else (x, y)}


def _feature(row: Json, geometry: Json | None) -> Json:
    return {"type": "Feature", "geometry": geometry, "properties": row}
