"""Splits a column that has a whole point in each cell, such as `[1.5, 2]` or `POINT (1.5 2)`."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radiofix_estimator.core import Bools, Floats
from radiofix_estimator.surveys import cell_text
from radiofix_estimator.surveys.degrees import like_degrees
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.roles import (
    LATITUDES,
    LONGITUDES,
    NAMES,
    POINT_ROLES,
    ROOM_NAMES_WITHOUT_XY,
    named_columns,
)
from radiofix_estimator.surveys.table import Table

_TRUTH = "(?:groundtruth|gt|true|truth|real|actual|ref|reference)"
_POINT = "(?:pos|position|point|coords?|coordinates?|xyz?|loc|wkt|(?:the)?geom|geometry)"
_HEADINGS = (  # the surest first
    re.compile(rf"{_TRUTH}(?:{_POINT}|location)?(?:xyz?)?|{_POINT}{_TRUTH}"),
    re.compile(rf"{_POINT}(?:xyz?)?|locationxyz?|gps.*|.*(?:lat.*(?:lon|lng)|(?:lon|lng).*lat).*"),
)
_LATITUDE_FIRST = re.compile(r".*lat.*(lon|lng).*|gps(?!.*lat).*")
_LONGITUDE_FIRST = re.compile(r".*(lon|lng).*lat.*")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_WRAPPED = re.compile(r"(?:np|numpy)\.[a-z]+\d+\(([^()]*)\)")  # as numpy 2 prints a number
_NAMED = re.compile(rf"([a-z_]+)[\"']?\s*[:=]\s*[\"']?({_NUMBER})")
_LISTED = re.compile(
    r"(?:srid=\d+;)?(point ?z?m?|array|geo:|c)?\s*([(\[{<]*)([^()\[\]{}<>]+)[)\]}>]*"
)
_GEOJSON = re.compile(r"\{.*coordinates[\"']:\s*[(\[]([^)\]]+).*")


class _Point(NamedTuple):
    values: list[float]  # two, or three with a height
    order: str = ""  # "latlon", "lonlat" or "xy", if the cell tells
    plain: bool = False  # such as `3 12`, which could as well be a name


def split_points(table: Table, hints: Hints) -> tuple[Table, Hints]:
    """The table with two columns in place of one of points, and the hints for that table."""
    given = [(role, name) for role, name in hints.columns.items() if role in POINT_ROLES]
    others = {role: name for role, name in hints.columns.items() if role not in POINT_ROLES}
    if "x" in others and others["x"] == others.get("y"):
        given = [("point", others.pop("x"))]
        del others["y"]
    hints = replace(hints, columns=others)
    for role, name in given:
        if len(columns := named_columns(table, name)) == 1:
            return _split(table, columns[0], role, hints)
        if hints.strict:
            count = len(columns) or "no"
            raise table.error(None, f"--column {role}={name}: {count} columns have that name")
    column = _find(table, hints)
    return (table, hints) if column is None else _split(table, column, "point", hints)


def _find(table: Table, hints: Hints) -> int | None:
    """The column of points, in a table that has no other coordinates."""
    ignored, taken = (named_columns(table, own) for own in (hints.ignore, hints.columns.values()))
    keys = {at: key for at, key in enumerate(table.keys) if at not in ignored}
    if {*keys.values()} & {*NAMES["x"]} - {"e"} or any(
        role in {"x", "lon"} and named_columns(table, name) for role, name in hints.columns.items()
    ):
        return None
    keys = {at: key for at, key in keys.items() if at not in taken}
    for heading in _HEADINGS:
        for at in keys:
            if heading.fullmatch(keys[at]) and _mostly_points(table, at, plain=True):
                return at
    if "room" in hints.columns or {*NAMES["room"]} & {*keys.values()}:
        keys = {at: key for at, key in keys.items() if key == "location"}
    elif labels := {at: key for at, key in keys.items() if key in ROOM_NAMES_WITHOUT_XY}:
        keys = labels
    texts: Bools = np.any(np.isinf(table.word_values)[table.codes], axis=0)
    found = [at for at in keys if texts[at] and _mostly_points(table, at, plain=False)]
    return found[0] if len(found) == 1 else None


def _mostly_points(table: Table, column: int, *, plain: bool) -> bool:
    """Unless `plain` ones count, three numbers may be a sensor's, and low ones RSSI."""
    codes = np.unique(table.codes[:, column])
    codes = codes[~np.isnan(table.word_values[codes])][:100]
    points = [point for code in codes if (point := _parse(table.words[code]))]
    if plain and table.separator != "," and np.isfinite(table.word_values[codes]).all():
        return False  # decimal commas
    if not plain:
        points = [
            one
            for one in points
            if one.order or not (one.plain or one.values[2:] or _like_rssi(one.values))
        ]
    return 2 * len(points) > len(codes)


