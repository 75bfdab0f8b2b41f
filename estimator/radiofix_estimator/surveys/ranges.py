"""Reads measured distances: the columns `range:<transmitter>`, or a long table's `range`."""

import re
from dataclasses import replace

import numpy as np

from radiofix_estimator.core import Floats
from radiofix_estimator.surveys import cell_text
from radiofix_estimator.surveys.rssi import MAX_MARKERS, NOT_HEARD_WORDS
from radiofix_estimator.surveys.table import METRES_PER_UNIT, Table
from radiofix_schemas.limits import MAX_COORDINATE, MAX_RANGE, MIN_RANGE

PREFIX = "range:"
# What data sets and firmware write for no range. Some could also be measured: see `_markers`.
_MARKERS = (0, -1, 100, -100, -200, 255, 999, -999, 1e3, 9999, -9999, 1e4, 65535, 99999, 1e5)
_NEARBY = 0.5  # metres; a marker is commoner than all the other ranges so near it
_FAR = 100.0  # metres
_MAX_IMPOSSIBLE = 0.05  # of the ranges; more are in another unit
_UNIT = r"\s*[(\[](?:in )?([a-z]+)[)\]]|(?:[ _]in)?(?:[ _]([cm]m|ft)| (m))"
_HEADING = re.compile(
    rf"range(?:{_UNIT}|_m)?\s*(?::|[ _](?=(?:[0-9a-f]{{2}}[:-]){{5}}))\s*(?P<id>.+?)(?:{_UNIT})?",
    re.IGNORECASE,
)


def range_columns(table: Table) -> dict[int, str]:
    """The columns of a wide table that hold ranges, each with its transmitter as it is written."""
    found = {at: _heading(text) for at, text in enumerate(table.header)}
    return {at: heading[0] for at, heading in found.items() if heading}


def read_ranges(
    table: Table, columns: list[int], given: list[float] | None, notes: list[str]
) -> Floats:
    """Metres as (rows, columns), NaN for none. With `given` as None, no number stands for none."""
    if not columns:
        return np.empty((len(table), 0))
    units = [*table.units]
    for at in columns:
        if heading := _heading(table.header[at]):  # else a row of units may have named it
            units[at] = heading[1] or ("" if cell_text.heading(table.header[at])[1] else units[at])
    written = table.word_values[table.codes[:, columns]]
    words = [*table.words]
    for code in np.flatnonzero(abs(table.word_values) > MAX_COORDINATE):
        if np.isfinite(table.word_values[code]) or words[code].strip().lower() in NOT_HEARD_WORDS:
            words[code] = ""
    table = replace(table, words=words, units=units)
    metres = np.column_stack([table.metres(at) for at in columns])
    if given is not None and (found := _markers(written, metres, given)):
        notes.append(f"No range: {', '.join(f'{mark:.12g}' for mark in found)}")
        marked = np.isin(written, found)
        metres[marked] = written[marked] = np.nan
    impossible = (
        (metres < MIN_RANGE) | (metres > MAX_RANGE) | np.isfinite(written) & np.isnan(metres)
    )
    many = impossible.sum() > _MAX_IMPOSSIBLE * (~np.isnan(metres)).sum()
    if many and len(np.unique(written[impossible])) > MAX_MARKERS:
        row, index = divmod(int(impossible.argmax()), len(columns))
        raise table.error(
            row,
            f"{table.quote(row, columns[index])}, and a range is from {MIN_RANGE:g} to"
            f" {MAX_RANGE:,g} m. If these are not metres, end each heading with its unit, as in"
            f' "{table.header[columns[index]]} (mm)"',
        )
    if impossible.any():
        notes.append(f"Impossible ranges left out: {impossible.sum():,}")
    return np.where(impossible, np.nan, metres)


def _heading(text: str) -> tuple[str, str] | None:
    """The transmitter and the unit in `range:ap1`, `Range (mm): ap1` or `range_MAC [cm]`."""
    match = _HEADING.fullmatch(text) if len(text) <= cell_text.LONGEST else None
    if not match:
        return None
    named = [unit.lower() for unit in match.groups() if unit and unit != match["id"]]
    if named and named[-1] not in METRES_PER_UNIT and not cell_text.unit(named[-1]):
        return text[match.start("id") :], named[0] * (len(named) > 1)  # as in `Office (north)`
    return match["id"], named[-1] if named else ""


def _markers(written: Floats, metres: Floats, given: list[float]) -> list[float]:
    """The numbers that stand for no range: those `given`, and usual ones that stand out."""
    found = []
    for mark in sorted({*_MARKERS, *given}):
        if (own := written == mark).any():
            near = (abs(metres - metres[own][0]) <= _NEARBY) & ~own
            # Among measured values, one or two that happen to be round are no marker.
            lone = own.sum() < MAX_MARKERS and 0 <= metres[own][0] < _FAR
            if mark in given or (own.sum() > near.sum() and not lone):
                found.append(float(mark))
    return found
