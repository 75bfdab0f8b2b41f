"""History as CSV and GeoJSON, a piece at a time so that its size costs no memory."""

import io
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

from radiofix_schemas.earth import Earth
from radiofix_schemas.messages import Event
from radiofix_schemas.spreadsheet import write_csv
from radiofix_store import Store, TrackPoint

Columns = tuple[str, ...]
_POINT_COLUMNS = ("device", "time", "t", "x", "y", "floor", "room", "radius95")
_EVENT_COLUMNS: Columns = ("device", "time", "type", "floor", "zone", "dwell", "p", "reason", "id")

Row = dict[str, Any]


def export_history(
    store: Store,
    what: Literal["tracks", "events"],
    form: Literal["csv", "geojson"],
    device: str | None,
    since: float,
    until: float,
) -> Iterator[str]:
    """A row or feature for each point or event, with `lat` and `lon` if the site is on Earth."""
    earth = store.site.get().earth
    if what == "events":
        columns, rows = _EVENT_COLUMNS, map(_event_row, store.history.events(device, since, until))
    else:
        columns = (*_POINT_COLUMNS, "lat", "lon") if earth else _POINT_COLUMNS
        rows = map(partial(_point_row, earth=earth), store.history.points(device, since, until))
    axes = ("lon", "lat") if earth else ("x", "y")
    return _csv(columns, rows) if form == "csv" else _geojson(axes, rows)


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


def _csv(columns: Columns, rows: Iterable[Row]) -> Iterator[str]:
    yield ",".join(columns) + "\n"
    for row in rows:
        line = io.StringIO()
        write_csv(line, [[row.get(column) for column in columns]])
        yield line.getvalue()


def _geojson(axes: Columns, rows: Iterable[Row]) -> Iterator[str]:
    yield '{"type": "FeatureCollection", "features": ['
    for number, row in enumerate(rows):
        coordinates = None if row.get("x") is None else [row[axis] for axis in axes]
        geometry = coordinates and {"type": "Point", "coordinates": coordinates}
        feature = {"type": "Feature", "geometry": geometry, "properties": row}
        yield f"{',' if number else ''}\n{json.dumps(feature)}"
    yield "\n]}\n"
