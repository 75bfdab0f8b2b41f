"""Small JSON documents that one part of radiofix keeps for itself."""

import json
from typing import Any

from radiofix_store.backends.base import KeyValueStore
from radiofix_store.tables.revocations import tombstone
from radiofix_store.tables.role import Role

USERS, SETTINGS, TOKENS = "users", "settings", "tokens"


class Documents(Role):
    """One table of documents by name."""

    def __init__(self, kv: KeyValueStore, table: str) -> None:
        self._kv, self._table, self.backed_up = kv, table, [table]

    def get(self, name: str) -> dict[str, Any] | None:
        """One document."""
        stored = self._kv.get(self._table, name)
        return json.loads(stored) if stored else None

    def put(self, name: str, document: dict[str, Any] | None) -> None:
        """Store a document, or delete it with None."""
        stored = None if document is None else json.dumps(document).encode()
        marked = tombstone(self._table, name) if self._table in (USERS, TOKENS) else {}
        self._kv.write({(self._table, name): stored} | marked)

    def all(self) -> dict[str, dict[str, Any]]:
        """Every document."""
        return {name: json.loads(stored) for name, stored in self._kv.items(self._table)}
