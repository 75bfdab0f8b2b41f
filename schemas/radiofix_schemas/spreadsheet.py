"""Keeping users' text as text in the CSV files that radiofix writes."""

import re

_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_NUMBER = re.compile(r"[+-][0-9]+(?:\.[0-9]+)?")


def escape(text: str) -> str:
    """Text that no spreadsheet will run as a formula. A floor such as -1 stays as it is."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text) else text


def unescape(text: str) -> str:
    """The text that `escape` was given."""
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text
