"""Tells RSSI from other numbers, and from the sentinel values for not heard."""

import re

import numpy as np

from radiofix_estimator.core import Bools, Floats, Ints
from radiofix_estimator.surveys import cell_text
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.table import Table
from radiofix_schemas.limits import MAX_LEVEL, MIN_LEVEL

# Public data sets, and Bluetooth's "not available". No radio in use reports 0 dBm either.
SENTINELS = (100.0, 0.0, 127.0, 255.0, 999.0, 9999.0, -999.0, -9999.0)
STRONGEST_USUAL = -10.0  # dBm; a column that is mostly above this holds something else
WEAKEST_USUAL = -100.0  # dBm; tables are often filled in with this or less
WEAKEST_HEARD = -110.0  # dBm; beyond any Wi-Fi or Bluetooth radio
HIGHEST_FILL = -95.0  # dBm; some tables are filled in with the radio's sensitivity
NEAR_FILL = 5.0  # dB; real readings thin out towards the weakest, so a fill towers over these
FILL_FRACTION = 0.05  # of the cells: an extreme RSSI that is this common stands for not heard
MIN_FILLS = 3  # fewer could be a mistake, however small the table
GLITCH_FRACTION = 0.001  # of the readings: radios do give an impossible RSSI now and then
LARGEST_GLITCH = 255  # a radio reports one byte; more than this is a sum or a typo
MAX_MARKERS = 4  # more different numbers than this do not all mean not heard

# Sensors, settings and statistics whose values can pass for dBm.
_NOT_RSSI = re.compile(
    r"(pos|coord)?[xyz]|lat(itude)?|lon(g|gitude)?|lng|alt(itude)?|height|elevation|depth"
    r"|heading|bearing|azimuth|yaw|pitch|roll|angle|orientation|temp(erature)?[cf]?|noise(floor)?"
    r"|txpower|(clock|time)?offset|(mag(netic|netometer)?|acc(el|elerometer)?|gyro(scope)?)([xyz]|field)"
    r"|(mean|avg|average|min|max)(rssi?)?|rssi?(mean|avg|average|min|max)|(grand)?total|sum"
)
_NOT_UNSIGNED_RSSI = re.compile(  # what else can pass for it once positive numbers count
    r"channel|battery|humidity|accuracy|age|count|(user|phone|point|space|building)?(id|no|number)"
    r"|index|row|point|unnamed\d+"
)
NOT_HEARD_WORDS = {"x", "?", "nd", "n.d.", "no signal", "not heard", "not detected", "not found"}
_ADDRESS = re.compile(r"[0-9a-f]{12}")
_LISTED_RSSI = re.compile(
    r"(?:^|[\s,;:=|(\[\"'])-\d\d+(?:\.\d+)?(?:\s*dbm)?(?![\w:-])", re.IGNORECASE
)


def rssi_columns(table: Table, candidates: list[int], hints: Hints) -> list[int]:
    """Those columns of a wide table that are transmitters, heard or not.

    One is, if half of its distinct values are RSSI, or if it is named like one that is.
    """
    values, marked = _in_dbm(table, hints)
    marked |= np.isnan(values)
    usual = (values >= MIN_LEVEL) & (values <= STRONGEST_USUAL) & ~marked
    if not usual[table.codes[:, candidates]].any():
        refuse_lists(table, candidates)
    candidates = [
        column
        for column in candidates
        if table.keys[column] and not _NOT_RSSI.fullmatch(table.keys[column])
    ]
    if hints.rssi != "dbm":
        candidates = [at for at in candidates if not _NOT_UNSIGNED_RSSI.fullmatch(table.keys[at])]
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
            _refuse_unsigned(table, candidates, hints)
    return [column for column in candidates if column in sure or _stem(table.keys[column]) in stems]


def read_rssi(
    table: Table, columns: list[int], hints: Hints, notes: list[str], absent: int = 0
) -> Floats:
    """RSSI in dBm as (rows, columns), NaN where not heard.

    `absent` counts the gaps that a long table shows by having no row.
    """
    codes, (values, marked) = table.codes[:, columns], _in_dbm(table, hints)
    counts = np.bincount(codes.ravel(order="K"), minlength=len(values))
    if 0 not in hints.markers:
        levels = np.where(marked, np.nan, values)[counts > 0]
        marked |= np.isin(values, _fills(levels, counts[counts > 0], absent))
    if found := np.unique(table.word_values[marked & (counts > 0)]).tolist():
        notes.append(f"Not heard: {', '.join(f'{mark:g}' for mark in found)}")
    values[marked] = np.nan
    impossible = (values < MIN_LEVEL) | (values > MAX_LEVEL)
    if glitches := counts[impossible].sum():
        rare = glitches <= GLITCH_FRACTION * counts[~np.isnan(values)].sum()
        bad = abs(values) > LARGEST_GLITCH if rare else impossible
        _refuse_any(table, columns, bad[codes], hints)
        notes.append(f"Impossible RSSI values left out: {glitches}")
    values[impossible] = np.nan
    rssi = values[codes]
    positive = rssi > 0
    _refuse_any(table, columns, positive & (positive.sum(axis=0) > (rssi < 0).sum(axis=0)), hints)
    return rssi


