"""A list of devices to enrol: a name, its ids, its kind, its groups and free fields in each row."""

from collections import defaultdict
from os import PathLike
from typing import NamedTuple

import numpy as np

from radiofix_estimator.core import Texts
from radiofix_estimator.core.text import list_names
from radiofix_estimator.surveys import cell_text
from radiofix_estimator.surveys.description import MAX_NAMED, Log, describe_columns, tell
from radiofix_estimator.surveys.header import NoHeaderError, read_table
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.roles import claim_roles, named_columns
from radiofix_estimator.surveys.table import Table
from radiofix_schemas.device_fields import MAX_FIELDS, field_name, field_value
from radiofix_schemas.groups import Description, device_kind, own_groups
from radiofix_schemas.identities import check_device_id, device_id
from radiofix_schemas.names import BadNameError, check_name, label
from radiofix_schemas.spreadsheet import is_rounded

_ADDRESSES = ("mac", "macaddress", "address")
NAMES = {
    "name": ("name", "devicename", "tagname", "assetname", "device", "tag", "asset", "label"),
    "id": ("id", "deviceid", "tagid", "beaconid", "identifier"),
    "mac": tuple(
        of + end for of in ("", "ble", "bluetooth", "tag", "device") for end in _ADDRESSES
    ),
    "irk": ("irk",),
    "uuid": ("uuid", "ibeaconuuid", "proximityuuid"),
    "major": ("major",),
    "minor": ("minor",),
    "kind": ("kind", "devicekind"),
    "groups": ("groups", "group", "devicegroup", "devicegroups"),
}
_IBEACON = ("uuid", "major", "minor")
_LISTED = ("id", "battery", "voltage")  # a row's number, and what devices tell themselves
_NEEDED = (
    "a list of devices needs the columns name and id. Pass --column name=NAME --column id=NAME "
    "or, if no row names the columns, --no-header --column name=1 --column id=2"
)


class DeviceList(NamedTuple):
    """What a table says of its devices."""

    ids: list[tuple[str, str]]  # each with its device's name first
    descriptions: dict[str, Description]


def read_devices(
    path: str | PathLike[str],
    hints: Hints | None = None,
    log: Log | None = None,
    *,
    exact: bool = False,
) -> DeviceList:
    """Unless `exact`, an id that looks mistyped is refused."""
    hints = hints or Hints()
    try:
        table = read_table(path, {name for names in NAMES.values() for name in names}, hints)
    except NoHeaderError:
        raise NoHeaderError(f"{path}: {_NEEDED}") from None
    roles = _roles(table, hints)
    names = table.texts(roles["name"], lambda name: check_name(name.replace("\xa0", " ")))
    ids = [
        _cells(table, roles[role], "irk:" if role == "irk" else "")
        for role in ("id", "mac", "irk")
        if role in roles
    ]
    if "uuid" in roles:
        uuids, majors, minors = (table.texts(roles.get(role), label) for role in _IBEACON)
        ids.append(np.where(uuids == "", "", "ibeacon:" + uuids + "-" + majors + "-" + minors))
    pairs, descriptions = [], _descriptions(table, roles, names)
    for row, name in enumerate(names):
        own = [column[row] for column in ids if column[row]]
        if bool(name) != bool(own) and not any(descriptions.get(name, ())):
            raise table.error(row, "a device needs both a name and an id")
        try:
            pairs += [(name, (device_id if exact else check_device_id)(text)) for text in own]
        except BadNameError as error:
            raise table.error(row, "; ".join(filter(None, [str(error), error.hint]))) from error
    fields, taken, notes = _free_fields(table, roles, names, hints)
    for name, one in descriptions.items() if fields else ():
        descriptions[name] = one._replace(fields={key: own[name] for key, own in fields.items()})
    tell(log, table, f"{len(pairs):,} ids", describe_columns(table, roles, taken) + notes)
    if log and (without := sorted(descriptions.keys() - dict(pairs))):
        log(f"With no id, and so only for devices that scan: {list_names(without, 5)}")
    return DeviceList(pairs, descriptions)


