"""Leaves out the rows that people add to a table: units, totals and remarks."""

import re
from dataclasses import replace

import numpy as np

from radiofix_estimator.core import Bools
from radiofix_estimator.core.text import list_names
from radiofix_estimator.surveys import cell_text
from radiofix_estimator.surveys.table import Table
from radiofix_schemas.limits import MIN_LEVEL

MAX_NAMED = 5  # lines that a note lists
_SUMMARY = re.compile(
    r"(.+ )?(sub-?)?(totals?|average)|(totals?|average|mean|sum)[ :].*|sum|avg|mean|median"
    r"|st(d|andard)[ ._]?(dev(iation)?)?|stdev|(gesamt|zwischen)?summe|gesamt(ergebnis)?"
    r"|mittelwert|durchschnitt|totaal|totale|totalt|somme|moyenne|summ?a|promedio|razem"
    r"|итого|всего|合计|总计|合計|平均|합계"
)
_ALSO_A_NAME = re.compile(r"(min|max)(imum)?|count")  # Max is as likely to own a tag
_BESIDE_A_TOTAL = re.compile(r"#[a-z/0]+[!?]|\d+ [^\W\d]+")  # #DIV/0!, or 12 rooms
_REMARK = re.compile(r"(# |```|\* ?\w|[^\W\d][\w ]*: |(exported|generated|printed) ).*", re.DOTALL)
_RULE = re.compile(r"[\[(:]?[-–—]+[\]):]?")  # for no unit, or a line under the header


def drop_extra_rows(table: Table) -> Table:
    """The table without them, and with a note on each kind. Units apply to their columns."""
    if not table.used.any():
        return table
    first = int(table.used.argmax())
    if _holds_units(table, first):
        below = [cell_text.unit(table.words[code]) for code in table.codes[first]]
        table = replace(table, units=[a or b for a, b in zip(table.units, below, strict=True)])
        table = _drop(table, np.arange(len(table)) == first, "units")
    table = _drop(table, _remarks(table), "remarks")
    return _drop(table, _totals(table), "totals")


def _drop(table: Table, rows: Bools, what: str) -> Table:
    if not rows.any():
        return table
    lines = list_names([f"line {line}" for line in table.lines[rows]], MAX_NAMED)
    return replace(table.take(~rows), notes=(*table.notes, f"Left out as {what}: {lines}"))


def _holds_units(table: Table, row: int) -> bool:
    codes = table.codes[row]
    cells = [table.words[code].strip() for code in codes]
    if np.isfinite(table.word_values[codes]).any():
        return False
    if all(_RULE.fullmatch(cell) for cell in cells if cell):  # unless dashes mean not heard
        return not np.isin(table.codes[row + 1 :], codes[table.filled[row]]).any()
    units = [column for column, cell in enumerate(cells) if cell_text.unit(cell)]
    return bool(np.isfinite(table.word_values[table.codes[row + 1 :, units]]).any())


def _matching(table: Table, pattern: re.Pattern[str]) -> Bools:
    """Which of the table's words are text that matches."""
    matches = np.zeros(len(table.words), bool)
    for code in np.flatnonzero(np.isinf(table.word_values)):
        text = table.words[code][: cell_text.LONGEST].strip().casefold().rstrip(":.")
        matches[code] = bool(pattern.fullmatch(text))
    return matches


def _remarks(table: Table) -> Bools:
    remark = _matching(table, _REMARK)[table.codes].any(axis=1)
    return np.asarray(remark & (table.filled.sum(axis=1) == 1) & (len(table.header) > 1))


def _totals(table: Table) -> Bools:
    """Rows of numbers beside a word such as Total, and a last row that sums the others."""
    text = np.isinf(table.word_values) & ~_matching(table, _BESIDE_A_TOTAL)
    one_label = text[table.codes].sum(axis=1) == 1
    summary = _matching(table, _SUMMARY)
    # A room may have such a name, but then it has scans in consecutive rows.
    labels = np.where(summary[table.codes], table.codes, 0).max(axis=1, initial=0)
    summary[labels[1:][labels[1:] == labels[:-1]]] = False
    totals: Bools = one_label & summary[table.codes].any(axis=1)
    doubtful = one_label & _matching(table, _ALSO_A_NAME)[table.codes].any(axis=1)
    data = np.flatnonzero(table.used & ~totals & ~doubtful)
    if len(data) and (totals | doubtful)[data[-1] :].sum() > 1:  # a block of statistics
        totals[data[-1] :] |= doubtful[data[-1] :]
    rows = np.flatnonzero(table.used & ~totals)
    if len(rows) > 3 and _sums_the_others(table.take(rows)):
        totals[rows[-1]] = True
    return totals


def _sums_the_others(table: Table) -> bool:
    """Whether the last row does, and is no coincidence like the far corner of a rectangle."""
    last = table.word_values[table.codes[-1]]
    summed = np.isfinite(last)
    no_label = (table.filled[:-1].all(axis=0) & ~table.filled[-1]).any()
    if summed.sum() < 2 or not (no_label or (last[summed] < MIN_LEVEL).any()):
        return False
    above = table.word_values[table.codes[:-1, summed]]
    above[np.isinf(above)] = np.nan
    several = (np.nan_to_num(above) != 0).sum(axis=0) > 1
    return bool(several.any() and np.allclose(np.nansum(above, axis=0), last[summed], atol=0.05))
