"""Converts the store's released formats to the current ones as they are read."""

from typing import Any

from radiofix_schemas.versions import Migrations


def _device_state_1_to_2(values: list[Any]) -> dict[str, Any]:
    """Version 1 is a flat array."""

    def named(first: int, keys: str) -> dict[str, Any]:
        names = keys.split()
        return dict(zip(names, values[first : first + len(names)], strict=True))

    return named(1, "rev track location last_fix") | {
        "ordering": named(5, "t checksum boot previous_boot seq late_run received_at"),
        "presence": named(12, "fix_at interval status floor room zones republish_at"),
        "window": named(19, "reports closes_at t held"),
    }


DEVICE_STATE: Migrations = {1: _device_state_1_to_2}
HISTORY: Migrations = {}  # each step takes the values of one entry
BACKUP: Migrations = {}  # each step takes one batch of rows
STORE: Migrations = {}  # each step takes the site's KeyValueStore, and changes it