def _descriptions(table: Table, roles: dict[str, int], names: Texts) -> dict[str, Description]:
    """A device's groups are those of all its rows."""
    kinds, groups = (_cells(table, roles.get(role), "") for role in ("kind", "groups"))
    found: dict[str, Description] = {}
    for row, name in enumerate(names):
        before = found.get(name, Description())
        try:
            kind = device_kind(kinds[row]) if kinds[row] else before.kind
            own = own_groups([*(before.groups or ()), groups[row]]) if "groups" in roles else None
        except BadNameError as error:
            raise table.error(row, str(error)) from error
        if before.kind not in (None, kind):
            raise table.error(row, f"{name} is both a person and an asset")
        if name:
            found[name] = Description(kind, own)
        elif kind or own:
            raise table.error(row, "a device needs a name")
    return found


def _free_fields(
    table: Table, roles: dict[str, int], names: Texts, hints: Hints
) -> tuple[dict[str, dict[str, str]], list[int], list[str]]:
    """The other columns' values by field and device, the columns that were tried, and notes.

    A column that cannot be kept is left out whole, and costs no device its enrolment.
    """
    taken = {*roles.values(), *named_columns(table, hints.ignore)}
    columns = [
        at
        for at, key in enumerate(table.keys)
        if hints.header and key and key not in _LISTED and at not in taken
    ]
    fields: dict[str, dict[str, str]] = {}
    faults = []
    for column in columns:
        try:
            field = _new_field(table.header[column], fields)
            fields[field] = _values(field, names, table.texts(column))
        except BadNameError as error:
            faults += [f"Not kept, as {error}"] * bool(table.filled[:, column].any())
    kept = [field for field, own in fields.items() if any(own.values())]
    notes = [f"Kept as fields: {list_names(kept, MAX_FIELDS)}"] * bool(kept)
    more = [f"Columns that are not kept either: {len(faults) - MAX_NAMED:,}"]
    return fields, columns, notes + faults[:MAX_NAMED] + more * (len(faults) > MAX_NAMED)


def _new_field(heading: str, fields: dict[str, dict[str, str]]) -> str:
    if (field := field_name(heading)) in fields:
        raise BadNameError(f"{field} is the name of an earlier column")
    if sum(any(own.values()) for own in fields.values()) >= MAX_FIELDS:
        raise BadNameError(f"{field} comes after the {MAX_FIELDS} fields that a device can have")
    return field


def _values(field: str, names: Texts, cells: Texts) -> dict[str, str]:
    """By device. Where its rows differ, as for the serials of two tags, it gets them all."""
    texts: dict[str, dict[str, None]] = defaultdict(dict)
    for name, text in zip(names, cells, strict=True):
        if is_rounded(text):
            raise BadNameError(f"a spreadsheet has rounded {field} to {text}: format it as text")
        texts[name][text] = None
    return {name: field_value(field, "; ".join(filter(None, own))) for name, own in texts.items()}


def _roles(table: Table, hints: Hints) -> dict[str, int]:
    roles = claim_roles(table, NAMES, hints)
    by_address = bool(roles.keys() & {"mac", "irk", "uuid"})
    if "id" in hints.columns:
        kept = {"name", "kind", "groups", *hints.columns}
        roles = {role: at for role, at in roles.items() if role in kept}
    elif "id" in roles and by_address:
        if not np.isinf(table.word_values[table.codes[:, roles["id"]]]).any():
            del roles["id"]  # it numbers the rows
    elif not by_address and "id" not in roles:
        taken = [*roles.values(), *named_columns(table, hints.ignore)]
        if (column := table.find("device", "tag", besides=taken)) is not None:
            roles["id"] = column
    if "name" not in roles or not roles.keys() & {"id", "mac", "irk", "uuid", "kind", "groups"}:
        raise table.error(None, _NEEDED)
    return roles


def _cells(table: Table, column: int | None, prefix: str) -> Texts:
    def read(text: str) -> str:
        text = text.lower()
        return "" if text in cell_text.MISSING else prefix + text.removeprefix(prefix)

    return table.texts(column, read)
