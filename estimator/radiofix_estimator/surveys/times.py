"""A column of times, as Unix seconds."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from radiofix_estimator.core import Floats, Texts
from radiofix_estimator.surveys.hints import TimeFormat
from radiofix_estimator.surveys.table import Table
from radiofix_schemas.limits import MAX_TIME

SECONDS_PER_UNIT = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "min": 60.0}
SPREADSHEET_DAYS = (40_000, 55_000)  # 2009 to 2050, as spreadsheets count
SPREADSHEET_1970 = 25_569  # their number for 1 January 1970
COMPACT_DATES = (2.0e13, 2.1e13)  # such as 20260131093000; as milliseconds, 600 years from now
_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d")
_SHORT_YEAR = re.compile(r"^(\d{1,2}([./-])\d{1,2}\2)(\d\d)\b")


def read_times(table: Table, column: int, form: TimeFormat | None) -> Floats:
    """Seconds, or thousandths or less of them, or dates. A date with no zone is in UTC."""
    values = table.word_values[table.codes[:, column]]
    if (np.isinf(values) | (values > COMPACT_DATES[0]) & (values < COMPACT_DATES[1])).any():
        return _dates(table, column, form)
    table.refuse_rounded(column)
    times = table.numbers(column)
    known = times[~np.isnan(times)]
    if table.units[column] in SECONDS_PER_UNIT:
        times = times * SECONDS_PER_UNIT[table.units[column]]
    elif len(known) and SPREADSHEET_DAYS[0] < known.min() <= known.max() < SPREADSHEET_DAYS[1]:
        if form == "days":
            return np.round((times - SPREADSHEET_1970) * 86_400, 3)
        if form != "seconds":
            row = np.nanargmin(times)
            raise table.error(
                row,
                f"{table.quote(row, column)}, which could be a spreadsheet's days or seconds. "
                "Pass --time-format days or --time-format seconds",
            )
    for _ in ("milliseconds", "microseconds", "nanoseconds"):
        times = np.where(times > MAX_TIME, times / 1000, times)
    return times


def _dates(table: Table, column: int, form: TimeFormat | None) -> Floats:
    texts = table.texts(column)
    given = ~np.isnan(table.word_values[table.codes[:, column]])
    if _TIME_OF_DAY.match(texts[given][0]):
        day = table.find("date", "day", besides=[column])
        # A workbook's date comes with midnight as its time.
        days = "1970-01-01" if day is None else table.texts(day, lambda d: d.split(" 00:00")[0])
        texts = days + " " + texts
    if _SHORT_YEAR.match(texts[given][0]):
        texts = np.array([_SHORT_YEAR.sub(r"\g<1>20\3", text) for text in texts], object)
    readings = [_parse(texts, layout) for layout in _layouts(texts[given][0], form)]
    whole = [times for times in readings if not np.isnan(times[given]).any()]
    if not whole:
        row = max((np.isnan(times) & given).argmax() for times in readings)
        raise table.error(
            row,
            f"{table.quote(row, column)}, not a date and time like the others. Write times as "
            f'2026-01-31T09:30:00, or pass --ignore "{table.header[column]}"',
        )
    differs = (whole[0] != whole[-1]) & given
    if differs.any():
        row = differs.argmax()
        raise table.error(
            row,
            f'the date is "{texts[row]}", where day or month could come first. '
            "Pass --time-format day-first or --time-format month-first",
        )
    return whole[0]


def _layouts(example: str, form: TimeFormat | None) -> list[str]:
    """The formats that a column with this date in it could have."""
    if example.isdecimal():
        return ["%Y%m%d%H%M%S"]
    if example[:4].isdecimal():
        day_first = [False]
    elif form in {"day-first", "month-first"}:
        day_first = [form == "day-first"]
    else:
        day_first = [True] if "." in example[:3] else [True, False]  # as 31.01.2026 always is
    # The guess fails on some hours of a clock with AM and PM, but never on this one.
    example = re.sub(r"\b\d\d?(:[\d:.]+\s?)[ap]m\b", r"10\1AM", example, flags=re.IGNORECASE)
    with warnings.catch_warnings(action="ignore"):  # about an order that does not fit
        guesses = [guess_datetime_format(example, dayfirst=order) for order in day_first]
    return ["ISO8601", *filter(None, guesses)]


def _parse(texts: Texts, layout: str) -> Floats:
    dates = pd.to_datetime(pd.Series(texts), format=layout, utc=True, errors="coerce")
    since_1970 = dates.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return np.asarray(since_1970 / np.timedelta64(1, "s"))
