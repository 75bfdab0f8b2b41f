"""Parses the text of one table cell: a number, a heading or a name."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from radiofix_schemas.names import name_key
from radiofix_schemas.spreadsheet import unescape

MISSING = {"", "-", "--", "–", "—", "nan", "n/a", "#n/a", "<na>", "null"}
NO_FLOOR = "none"  # says that a scan has no floor, where an empty cell could be a mistake
_BLANKS = MISSING | {"na", "none", "-inf"}  # these are no number, but could be a name
_NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(  # such as 1,234.5, 1.234,5 and 1 234
    r"[+-]?[1-9]\d{0,2}([., '’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?", re.ASCII
)
_ACCOUNTING = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")  # (67) and 67- are negative
MAY_BE_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")
_UNITS = r"m|met(?:re|er)s?|[cmk]m|ft|feet|in|px|pixels|deg(?:rees)?|°|s|sec|seconds|ms|utc|dbm?|%"
_UNIT = re.compile(rf"(.+?)(?: in)?[ _/(\[]+({_UNITS}|(?<=[(\[])min)[)\]]?")
_BARE_UNIT = re.compile(rf"[(\[]?(?:in )?({_UNITS}|min)[)\]]?")
_ADDRESS = r"(?:[0-9a-f]{2}[:-]){5}[0-9a-f]{2}"
_DECORATED_ID = re.compile(
    rf"(?:rssi?[ _:]+({_ADDRESS})|({_ADDRESS})[ _]+rssi?|.*[(\[]({_ADDRESS})[)\]]|(.+?))"
    r"(?: ?[(\[（]dbm[)\]）])?",
    re.IGNORECASE,
)
LONGEST = 200  # characters of a number or a heading that are looked at


def number(text: str, decimal: str = "") -> float | None:
    """A number; NaN for a blank; None for anything else.

    1,234 and 1.234 are decimals, unless the other mark is given as `decimal`.
    """
    bare = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-").lower().strip()
    if bare in _BLANKS:
        return math.nan
    bare = bare.removeprefix("'").removesuffix("dbm").removesuffix("db").rstrip()
    if len(bare) > LONGEST:
        return None
    if negative := _ACCOUNTING.fullmatch(bare):
        bare = f"-{negative[1] or negative[2]}"
    grouped = _GROUPED.fullmatch(bare)
    if grouped and (not _NUMBER.fullmatch(bare) or decimal not in {"", grouped[1]}):
        bare = bare.replace(grouped[1], "")
    if not _NUMBER.fullmatch(bare):
        return None
    value = float(bare.replace(",", "."))
    return value if math.isfinite(value) else None


def unit(text: str) -> str:
    """The unit that a cell such as `[cm]` or `RSSI (dBm)` names, or ""."""
    match = _BARE_UNIT.fullmatch(text.strip().casefold())
    if match:
        return match[1]
    name, suffix = heading(text)
    return suffix if name in {"rssi", "rss", "level", "signal"} else ""


def heading(text: str) -> tuple[str, str]:
    """A column's name without case, spaces or punctuation, and its unit, as in `Pos X (m)`."""
    bare = unicodedata.normalize("NFKC", text[:LONGEST]).casefold().strip()
    match = _UNIT.fullmatch(bare)
    name, suffix = match.groups() if match else (bare, "")
    return re.sub(r"[\W_]", "", name), suffix


def transmitter_in_heading(text: str) -> str:
    """The transmitter that a heading such as `ap1 (dBm)`, `rssi_MAC` or `Office (MAC)` names."""
    match = _DECORATED_ID.fullmatch(text) if len(text) <= LONGEST else None
    return next(filter(None, match.groups())) if match else text


def unify_spelling(names: Sequence[str]) -> list[str]:
    """Each name in its commonest spelling, so that `Hall`, `HALL` and `Hall.` are one."""
    counts = Counter(names)
    usual: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], *_irregularity(name))):
        usual.setdefault(name_key(name), name)
    spelling = {name: usual[name_key(name)] for name in counts}
    return [spelling[name] for name in names]


def _irregularity(name: str) -> tuple[bool, ...]:
    """Of two spellings of a name, the typo is likely the one for which this is greater."""
    return not unicodedata.is_normalized("NFKC", name), name.endswith("."), name.isupper()


def plain(text: str) -> str:
    """A cell's text, trimmed, and without the mark that keeps it from being run as a formula."""
    return unescape(unicodedata.normalize("NFC", text).strip())
