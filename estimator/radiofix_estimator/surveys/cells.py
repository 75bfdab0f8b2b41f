"""What the text of one cell says."""

import math
import re
import unicodedata

_BLANKS = {"", "-", "--", "nan", "na", "n/a", "#n/a", "<na>", "null", "none"}
_NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?", re.ASCII)
_UNIT = re.compile(
    r"(.+?)[ _(\[]+"
    r"(m|met(?:re|er)s?|[cmk]m|ft|feet|in|px|pixels|deg(?:rees)?|°|s|sec|ms|utc|dbm?|%)[)\]]?"
)
_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_LONGEST = 200  # characters of a number or a heading that are looked at


def number(text: str) -> float | None:
    """A number with a decimal point or comma; NaN for a blank; None for anything else."""
    plain = unicodedata.normalize("NFKC", text).replace("−", "-").lower().strip()
    if plain in _BLANKS:
        return math.nan
    plain = plain.removesuffix("dbm").rstrip()
    if len(plain) > _LONGEST or not _NUMBER.fullmatch(plain):
        return None
    value = float(plain.replace(",", "."))
    return value if math.isfinite(value) else None


def heading(text: str) -> tuple[str, str]:
    """A column's name without case, spaces or punctuation, and its unit, as in `Pos X (m)`."""
    plain = unicodedata.normalize("NFKC", text[:_LONGEST]).casefold().strip()
    match = _UNIT.fullmatch(plain)
    name, unit = match.groups() if match else (plain, "")
    return re.sub(r"[\W_]", "", name), unit


def gist(name: str) -> str:
    """What the spellings of one floor, room or device have in common."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".") or name


def oddness(name: str) -> tuple[bool, ...]:
    """Of two spellings of a name, the slip is likely the one for which this is greater."""
    return not unicodedata.is_normalized("NFKC", name), name.endswith("."), name.isupper()


def escape(text: str) -> str:
    """Text that no spreadsheet will run as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text) else text


def unescape(text: str) -> str:
    """The text that `escape` was given, trimmed."""
    text = unicodedata.normalize("NFC", text).strip()
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text
