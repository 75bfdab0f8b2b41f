"""Assigns roles, such as x, room or rssi, to the columns of a table."""

from collections.abc import Collection, Mapping

import numpy as np

from radiofix_estimator.surveys.files import TableError
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.ranges import range_columns
from radiofix_estimator.surveys.rssi import refuse_lists
from radiofix_estimator.surveys.table import Table

Names = Mapping[str, Collection[str]]
"""The names that each role goes by, the surest first."""

_QUALIFIERS = (
    *("pos", "position", "coord", "coords", "coordinate", "loc", "location", "utm"),
    *("local", "ref", "true", "real", "gt", "map", "gps", "current"),
    *("truth", "groundtruth", "actual", "wgs84", "decimal", "dd", "geo"),
)


def _qualified(*names: str) -> tuple[str, ...]:
    """Each name, bare and as in `pos_x` or `ECoord`."""
    pairs = [(name, word) for name in names for word in _QUALIFIERS]
    return *names, *(name + word for name, word in pairs), *(word + name for name, word in pairs)


def _ending(name: str, *ends: str) -> tuple[str, ...]:
    return tuple(name + end for end in ("", *ends))


LONGITUDES, LATITUDES = _qualified("longitude", "lon", "lng", "long"), _qualified("latitude", "lat")
_NUMBERED = ("id", "name", "number", "no", "num", "nr", "index", "label")
NAMES = {
    "x": (*_qualified("x"), *_qualified("east", "easting", "eastings", "e"), *LONGITUDES),
    "y": (*_qualified("y"), *_qualified("north", "northing", "northings", "n"), *LATITUDES),
    "floor": (*_ending("floor", *_NUMBERED, "level"), "storey", "level", "levelid", "levelname"),
    "room": _ending("room", "name", *_NUMBERED),
    "time": ("time", "timestamp", "datetime", "unixtime", "t", "ts", "firstseen"),
    "device": ("device", "deviceid", "devicename", "tag", "walk"),
    "dx": ("dx",),
    "dy": ("dy",),
    "scan": ("scan", "scanid", "scanno", "scannumber", "fingerprint", "fingerprintid", "sample"),
    "receiver": ("receiver", "receiverid", "gateway"),
    "transmitter": (
        *("transmitter", "transmitterid", "bssid", "mac", "macaddress", "ap", "beacon"),
        *("apid", "apmac", "accesspoint", "beaconid", "beaconmac"),
    ),
    "rssi": ("rssi", "rss", "dbm", "signal", "signalstrength", "signallevel", "rssidbm"),
    "range": ("range",),  # not `distance`, which loggers often work out from RSSI
}
KNOWN = {name for names in NAMES.values() for name in names} - {"e", "n"}
"""The names by which a header can be told from a title."""

# Beside x and y, these name points.
ROOM_NAMES_WITHOUT_XY = ("location", "label", "place", "zone", "locationname", "area")
LONG_ROLES = ("receiver", "transmitter", "rssi", "range")
DEGREE_ROLES = {"lon": "x", "lat": "y"}  # for --column, where the names do not tell
POINT_ROLES = ("point", "latlon", "lonlat")  # likewise, for both coordinates in one cell
# Beside a column of RSSI, these too say whose it is.
_LESS_SURE_TRANSMITTERS = tuple(
    name
    for stem in ("ap", "accesspoint", "beacon", "transmitter", "tx", "anchor", "node", "router")
    for name in _ending(stem, *_NUMBERED, "idx", "mac", "address")
)
_COMPASS = (("east", "north", "west", "south"), ("e", "n", "w", "s"))
_RSSI_RANGE = (-110, -20)  # dBm; what receivers report


def named_columns(table: Table, names: Collection[str]) -> list[int]:
    """The columns that a user means by these names."""
    wanted = {name.strip().casefold() for name in ([names] if isinstance(names, str) else names)}
    return [column for column, text in enumerate(table.header) if text.casefold() in wanted]


