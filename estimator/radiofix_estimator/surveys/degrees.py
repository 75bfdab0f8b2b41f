"""Tells latitude and longitude from metres, and reads them."""

import re
from dataclasses import replace

import numpy as np

from radiofix_estimator.core import Floats
from radiofix_estimator.core.projection import wrapped
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.roles import LATITUDES, LONGITUDES, named_columns
from radiofix_estimator.surveys.table import Table

DEGREE_SPAN = 0.05  # 5 km in degrees, and too small for a site in metres
_NAMED_SPAN = 1.0  # the same, for columns that are named as degrees
_NAMED_STEP = 0.002  # between neighbouring points; no survey in metres is so fine
_UNITS = {"deg", "degrees", "°"}
_WIGLE = "currentlatitude"  # a drive may span any distance
_PART = r"(\d{1,3}(?:[.,]\d+)?)\s*"
_ANGLE = re.compile(  # such as 50.1°, 50.1 N and N 50° 6' 0"
    rf"([-+nsew]?)\s*{_PART}(?:[°º]\s*(?:{_PART}['′’]\s*(?:{_PART}(?:\"|″|”|''))?)?)?\s*([nsew]?)"
)


def read_degrees(
    table: Table, roles: dict[str, int], hints: Hints, notes: list[str]
) -> Floats | None:
    """(rows, 2) latitude and longitude, NaN with no fix. None if x and y hold metres.

    If the table has them in better columns, or the other way round, `roles` is corrected.
    """
    if not roles.keys() >= {"x", "y"}:
        return None
    _prefer_named(table, roles, hints, notes)
    columns = [roles["y"], roles["x"]]
    table, marked = _in_decimal_degrees(table, columns)
    given = "lat" in hints.columns and columns[0] in named_columns(table, hints.columns["lat"])
    stated = marked or given or table.keys[columns[0]] == _WIGLE
    stated |= table.units[columns[0]] in _UNITS
    named = table.keys[columns[0]] in LATITUDES + LONGITUDES
    values = table.word_values[table.codes[:, columns]]
    if not stated and (table.units[columns[0]] or not like_degrees(values, named=named)):
        return None
    degrees = table.pairs(columns, table.numbers)
    degrees[~degrees.any(axis=1)] = np.nan  # a GPS with no fix writes 0,0
    fixed = degrees[~np.isnan(degrees[:, 0])]
    beyond = (abs(fixed) > 90).sum(axis=0) > len(fixed) / 2
    unsaid = not (named or given or beyond.any())
    if (beyond[0] and not beyond[1]) or (unsaid and _is_anyplace(table)):
        degrees, columns = degrees[:, ::-1], columns[::-1]
        roles["y"], roles["x"] = columns
        notes += [f"{table.header[columns[1]]} is beyond 90°, so it is the longitude"] * named
    lat, lon = (table.header[at] for at in columns)
    if unsaid:
        notes.append(f'If {lon} is the latitude, pass --column lat="{lon}" --column lon="{lat}"')
    for row, index in np.argwhere(abs(degrees) > (90, 360))[:1].tolist():
        what = "longitude" if index else "latitude"
        raise table.error(row, f"{table.quote(row, columns[index])}, which is no {what}")
    return degrees


def _prefer_named(table: Table, roles: dict[str, int], hints: Hints, notes: list[str]) -> None:
    """X and y win over latitude and longitude, unless they are empty or are degrees too."""
    own = [roles["y"], roles["x"]]
    if table.keys[own[0]] in LATITUDES or hints.columns.keys() & {"x", "y", "lat", "lon"}:
        return
    ignored = named_columns(table, hints.ignore)
    lats, lons = (
        [at for at, key in enumerate(table.keys) if key in names and at not in {*ignored, *own}]
        for names in (LATITUDES, LONGITUDES)
    )
    if not (lats and lons):
        return
    values = table.word_values[table.codes[:, own]]
    if np.isnan(values).all() or like_degrees(values, named=False):
        roles["y"], roles["x"] = lats[0], lons[0]
    else:
        lat, lon = table.header[lats[0]], table.header[lons[0]]
        notes.append(f'To go by degrees instead, pass --column lat="{lat}" --column lon="{lon}"')


def like_degrees(values: Floats, *, named: bool) -> bool:
    """Whether most of these points lie too close together to be metres."""
    values = values[np.isfinite(values).all(axis=1)]
    points = np.unique(values[values.any(axis=1)], axis=0)
    if not len(points):
        return named and bool(len(values))
    centre = np.quantile(points, 0.5, axis=0, method="lower")
    if abs(centre).min() > 90 or abs(centre).max() > (180 if len(points) == 1 else 360):
        return False  # UJIIndoorLoc keeps metres under the names of degrees
    apart = np.where(abs(centre) > 179, wrapped(points - centre), points - centre)
    near = (abs(apart).max(axis=1) < (_NAMED_SPAN if named else DEGREE_SPAN)).sum()
    if near >= 0.75 * len(points):  # a few strays are mistakes, and are refused by their line
        return bool(named or near > 1)
    return named and bool(np.median(abs(np.diff(points, axis=0)).max(axis=1)) < _NAMED_STEP)


def _is_anyplace(table: Table) -> bool:
    """A radio map from Anyplace starts `# X, Y, HEADING`, and has the latitude in X."""
    others = {key for key in table.keys if not re.fullmatch(r"[0-9a-f]{12}", key)}
    return others == {"x", "y", "heading"} or (
        table.header[0].startswith("#") and table.keys[:3] == ["x", "y", "heading"]
    )


def _in_decimal_degrees(table: Table, columns: list[int]) -> tuple[Table, bool]:
    """With numbers for the cells that have a degree sign or a hemisphere, and whether any has."""
    codes = np.unique(table.codes[:, columns])
    words, found = [*table.words], 0
    texts = codes[np.isinf(table.word_values[codes])]
    for code in texts:
        if match := _ANGLE.fullmatch(words[code].strip().lower()):
            before, *parts, after = match.groups("0")
            angle = sum(float(part.replace(",", ".")) / 60**at for at, part in enumerate(parts))
            words[code] = f"{-angle if {before, after} & {*'-sw'} else angle:.10f}"
            found += 1
    marked = 2 * found > np.isfinite(table.word_values[codes]).sum()
    return (replace(table, words=words), True) if marked else (table, False)
