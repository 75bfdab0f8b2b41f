"""Tombstones: when access was last changed, or a device forgotten, so that no restore undoes it."""

import hashlib
import time

from radiofix_store.backends.base import TableKey

TABLE = "revocations"
DEVICES = "devices"  # in place of a table's name, for a device that was forgotten


def cell(table: str, name: str) -> TableKey:
    """Where the time is kept. The name is hashed, since a forgotten one must be stored nowhere."""
    return TABLE, f"{table}/{hashlib.sha256(name.encode()).hexdigest()}"


def tombstone(table: str, name: str) -> dict[TableKey, bytes | None]:
    """What to write with a change to a user, token or webhook, or on forgetting a device."""
    return {cell(table, name): repr(time.time()).encode()}
