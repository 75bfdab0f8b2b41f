"""The options that choose a stretch of time."""

import re
import time
from datetime import datetime, tzinfo
from typing import Annotated

import typer

from radiofix_schemas.limits import MAX_TIME

_UNITS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
_FORMS = "2h ago as 2h (s, m, h, d), ISO text (local unless it has an offset) or Unix seconds"


def moment(text: str, time_zone: tzinfo | None = None) -> float:
    """Unix seconds. A date with no offset is in `time_zone`, or else in this machine's."""
    if match := re.fullmatch(r"(?!20\d{6}$)(\d+(?:\.\d+)?)([smhd]?)", text):  # 20261201 is a date
        number = float(match[1])
        if number <= MAX_TIME:
            return time.time() - number * _UNITS[match[2]] if match[2] else number
    try:
        given = datetime.fromisoformat(text)
        return given.replace(tzinfo=given.tzinfo or time_zone).timestamp()
    except ValueError:
        raise typer.BadParameter(f"give {_FORMS}") from None


def time_range(
    since: str | None, until: str | None, time_zone: tzinfo | None = None
) -> tuple[float, float]:
    """By default, all time."""
    return moment(since or "0", time_zone), moment(until, time_zone) if until else MAX_TIME


def _checked(text: str) -> str:
    moment(text)
    return text


SinceOption = Annotated[
    str | None, typer.Option(parser=_checked, metavar="TIME", help=f"{_FORMS}.")
]
UntilOption = Annotated[str | None, typer.Option(parser=_checked, metavar="TIME", help="Likewise.")]
