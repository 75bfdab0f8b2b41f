"""Saying what is wrong with a request, in words for the person at the page."""

import re
from collections.abc import Mapping
from typing import Any

from radiofix_schemas.errors import plainly

_SHOULD = re.compile(r"^\w+ should ")
_WORDS = {"missing": "is missing", "extra_forbidden": "is not a known field"}
_PARTS_OF_A_REQUEST = ("body", "query", "path")


def in_words(fault: Mapping[str, Any]) -> str:
    """One of pydantic's errors, as `name must have at most 64 characters`."""
    if fault["type"] == "value_error":  # our own text
        return plainly(fault["msg"])
    if fault["type"] == "json_invalid":
        return "this is not JSON"
    names = [part for part in fault["loc"] if isinstance(part, str)]
    field = next((n for n in reversed(names) if n not in _PARTS_OF_A_REQUEST), "the request")
    text = _WORDS.get(fault["type"]) or _SHOULD.sub("must ", plainly(fault["msg"]))
    return f"{field[:64].replace('_', ' ')} {text}"
