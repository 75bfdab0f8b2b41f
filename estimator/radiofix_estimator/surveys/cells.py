"""What the text of one cell says."""

import math
import re
import unicodedata

from radiofix_schemas.spreadsheet import unescape

_BLANKS = {"", "-", "--", "nan", "na", "n/a", "#n/a", "<na>", "null", "none"}
_NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?", re.ASCII)
_UNIT = re.compile(
    r"(.+?)[ _(\[]+"
    r"(m|met(?:re|er)s?|[cmk]m|ft|feet|in|px|pixels|deg(?:rees)?|°|s|sec|ms|utc|dbm?|%)[)\]]?"
)
_LONGEST = 200  # characters of a number or a heading that are looked at


def number(text: str) -> float | None:
    """A number with a decimal point or comma; NaN for a blank; None for anything else."""
    bare = unicodedata.normalize("NFKC", text).replace("−", "-").lower().strip()
    if bare in _BLANKS:
        return math.nan
    bare = bare.removesuffix("dbm").rstrip()
    if len(bare) > _LONGEST or not _NUMBER.fullmatch(bare):
        return None
    value = float(bare.replace(",", "."))
    return value if math.isfinite(value) else None


def heading(text: str) -> tuple[str, str]:
    """A column's name without case, spaces or punctuation, and its unit, as in `Pos X (m)`."""
    bare = unicodedata.normalize("NFKC", text[:_LONGEST]).casefold().strip()
    match = _UNIT.fullmatch(bare)
    name, unit = match.groups() if match else (bare, "")
    return re.sub(r"[\W_]", "", name), unit


def gist(name: str) -> str:
    """What the spellings of one floor, room or device have in common."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".") or name


def oddness(name: str) -> tuple[bool, ...]:
    """Of two spellings of a name, the slip is likely the one for which this is greater."""
    return not unicodedata.is_normalized("NFKC", name), name.endswith("."), name.isupper()


def plain(text: str) -> str:
    """A cell's text, trimmed, and without the mark that keeps it from being run as a formula."""
    return unescape(unicodedata.normalize("NFC", text).strip())
