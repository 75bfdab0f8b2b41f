"""A column of times, as Unix seconds."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from radiofix_estimator.core import Floats, Texts
from radiofix_estimator.surveys import cell_text
from radiofix_estimator.surveys.table import Table
from radiofix_schemas.limits import MAX_TIME

SECONDS_PER_UNIT = {"s": 1.0, "sec": 1.0, "ms": 1e-3}
SPREADSHEET_DAYS = (40_000, 55_000)  # 2009 to 2050, as spreadsheets count
COMPACT_DATES = (2.0e13, 2.1e13)  # such as 20260131093000; as milliseconds, 600 years from now


def read_times(table: Table, column: int) -> Floats:
    """Seconds, or thousandths or less of them, or dates. A date with no zone is in UTC."""
    advice = f'Write times as 2026-01-31T09:30:00, or pass --ignore "{table.header[column]}"'
    values = table.word_values[table.codes[:, column]]
    if (np.isinf(values) | (values > COMPACT_DATES[0]) & (values < COMPACT_DATES[1])).any():
        return _dates(table, column, advice)
    times = table.numbers(column)
    unit = cell_text.heading(table.header[column])[1]
    known = times[~np.isnan(times)]
    if unit in SECONDS_PER_UNIT:
        times = times * SECONDS_PER_UNIT[unit]
    elif len(known) and SPREADSHEET_DAYS[0] < known.min() <= known.max() < SPREADSHEET_DAYS[1]:
        row = np.nanargmin(times)
        raise table.error(
            row,
            f"{table.quote(row, column)}, which could be seconds or a spreadsheet's days. "
            f'For seconds, name the column "time (s)". {advice}',
        )
    for _ in ("milliseconds", "microseconds", "nanoseconds"):
        times = np.where(times > MAX_TIME, times / 1000, times)
    return times


def _dates(table: Table, column: int, advice: str) -> Floats:
    texts = table.texts(column)
    given = ~np.isnan(table.word_values[table.codes[:, column]])
    if (day := table.find("date")) not in (None, column) and len(texts[given][0].split(":")[0]) < 3:
        texts = table.texts(day) + " " + texts
    readings = [_parse(texts, form) for form in _forms(texts[given][0])]
    whole = [times for times in readings if not np.isnan(times[given]).any()]
    if not whole:
        row = max((np.isnan(times) & given).argmax() for times in readings)
        raise table.error(row, f"{table.quote(row, column)}, not a date and time. {advice}")
    differs = (whole[0] != whole[-1]) & given
    if differs.any():
        row = differs.argmax()
        raise table.error(
            row, f"{table.quote(row, column)}, where day or month could come first. {advice}"
        )
    return whole[0]


def _forms(example: str) -> list[str]:
    """The formats that a column with this date in it could have."""
    if example.isdecimal():
        return ["%Y%m%d%H%M%S"]
    orders = [True] if "." in example[:3] else [True, False]  # 31.01.2026 is always day first
    with warnings.catch_warnings(action="ignore"):  # about an order that does not fit
        guesses = [guess_datetime_format(example, dayfirst=order) for order in orders]
    return [form for form in guesses if form and not form.startswith("%Y")] or ["ISO8601"]


def _parse(texts: Texts, form: str) -> Floats:
    dates = pd.to_datetime(pd.Series(texts), format=form, utc=True, errors="coerce")
    since_1970 = dates.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return np.asarray(since_1970 / np.timedelta64(1, "s"))
