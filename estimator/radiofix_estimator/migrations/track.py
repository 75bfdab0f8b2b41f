"""Converts a stored track's MessagePack document. The current format is in tracking/track.py."""

from typing import Any

from radiofix_schemas.versions import Migrations

_TRACKER_BY_STATE_BYTES = {0: "", 32: "mean", 281: "bayes"}  # "average" has 32 + 16 × its window


def _from_version_1(document: tuple[Any, ...]) -> dict[str, Any]:
    """Version 1 is nested arrays, and knows its tracker only by the length of the state."""
    belief, output, *rest = document
    track = {
        **dict(zip(("x", "y", "u", "v", "n", "b", "k", "f", "a", "s", "p"), belief, strict=True)),
        **dict(zip(("X", "Y", "E", "F", "R", "Z", "D", "B"), output, strict=True)),
        **dict(zip(("m", "c", "i"), rest, strict=True)),
    }
    return track | {"t": _TRACKER_BY_STATE_BYTES.get(len(track["s"]), "average")}


MIGRATIONS: Migrations = {1: _from_version_1}