def _like_rssi(values: list[float]) -> bool:
    return all(value <= -20 and value.is_integer() for value in values)


def _parse(text: str) -> _Point | None:
    text = _WRAPPED.sub(r"\1", text[: cell_text.LONGEST].strip().lower().replace("−", "-"))
    named = {name.replace("_", ""): float(value) for name, value in _NAMED.findall(text)}
    for order, names in (
        ("xy", (NAMES["x"][:1], NAMES["y"][:1])),
        ("lonlat", (LONGITUDES, LATITUDES)),
    ):
        found = [[value for name, value in named.items() if name in own] for own in names]
        if all(found):
            return _Point([values[0] for values in found], order)
    if match := _GEOJSON.fullmatch(text):
        kind, bracket, inner = "point", "[", match[1]
    elif match := _LISTED.fullmatch(text):
        kind, bracket, inner = match.groups("")
    else:
        return None
    # A comma is a decimal mark if something else parts the numbers.
    mark = next(
        (one for one in (r"[;|/]", r",\s", r"\s", ",") if re.search(one, inner.strip())), ","
    )
    values = [
        cell_text.number(part.strip(" '\"")) for part in re.split(mark, inner) if part.strip()
    ]
    numbers = [value for value in values if value is not None and not np.isnan(value)]
    if len(numbers) < len(values) or len(numbers) not in {2, 3}:
        return None
    order = "xy" if kind.startswith("point") else "latlon" if kind == "geo:" else ""
    return _Point(numbers, order, plain=not bracket and inner.count(".") < 2)


def _split(table: Table, column: int, order: str, hints: Hints) -> tuple[Table, Hints]:
    codes, rows, which = np.unique(table.codes[:, column], return_index=True, return_inverse=True)
    values, orders, heights = np.full((len(codes), 2), np.nan), set(), set()
    for at in np.flatnonzero(~np.isnan(table.word_values[codes])):
        if not (point := _parse(table.words[codes[at]])):
            cell = table.quote(rows[at], column)
            raise table.error(rows[at], f"{cell}, not a point such as (1.5, 2). Fix the cell")
        values[at] = point.values[:2]
        orders.add(point.order)
        heights.update(point.values[2:])
    name, stated = table.header[column], order != "point"
    order = order if stated else _order(table, column, max(orders, default=""), values)
    parts = {"latlon": ("latitude", "longitude"), "lonlat": ("longitude", "latitude")}.get(
        order, "xy"
    )
    header = [f"{name} {part}" for part in parts] if {*parts} & {*table.keys} else [*parts]
    roles = {part[:3]: text for part, text in zip(parts, header, strict=True)}
    if not stated and header == [*parts]:
        roles = {}  # whether they hold metres is left to their values
    others = {
        role: own for role, own in hints.columns.items() if role not in {"x", "y", "lat", "lon"}
    }
    note = f"Split: {name} into {' and '.join(parts)}"
    note += ". Its third number is ignored; floors need a column" * (len(heights) > 1)
    # The exponent keeps 1.234 from passing for thousands.
    words = ["" if np.isnan(value) else f"{value!r}" for value in values.ravel().tolist()]
    words = [word + "e0" * bool(cell_text.MAY_BE_THOUSANDS.fullmatch(word)) for word in words]
    new = (len(table.words) + 2 * which[:, None] + (0, 1)).astype(np.int32)
    before, after = slice(column), slice(column + 1, None)
    split = replace(
        table,
        header=[*table.header[before], *header, *table.header[after]],
        units=[*table.units[before], *[table.units[column]] * 2, *table.units[after]],
        codes=np.hstack([table.codes[:, before], new, table.codes[:, after]]),
        words=[*table.words, *words],
        notes=(*table.notes, note),
    )
    return split, replace(hints, columns=others | roles)


def _order(table: Table, column: int, told: str, values: Floats) -> str:
    """What the two numbers are, by the cells, else by the heading, else by their values."""
    name, key = table.header[column], table.keys[column]
    if told or _LONGITUDE_FIRST.fullmatch(key):
        return told or "lonlat"
    if _LATITUDE_FIRST.fullmatch(key):
        return "latlon"
    if "xy" not in key and like_degrees(values, named=False) and np.nanmax(abs(values)) <= 90:
        raise table.error(
            None,
            f"{name} holds degrees, and either number could be the latitude. If it is the first,"
            f' pass --column latlon="{name}", and else --column lonlat="{name}"',
        )
    return "xy"
