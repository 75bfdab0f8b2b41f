"""History as CSV and GeoJSON, a piece at a time so that its size costs no memory."""

import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice
from typing import Any, Literal

from radiofix_schemas.earth import Earth
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.limits import MAX_TIME
from radiofix_schemas.messages import Event
from radiofix_schemas.spreadsheet import write_csv
from radiofix_site.devices.known import check_device
from radiofix_site.reports.names import areas_named
from radiofix_store import Store, TrackPoint
from radiofix_store.history.records import HOUR, Stay, Total, ZoneKey
from radiofix_store.history.stays import by_end, joined
from radiofix_store.history.times import Times

Columns = tuple[str, ...]
_POINT_COLUMNS = ("device", "time", "t", "x", "y", "floor", "room", "radius95")
_EVENT_COLUMNS = ("device", "time", "type", "floor", "zone", "dwell", "p", "reason", "id")
_STAY_COLUMNS = ("device", "floor", "zone", "from", "until", "seconds")
_TOTAL_COLUMNS = Total._fields
_LOOK_BACK_SECONDS = HOUR  # for the last position of a device that has gone quiet

Row = dict[str, Any]
Export = Literal["tracks", "events", "stays", "totals"]


def export_history(
    store: Store,
    what: Export,
    form: Literal["csv", "geojson"],
    device: str | None,
    since: float,
    until: float,
    *,
    zones: Sequence[str] = (),
    floor: str | None = None,
) -> Iterator[str]:
    """A row or feature for each record. Points get `lat` and `lon` if the site is on Earth.

    See `areas_named` for `zones` and `floor`.
    """
    check_period(since, until)
    by_area = bool(zones) or floor is not None
    _check_choice(what, by_device=device is not None, by_area=by_area)
    check_device(store, device)
    areas = areas_named(store, zones, floor) if by_area else None
    earth = store.site.get().earth
    columns: Columns
    rows: Iterator[Row]
    if what == "stays":
        stays = stays_in(store, device, areas, since, until)
        columns, rows = _STAY_COLUMNS, map(_stay_row, stays)
    elif what == "totals":
        columns, rows = _TOTAL_COLUMNS, map(_total_row, store.history.totals(since, until))
    elif what == "events":
        columns, rows = _EVENT_COLUMNS, map(_event_row, store.history.events(device, since, until))
    else:
        columns = (*_POINT_COLUMNS, "lat", "lon") if earth else _POINT_COLUMNS
        rows = map(partial(_point_row, earth=earth), store.history.points(device, since, until))
    if areas is not None:
        rows = (row for row in rows if (row["floor"], row["zone"]) in areas)
    if form == "csv":
        return _csv(columns, _begun(rows))
    from radiofix_site.reports import geojson

    if what == "tracks":
        features = geojson.at_points(rows, earth)
    elif what == "events":
        points = store.history.points(device, max(0.0, since - _LOOK_BACK_SECONDS), until + 1)
        features = geojson.where_devices_were(rows, points, store)
    else:
        features = geojson.over_areas(rows, store)
    return geojson.collection(_begun(features))


def check_period(since: float, until: float) -> None:
    """Refuse one that runs backwards."""
    if since > until:
        raise RadiofixError("the period ends before it begins")


def _check_choice(what: Export, *, by_device: bool, by_area: bool) -> None:
    if what == "totals" and by_device:
        raise RadiofixError("totals hold no devices, so none can be chosen")
    if what == "tracks" and by_area:
        raise RadiofixError("a room, zone or floor can be chosen for stays, events and totals")


def stays_in(
    store: Store, device: str | None, areas: Collection[ZoneKey] | None, since: float, until: float
) -> Iterable[Stay]:
    """By their end. Those of other areas may be left out."""
    if areas is None or device is not None:
        return store.history.stays(device, since, until)
    always, never = Times([(0.0, MAX_TIME)]), Times()
    stays = store.history.stays_in(lambda *key: always if key in areas else never, since, until)
    return by_end(joined(stays))


def _begun(rows: Iterator[Row]) -> Iterator[Row]:
    """The same rows with the first one read, so that a failure comes before any output."""
    return chain(list(islice(rows, 1)), rows)


def _point_row(point: TrackPoint, earth: Earth | None) -> Row:
    row = {column: getattr(point, column) for column in _POINT_COLUMNS} | {
        "time": iso_time(point.time)
    }
    if earth and point.x is not None and point.y is not None:
        row["lat"], row["lon"] = earth.lat_lon(point.x, point.y)
    return row


def _event_row(event: Event) -> Row:
    fields = event.model_dump() | {"time": iso_time(event.t)}
    return {column: fields[column] for column in _EVENT_COLUMNS}


def _stay_row(stay: Stay) -> Row:
    times = iso_time(stay.since), iso_time(stay.until), round(stay.until - stay.since, 3)
    return dict(zip(_STAY_COLUMNS, (*stay[:3], *times), strict=True))


def _total_row(total: Total) -> Row:
    return total._asdict() | {"hour": iso_time(total.hour * HOUR)}


def iso_time(time: float) -> str:
    """Unix seconds as exports give them."""
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")


def _csv(columns: Columns, rows: Iterable[Row]) -> Iterator[str]:
    yield ",".join(columns) + "\n"
    for row in rows:
        line = io.StringIO()
        write_csv(line, [[row.get(column) for column in columns]])
        yield line.getvalue()
