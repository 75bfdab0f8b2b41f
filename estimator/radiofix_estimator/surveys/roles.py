"""Assigns roles, such as x, room or rssi, to the columns of a table."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from radiofix_estimator.surveys import cell_text
from radiofix_estimator.surveys.files import TableError
from radiofix_estimator.surveys.table import Table


def _axis(letter: str) -> tuple[str, ...]:
    words = ("pos", "position", "coord", "coordinate", "loc", "location")
    return letter, *(letter + word for word in words), *(word + letter for word in words)


_FLOOR_ENDS = ("", "id", "name", "number", "no", "level")

# The names that each role goes by, the surest first.
NAMES = {
    "x": (*_axis("x"), "east", "easting", "longitude", "lon", "lng", "long"),
    "y": (*_axis("y"), "north", "northing", "latitude", "lat"),
    "floor": (*(f"floor{end}" for end in _FLOOR_ENDS), "storey", "level"),
    "room": ("room", "roomname", "roomid", "roomnumber", "roomno"),
    "time": ("time", "timestamp", "datetime", "unixtime", "t", "ts"),
    "device": ("device", "deviceid", "devicename", "tag", "walk"),
    "scan": ("scan", "scanid", "scanno", "scannumber", "fingerprint", "fingerprintid", "sample"),
    "receiver": ("receiver", "receiverid", "gateway"),
    "transmitter": ("transmitter", "transmitterid", "bssid", "mac", "macaddress", "ap", "beacon"),
    "rssi": ("rssi", "rss", "dbm", "signal", "signalstrength", "signallevel"),
}
ROOM_NAMES_WITHOUT_XY = ("location", "label", "place", "zone")  # beside x and y, they name points
LONG_ROLES = ("receiver", "transmitter", "rssi")


@dataclass(frozen=True)
class Hints:
    """A user's options for a file whose layout cannot be detected."""

    columns: Mapping[str, str] = field(default_factory=dict)  # a column's name by its role
    ignore: Collection[str] = ()
    not_heard: float | None = None
    sheet: str | None = None
    strict: bool = True  # False where `columns` was written for another file, and may not apply

    @property
    def known(self) -> set[str]:
        """The names by which a header can be told from a title."""
        named = (cell_text.heading(name)[0] for name in self.columns.values())
        return {*named, *(name for names in NAMES.values() for name in names)}


def named_columns(table: Table, names: Collection[str]) -> list[int]:
    """The columns that a user means by these names."""
    wanted = {name.strip().casefold() for name in ([names] if isinstance(names, str) else names)}
    return [column for column, text in enumerate(table.header) if text.casefold() in wanted]


def assign_roles(table: Table, hints: Hints) -> dict[str, int]:
    """The column of each role that the table has. With `rssi` among them, it is a long table."""
    roles = _given_roles(table, hints)
    taken = {*roles.values(), *named_columns(table, hints.ignore)}
    if {"west", "south"} & {*table.keys}:  # then east and north are transmitters too
        taken |= {*named_columns(table, ["east", "north"])}

    def claim(role: str, names: Collection[str]) -> None:
        column = None if role in roles else table.find(*names, besides=taken)
        if column is not None:
            roles[role] = column
            taken.add(column)

    for role in LONG_ROLES:
        claim(role, NAMES[role])
    names_transmitters = bool(roles.keys() & {"transmitter", "receiver"})
    if names_transmitters:
        claim("rssi", ["level"])  # Android's word for it
    for role, names in NAMES.items():
        claim(role, names)
    if "x" not in roles:
        claim("room", ROOM_NAMES_WITHOUT_XY)
    if "rssi" not in roles:
        return {role: column for role, column in roles.items() if role not in LONG_ROLES}
    if not names_transmitters:
        name = table.header[roles["rssi"]]
        raise table.error(
            None,
            f"{name} holds RSSI, but no column says of which transmitter. Name it with "
            f'--column transmitter=NAME, or pass --ignore "{name}"',
        )
    return roles


def _given_roles(table: Table, hints: Hints) -> dict[str, int]:
    roles = {}
    for role, name in hints.columns.items():
        if role not in NAMES:
            raise TableError(f"--column {role}={name}: the roles are {', '.join(NAMES)}")
        columns = named_columns(table, name)
        if not columns and not hints.strict:
            continue
        if len(columns) != 1:
            raise table.error(
                None, f"--column {role}={name}: {len(columns) or 'no'} columns have that name"
            )
        roles[role] = columns[0]
    return roles