def claim_roles(table: Table, names: Names, hints: Hints) -> dict[str, int]:
    """The column of each role that the user names, or that the table has under a usual name."""
    roles = _given_roles(table, names, hints)
    for role, usual in names.items():
        taken = {*roles.values(), *named_columns(table, hints.ignore)}
        if role not in roles and (column := table.find(*usual, besides=taken)) is not None:
            roles[role] = column
    return roles


def assign_roles(table: Table, hints: Hints) -> dict[str, int]:
    """The column of each role that a survey has. With `rssi` or `range`, it is a long table."""
    roles = _given_roles(table, NAMES, hints)
    taken = {*roles.values(), *named_columns(table, hints.ignore), *_compass_transmitters(table)}
    taken |= {*range_columns(table), *_ranges_in_words(table)}

    def claim(role: str, names: Collection[str]) -> None:
        column = None if role in roles else table.find(*names, besides=taken)
        if column is not None:
            roles[role] = column
            taken.add(column)

    for role in LONG_ROLES:
        claim(role, NAMES[role])
    unnamed = "rssi" in roles and "receiver" not in roles
    claim("transmitter", _LESS_SURE_TRANSMITTERS if unnamed else ())
    names_transmitters = bool(roles.keys() & {"transmitter", "receiver"})
    if names_transmitters:
        claim("rssi", ["level"])  # Android's word for it
    for role, names in NAMES.items():
        claim(role, names)
    if not roles.keys() >= {"dx", "dy"}:  # one alone is something else
        roles = {role: column for role, column in roles.items() if role not in {"dx", "dy"}}
    if "x" not in roles:
        claim("room", ROOM_NAMES_WITHOUT_XY)
    if "rssi" not in roles:
        long = "range" in roles and names_transmitters and roles.keys() & {"scan", "time"}
        return {role: column for role, column in roles.items() if long or role not in LONG_ROLES}
    refuse_lists(table, [roles["rssi"]])
    if not names_transmitters:
        name = table.header[roles["rssi"]]
        raise table.error(
            None,
            f"{name} holds RSSI, but no column says of which transmitter. Name it with "
            f'--column transmitter=NAME, or pass --ignore "{name}"',
        )
    return roles


def _ranges_in_words(table: Table) -> list[int]:
    """A column `range` that holds no numbers, but the like of near and far."""
    columns = [at for at, key in enumerate(table.keys) if key == "range"]
    words = {
        at: "".join(table.words[code] for code in np.unique(table.codes[:, at])) for at in columns
    }
    return [at for at in columns if words[at] and not any(map(str.isdigit, words[at]))]


def _compass_transmitters(table: Table) -> list[int]:
    """Columns such as east and north, where they are transmitters and not coordinates."""
    found = []
    for east, north, *opposite in _COMPASS:
        columns = [at for at, key in enumerate(table.keys) if key in {east, north}]
        values = table.word_values[table.codes[:, columns]]
        values = values[~np.isnan(values)]
        like_rssi = 2 * ((values >= _RSSI_RANGE[0]) & (values <= _RSSI_RANGE[1])).sum() > len(
            values
        )
        placed_otherwise = {*NAMES["room"], *ROOM_NAMES_WITHOUT_XY, "x"} & {*table.keys}
        if (
            {*opposite} & {*table.keys}
            or (east == "e" and (len(columns) != 2 or like_rssi or "d" in table.keys))
            or (like_rssi and (len(columns) == 1 or placed_otherwise))
        ):
            found += columns
    return found


def _given_roles(table: Table, names: Names, hints: Hints) -> dict[str, int]:
    roles = {}
    for role, name in hints.columns.items():
        if DEGREE_ROLES.get(role, role) not in names:
            known = [*names, *(*DEGREE_ROLES, *POINT_ROLES) * (names is NAMES)]
            raise TableError(f"--column {role}={name}: the roles are {', '.join(known)}")
        columns = named_columns(table, name)
        if not columns and not hints.strict:
            continue
        if len(columns) != 1:
            raise table.error(
                None, f"--column {role}={name}: {len(columns) or 'no'} columns have that name"
            )
        roles[DEGREE_ROLES.get(role, role)] = columns[0]
    return roles
