"""Converts the store's released formats to the current ones as they are read."""

from typing import Any

from radiofix_schemas.versions import Migrations


def _device_state_1_to_2(values: tuple[Any, ...]) -> dict[str, Any]:
    """Version 1 is a flat array."""

    def named(first: int, keys: str) -> dict[str, Any]:
        names = keys.split()
        return dict(zip(names, values[first : first + len(names)], strict=True))

    return named(1, "rev track location last_fix") | {
        "ordering": named(5, "t checksum boot previous_boot seq late_run received_at"),
        "presence": named(12, "fix_at interval status floor room zones republish_at"),
        "window": named(19, "reports closes_at t held"),
    }


def _device_state_2_to_3(state: dict[str, Any]) -> dict[str, Any]:
    """Version 2 has Unix times, which is where the site's clock starts. It has no trail."""
    ordering, presence = state["ordering"], state["presence"]
    before = ordering.pop("previous_boot", None)
    ordering |= {"boots": () if before is None else (before,), "late_run": None}
    presence["tag"] = bool(state.get("window", {}).get("held"))
    last = presence.get("fix_at", 0.0)  # history of format 1 reaches to here
    return state | {"clock": {}, "trail": {"last": last, "since": last, "zones": presence["zones"]}}


def _notes_2_to_3(notes: dict[str, Any]) -> dict[str, Any]:
    """Version 2 lists the hours that are due for totals and for usage. See `archive_2` too."""
    due = (*notes.get("unsummed", ()), *notes.get("ungrouped", ()))
    return notes | {"unsummed": dict.fromkeys(due, ""), "cutoff": notes.get("trimmed_until", 0.0)}


def _unchanged(document: object) -> object:
    """The next format only adds. History of format 1 is converted by `history_1`."""
    return document


DEVICE_STATE: Migrations = {
    1: _device_state_1_to_2,
    2: _device_state_2_to_3,
    3: _unchanged,
    4: _unchanged,
}
ARCHIVE: Migrations = {2: _notes_2_to_3}
BACKUP: Migrations = dict.fromkeys((1, 2, 3, 4), _unchanged)  # each step takes one batch of rows
