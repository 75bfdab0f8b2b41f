"""History as CSV and GeoJSON, a piece at a time so that its size costs no memory."""

import io
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice
from typing import Any, Literal

from radiofix_schemas.earth import Earth
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.messages import Event
from radiofix_schemas.spreadsheet import write_csv
from radiofix_store import Store, TrackPoint
from radiofix_store.history.records import HOUR, Stay, Total

Columns = tuple[str, ...]
_POINT_COLUMNS = ("device", "time", "t", "x", "y", "floor", "room", "radius95")
_EVENT_COLUMNS = ("device", "time", "type", "floor", "zone", "dwell", "p", "reason", "id")
_STAY_COLUMNS = ("device", "floor", "zone", "from", "until", "seconds")
_TOTAL_COLUMNS = Total._fields

Row = dict[str, Any]
Export = Literal["tracks", "events", "stays", "totals"]


def export_history(
    store: Store,
    what: Export,
    form: Literal["csv", "geojson"],
    device: str | None,
    since: float,
    until: float,
) -> Iterator[str]:
    """A row or feature for each record. Points get `lat` and `lon` if the site is on Earth."""
    earth = store.site.get().earth
    columns: Columns
    rows: Iterator[Row]
    if what == "stays":
        columns, rows = _STAY_COLUMNS, map(_stay_row, store.history.stays(device, since, until))
    elif what == "totals":
        if device is not None:
            raise RadiofixError("totals hold no devices, so none can be chosen")
        columns, rows = _TOTAL_COLUMNS, map(_total_row, store.history.totals(since, until))
    elif what == "events":
        columns, rows = _EVENT_COLUMNS, map(_event_row, store.history.events(device, since, until))
    else:
        columns = (*_POINT_COLUMNS, "lat", "lon") if earth else _POINT_COLUMNS
        rows = map(partial(_point_row, earth=earth), store.history.points(device, since, until))
    rows = chain(list(islice(rows, 1)), rows)  # a failure to read comes before any output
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


def _stay_row(stay: Stay) -> Row:
    times = _iso(stay.since), _iso(stay.until), round(stay.until - stay.since, 3)
    return dict(zip(_STAY_COLUMNS, (*stay[:3], *times), strict=True))


def _total_row(total: Total) -> Row:
    return total._asdict() | {"hour": _iso(total.hour * HOUR)}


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
