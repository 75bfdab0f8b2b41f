"""History as CSV and GeoJSON, a piece at a time so that its size costs no memory."""

import io
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from radiofix_schemas.earth import Earth
from radiofix_schemas.messages import Event
from radiofix_schemas.spreadsheet import write_csv
from radiofix_store.history import TrackPoint

_POINT_COLUMNS = ("device", "time", "t", "x", "y", "floor", "room", "radius95")
_EVENT_COLUMNS = ("device", "time", "type", "floor", "zone", "dwell", "p", "reason", "id")

Row = dict[str, Any]


def points_csv(points: Iterable[TrackPoint], earth: Earth | None = None) -> Iterator[str]:
    """A row per point, with `lat` and `lon` where the site is placed on Earth."""
    columns = (*_POINT_COLUMNS, "lat", "lon") if earth else _POINT_COLUMNS
    return _csv(columns, (_point_row(point, earth) for point in points))


def events_csv(events: Iterable[Event]) -> Iterator[str]:
    """A row per event."""
    return _csv(_EVENT_COLUMNS, map(_event_row, events))


def points_geojson(points: Iterable[TrackPoint], earth: Earth | None = None) -> Iterator[str]:
    """A feature per point: in WGS 84 where the site is placed on Earth, and else in its metres."""
    axes = ("lon", "lat") if earth else ("x", "y")
    rows = (_point_row(point, earth) for point in points)
    return _geojson(
        (row, None if row["x"] is None else [row[axis] for axis in axes]) for row in rows
    )


def events_geojson(events: Iterable[Event]) -> Iterator[str]:
    """A feature per event, with no geometry."""
    return _geojson((_event_row(event), None) for event in events)


def _point_row(point: TrackPoint, earth: Earth | None) -> Row:
    row = {column: getattr(point, column) for column in _POINT_COLUMNS} | {"time": _iso(point.time)}
    if earth and point.x is not None and point.y is not None:
        row["lat"], row["lon"] = earth.lat_lon(point.x, point.y)
    return row


def _event_row(event: Event) -> Row:
    fields = event.model_dump() | {"time": _iso(event.t)}
    return {column: fields[column] for column in _EVENT_COLUMNS}


def _iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")


def _csv(columns: tuple[str, ...], rows: Iterable[Row]) -> Iterator[str]:
    yield ",".join(columns) + "\n"
    for row in rows:
        line = io.StringIO()
        write_csv(line, [[row.get(column) for column in columns]])
        yield line.getvalue()


def _geojson(features: Iterable[tuple[Row, list[float] | None]]) -> Iterator[str]:
    yield '{"type": "FeatureCollection", "features": ['
    for number, (properties, coordinates) in enumerate(features):
        geometry = coordinates and {"type": "Point", "coordinates": coordinates}
        feature = {"type": "Feature", "geometry": geometry, "properties": properties}
        yield f"{',' if number else ''}\n{json.dumps(feature)}"
    yield "\n]}\n"
