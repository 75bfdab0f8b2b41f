"""Priors from a table of weights for rooms and round places."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from os import PathLike

import numpy as np
from pydantic import ValidationError

from radiofix_estimator.core import Floats
from radiofix_estimator.core.text import list_names
from radiofix_estimator.surveys import roles as survey_roles
from radiofix_estimator.surveys.cell_text import unify_spelling
from radiofix_estimator.surveys.degrees import read_degrees
from radiofix_estimator.surveys.description import MAX_NAMED, Log, describe_columns, tell
from radiofix_estimator.surveys.header import NoHeaderError, read_table
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.table import Table
from radiofix_schemas.errors import first_fault
from radiofix_schemas.limits import MAX_PRIOR_ENTRIES
from radiofix_schemas.names import name_key
from radiofix_schemas.prior import PlaceWeight, Prior, RoomWeight

CIRCLE = ("x", "y", "radius")
NAMES = {
    "weight": ("weight", "factor"),
    "room": (*survey_roles.NAMES["room"], "location", "place"),
    "floor": survey_roles.NAMES["floor"],
    "device": (*survey_roles.NAMES["device"], "user", "person"),
    "x": survey_roles.NAMES["x"],
    "y": survey_roles.NAMES["y"],
    "radius": ("radius", "r"),
}


def read_priors(
    path: str | PathLike[str], hints: Hints | None = None, log: Log | None = None
) -> dict[str, Prior]:
    """Each device's prior; under "", that of the rows with no device.

    The columns are `room,weight` or `x,y,radius,weight`, and optionally `floor` and `device`.
    """
    hints = hints or Hints()
    table, roles = _open(path, hints)
    weights = table.numbers(roles["weight"], required=True)
    floors, rooms = table.labels(roles.get("floor")), table.labels(roles.get("room"))
    circles = np.full((len(table), len(CIRCLE)), np.nan)
    if "radius" in roles:
        circles = np.column_stack([*_centres(table, roles, hints), table.metres(roles["radius"])])
    if not len(table):
        raise table.error(None, "there are no weights below the header")
    entries: defaultdict[str, list[RoomWeight | PlaceWeight]] = defaultdict(list)
    for row, device in enumerate(unify_spelling(table.texts(roles.get("device")).tolist())):
        fields = {"floor": floors[row] or None, "weight": weights[row]}
        given = ~np.isnan(circles[row])
        if given.any() if rooms[row] else not given.all():
            raise table.error(row, "a weight needs either a room, or x, y and radius")
        try:
            entries[device].append(
                RoomWeight(room=rooms[row], **fields)
                if rooms[row]
                else PlaceWeight(**dict(zip(CIRCLE, circles[row], strict=True)), **fields)
            )
        except ValidationError as error:
            raise table.error(row, first_fault(error)) from error
        if len(entries[device]) > MAX_PRIOR_ENTRIES:
            raise table.error(row, f"over the limit of {MAX_PRIOR_ENTRIES} weights for a device")
    notes = describe_columns(table, roles, [])
    if repeats := sum(_repeats(listed) for listed in entries.values()):
        notes.append(f"Weights of a place that has one already, multiplied with it: {repeats}")
    tell(log, table, f"{len(table):,} weights", notes)
    return {
        device: Prior(
            rooms=tuple(entry for entry in listed if isinstance(entry, RoomWeight)),
            places=tuple(entry for entry in listed if isinstance(entry, PlaceWeight)),
        )
        for device, listed in entries.items()
    }


def priors_of(devices: Sequence[str], priors: Mapping[str, Prior], log: Log) -> list[Prior | None]:
    """Each device's own prior, however its name is spelt, or else that of no device."""
    by_key = {name_key(device): prior for device, prior in priors.items()}
    keys = {device: name_key(device) for device in {*devices}}
    if unused := [name for name in priors if name and name_key(name) not in keys.values()]:
        log(f"  Not used, as no scan is theirs: {list_names(unused, MAX_NAMED)}")
    return [by_key.get(keys[device], by_key.get("")) for device in devices]


def _open(path: str | PathLike[str], hints: Hints) -> tuple[Table, dict[str, int]]:
    needed = "a prior's first row names its columns: room,weight or x,y,radius,weight"
    try:
        table = read_table(path, {name for names in NAMES.values() for name in names}, hints)
    except NoHeaderError:
        raise NoHeaderError(f"{path}: {needed}") from None
    roles = survey_roles.claim_roles(table, NAMES, hints)
    by_circle = roles.keys() & {*CIRCLE}
    for role in ("weight", *(CIRCLE if by_circle else ["room"])):
        if role not in roles:
            raise table.error(None, f"no column is named {role}; {needed}")
    return table, roles


def _centres(table: Table, roles: dict[str, int], hints: Hints) -> list[Floats]:
    degrees = read_degrees(table, roles, hints, [])
    if degrees is None:
        return [table.metres(roles[name]) for name in "xy"]
    if not hints.projection.earth:
        raise table.error(None, "its places are in degrees. Give x and y in the site's metres")
    return [*hints.projection.project(degrees, table.name).T]


def _repeats(listed: list[RoomWeight | PlaceWeight]) -> int:
    return len(listed) - len({entry.model_copy(update={"weight": 1}) for entry in listed})