def refuse_lists(table: Table, columns: list[int]) -> None:
    """Refuse a table that has all of a scan's readings in one cell."""
    for column in columns:
        codes, rows = np.unique(table.codes[:, column], return_index=True)
        texts = np.isinf(table.word_values[codes])
        words = [table.words[code] for code in codes[texts]]
        counts = np.array([len(_LISTED_RSSI.findall(word)) for word in words], int)
        bracketed = any(word.lstrip().startswith(("[", "{")) for word in words)
        if 2 * (counts > 0).sum() > len(counts) and (bracketed or counts.max() > 1):
            row = rows[texts][counts > 0].min()
            raise table.error(
                row,
                f"{table.quote(row, column)}, a list of readings in one cell, which cannot be "
                "read. Save the table with a row for each reading (scan, transmitter, rssi), or "
                "with a column for each transmitter",
            )


def _in_dbm(table: Table, hints: Hints) -> tuple[Floats, Bools]:
    """Each of the table's words as RSSI, and which of them stand for not heard in any table."""
    values = table.word_values.copy()
    for code in np.flatnonzero(np.isinf(values)):
        if table.words[code].strip().lower() in NOT_HEARD_WORDS:
            values[code] = np.nan
    marked = np.isin(values, [*SENTINELS, *hints.markers])
    if hints.rssi == "percent":
        for code in np.flatnonzero(np.isinf(values)):
            percent = cell_text.number(table.words[code].strip().removesuffix("%"))
            values[code] = np.inf if percent is None else percent
        percents = (values > 0) & (values <= 100) & ~np.isin(values, hints.markers)
        marked = (marked | (values == 0)) & ~percents
        values[percents] = values[percents] / 2 - 100  # as Windows and NetworkManager count
    elif hints.rssi == "unsigned":
        values = np.where(np.isfinite(values), -abs(values), values)
    # Such as -200, and what averaging or an offset makes of it.
    return values, marked | ((values < MIN_LEVEL) & (values >= -LARGEST_GLITCH))


def _stem(key: str) -> str:
    return re.sub(r"\d+", "0", key)


def _fills(values: Floats, counts: Ints, absent: int) -> list[float]:
    """Extreme values that a table has in place of gaps, such as -110, -1 or 99."""
    gaps = counts[np.isnan(values)].sum() + absent
    levels, which = np.unique(values[np.isfinite(values)], return_inverse=True)
    totals = np.bincount(which, counts[np.isfinite(values)], len(levels))
    common = totals >= max(FILL_FRACTION * counts.sum(), MIN_FILLS, gaps + 1)
    impossible = (levels < MIN_LEVEL) | (levels >= 99)
    fills = ((abs(levels) == 1) & common) | (impossible & (totals >= MIN_FILLS))
    for at in np.flatnonzero((levels >= MIN_LEVEL) & (levels <= HIGHEST_FILL)):  # the lowest first
        level, total = levels[at], totals[at]
        near = totals[(levels > level) & (levels <= level + NEAR_FILL)].sum()
        towers = total >= max(FILL_FRACTION * totals.sum(), MIN_FILLS, 2 * near)
        if level > WEAKEST_USUAL:
            fills[at] = common[at] and towers
        else:
            fills[at] = common[at] or towers or (not near and (level <= WEAKEST_HEARD or not gaps))
        if not fills[at]:
            break
        common[:] = False  # a second fill must stand out by itself
    return [*levels[fills].tolist()]


def _refuse_unsigned(table: Table, columns: list[int], hints: Hints) -> None:
    values = table.word_values[table.codes[:, columns]]
    unsigned = ((values >= 0) & (values <= LARGEST_GLITCH) | np.isnan(values)).all(axis=0)
    unsigned &= (values > -STRONGEST_USUAL).any(axis=0)  # smaller numbers are counts and codes
    written = np.array(["%" in word for word in table.words])[table.codes[:, columns]]
    _refuse_any(table, columns, (values > 0) & (values < 100) & unsigned | written, hints)


def _refuse_any(table: Table, columns: list[int], bad: Bools, hints: Hints) -> None:
    """Raise for the first of the cells, (rows, columns), that are marked as bad."""
    if not bad.any():
        return
    row, index = divmod(int(bad.argmax()), len(columns))
    column = columns[index]
    code = table.codes[row, column]
    value, values = table.word_values[code], table.word_values[table.codes[:, columns][bad]]
    cause, options = "not an RSSI in dBm such as -67", []
    if "%" in table.words[code]:
        cause, options = "which is percent", ["--rssi percent"]
    elif 0 < value <= -MIN_LEVEL and hints.rssi == "dbm":
        cause = "which looks like percent, or dBm without its minus sign"
        options = ["--rssi unsigned for dBm", "--rssi percent"]
    markers = sorted({*hints.markers, *values[np.isfinite(values)].tolist()})
    some_good = not bad.all()
    if some_good and np.isfinite(value) and len(markers) <= MAX_MARKERS + len(hints.markers):
        options.append(f"{' '.join(f'--not-heard {mark:.12g}' for mark in markers)} for not heard")
    if len(columns) > 1 and not bad.any(axis=0).all():
        options.append(f'--ignore "{table.header[column]}" if the column holds no RSSI')
    advice = f"Pass {', or '.join(options)}" if options else ""
    if np.isinf(value) and "%" not in table.words[code]:
        advice = f"Fix or empty the cell{advice and ', or p' + advice[1:]}"
    raise table.error(row, f"{table.quote(row, column)}, {cause}. {advice or 'Fix the cell'}")
