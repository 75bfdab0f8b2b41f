"""The result of one check."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """A note is worth knowing; a fault stops positions or puts data at risk, and names its fix."""

    level: Literal["ok", "note", "FAULT"]
    text: str


def ok(text: str) -> Finding:
    """Something works."""
    return Finding("ok", text)


def note(text: str) -> Finding:
    """Something is worth knowing."""
    return Finding("note", text)


def fault(text: str) -> Finding:
    """Something must be fixed."""
    return Finding("FAULT", text)
