"""Tells RSSI from other numbers, and from the sentinel values for not heard."""

import re

import numpy as np

from radiofix_estimator.core import Bools, Floats, Ints
from radiofix_estimator.surveys.table import Table
from radiofix_schemas.limits import MAX_LEVEL, MIN_LEVEL

# Public data sets, and Bluetooth's "not available". No radio in use reports 0 dBm either.
SENTINELS = (100.0, 0.0, 127.0, -200.0, -999.0)
STRONGEST_USUAL = -10.0  # dBm; a column that is mostly above this holds something else
WEAKEST_USUAL = -100.0  # dBm; tables are often filled in with this or less
FILL_FRACTION = 0.05  # of the cells: an extreme RSSI that is this common stands for not heard
MIN_FILLS = 3  # fewer could be a mistake, however small the table
GLITCH_FRACTION = 0.001  # of the readings: radios do give an impossible RSSI now and then
LARGEST_GLITCH = 255  # a radio reports one byte; more than this is a sum or a typo

# Sensors and settings whose values can pass for dBm.
_NOT_RSSI = re.compile(
    r"(pos|coord)?[xyz]|lat(itude)?|lon(g|gitude)?|lng|alt(itude)?|height|elevation|depth"
    r"|heading|bearing|azimuth|yaw|pitch|roll|angle|orientation|temp(erature)?[cf]?|noise(floor)?"
    r"|txpower|(clock|time)?offset|(mag(netic|netometer)?|acc(el|elerometer)?|gyro(scope)?)([xyz]|field)"
    r"|(mean|avg|average|min|max)(rssi?)?|rssi?(mean|avg|average|min|max)"
)
_ADDRESS = re.compile(r"[0-9a-f]{12}")


def rssi_columns(table: Table, candidates: list[int], not_heard: float | None) -> list[int]:
    """Those columns of a wide table that are transmitters, heard or not.

    One is, if half of its distinct values are RSSI, or if it is named like one that is.
    """
    values = table.word_values
    marked = np.isnan(values) | np.isin(values, [*SENTINELS, not_heard or 0])
    usual = (values >= MIN_LEVEL) & (values <= STRONGEST_USUAL) & ~marked
    candidates = [
        column
        for column in candidates
        if table.keys[column] and not _NOT_RSSI.fullmatch(table.keys[column])
    ]
    any_rssi: Bools = np.any(usual[table.codes], axis=0)
    any_other: Bools = np.any((~usual & ~marked)[table.codes], axis=0)

    def holds_rssi(column: int) -> bool:
        if not (any_rssi[column] and any_other[column]):
            return bool(any_rssi[column])
        words = np.unique(table.codes[:, column])
        return bool(2 * usual[words].sum() >= (~marked[words]).sum())

    sure = {at for at in candidates if holds_rssi(at) or _ADDRESS.fullmatch(table.keys[at])}
    stems = {_stem(table.keys[column]) for column in sure}
    if not sure:
        sure = {column for column in candidates if not any_other[column]}
        if 2 * len(sure) <= len(candidates):  # else these are scans that heard nothing
            _refuse_unsigned(table, candidates)
    return [column for column in candidates if column in sure or _stem(table.keys[column]) in stems]


def read_rssi(
    table: Table, columns: list[int], not_heard: float | None, notes: list[str]
) -> Floats:
    """RSSI in dBm as (rows, columns), NaN where not heard."""
    codes, values = table.codes[:, columns], table.word_values.copy()
    counts = np.bincount(codes.ravel(order="K"), minlength=len(values))
    sentinels = [*SENTINELS, *([] if not_heard is None else [not_heard])]
    if not_heard is None and len(columns) > 1:
        sentinels += _fills(values[counts > 0], counts[counts > 0])
    marked = np.isin(values, sentinels)
    if found := np.unique(values[marked & (counts > 0)]).tolist():
        notes.append(f"Not heard: {', '.join(f'{mark:g}' for mark in found)}")
    values[marked] = np.nan
    impossible = (values < MIN_LEVEL) | (values > MAX_LEVEL)
    if glitches := counts[impossible].sum():
        rare = glitches <= GLITCH_FRACTION * counts[~np.isnan(values)].sum()
        _refuse_any(table, columns, (abs(values) > LARGEST_GLITCH if rare else impossible)[codes])
        notes.append(f"Impossible RSSI values left out: {glitches}")
    values[impossible] = np.nan
    rssi = values[codes]
    positive = rssi > 0
    _refuse_any(table, columns, positive & (positive.sum(axis=0) > (rssi < 0).sum(axis=0)))
    return rssi


def _stem(key: str) -> str:
    return re.sub(r"\d+", "0", key)


def _fills(values: Floats, counts: Ints) -> list[float]:
    """Extreme values that a table has in place of most gaps, such as -110 or -1."""
    gaps = np.isnan(values)
    lowest = values[~gaps].min(initial=0)
    extreme = ((values <= WEAKEST_USUAL) & (values == lowest)) | (abs(values) == 1)
    least = max(FILL_FRACTION * counts.sum(), MIN_FILLS, counts[gaps].sum() + 1)
    return [
        value
        for value in np.unique(values[extreme]).tolist()
        if counts[values == value].sum() >= least
    ]


def _refuse_unsigned(table: Table, columns: list[int]) -> None:
    values = table.word_values[table.codes[:, columns]]
    percent = ((values >= 0) & (values <= 100) | np.isnan(values)).all(axis=0)
    percent &= (values > -STRONGEST_USUAL).any(axis=0)  # smaller numbers are counts and codes
    written = np.array(["%" in word for word in table.words])[table.codes[:, columns]]
    _refuse_any(table, columns, (values > 0) & (values < 100) & percent | written)


def _refuse_any(table: Table, columns: list[int], bad: Bools) -> None:
    """Raise for the first of the cells, (rows, columns), that are marked as bad."""
    if not bad.any():
        return
    row, index = divmod(int(bad.argmax()), len(columns))
    column = columns[index]
    code = table.codes[row, column]
    value, ignore = table.word_values[code], f'--ignore "{table.header[column]}"'
    if 0 < value <= 100 or "%" in table.words[code]:
        cause = (
            "which looks like percent, or dBm without its minus sign. Convert the values to dBm "
            f"(on Windows, percent / 2 - 100), or pass {ignore} if the column holds no RSSI"
        )
        if np.isfinite(value):
            cause += f", or --not-heard {value:g} if that means not heard"
    elif np.isinf(value):
        cause = f"not an RSSI in dBm such as -67. Fix the cell, or pass {ignore}"
    else:
        cause = f"not an RSSI in dBm. If it means not heard, pass --not-heard {value:g}"
    raise table.error(row, f"{table.quote(row, column)}, {cause}")
