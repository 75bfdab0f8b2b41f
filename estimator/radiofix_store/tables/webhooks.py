"""A site's webhooks, the posts that wait for each, and how its deliveries went."""

from typing import Literal, get_args

from pydantic import BaseModel

from radiofix_schemas.webhooks import Webhook
from radiofix_store.backends.base import SiteTables
from radiofix_store.tables.queues import Queue
from radiofix_store.tables.revocations import tombstone
from radiofix_store.tables.role import Role

TABLE, OUTCOMES = "webhooks", "webhook_outcomes"

Lane = Literal["alerts", "events", "tests"]
"""Each has its own queue, so that a backlog of events delays no alert."""
LANES: tuple[Lane, ...] = get_args(Lane)
Latest = Literal["delivery", "error", "test"]


class Outcome(BaseModel):
    """What came of one attempt."""

    t: float
    post: str  # its id
    error: str | None


class Webhooks(Role):
    """By name."""

    backed_up = (TABLE,)

    def __init__(self, tables: SiteTables) -> None:
        self._tables, self._kv = tables, tables.kv

    def all(self) -> list[Webhook]:
        """Sorted by name."""
        return [Webhook.model_validate_json(text) for _, text in sorted(self._kv.items(TABLE))]

    def get(self, name: str) -> Webhook | None:
        """One of them."""
        stored = self._kv.get(TABLE, name)
        return Webhook.model_validate_json(stored) if stored else None

    def put(self, webhook: Webhook) -> None:
        """Store one in place of any of its name. What waits goes to the new address."""
        stored = webhook.model_dump_json().encode()
        self._kv.write({(TABLE, webhook.name): stored} | tombstone(TABLE, webhook.name))

    def disable(self, webhook: Webhook) -> None:
        """Have nothing more posted to one, unless it has been changed since it was read."""
        cell, off = (TABLE, webhook.name), webhook.model_copy(update={"disabled": True})
        stored = self._kv.get(*cell)
        if stored and Webhook.model_validate_json(stored) == webhook:
            self._kv.write({cell: off.model_dump_json().encode()}, expect=(cell, stored))

    def remove(self, name: str) -> None:
        """Remove one, but not yet its queues: see `clear`."""
        self._kv.write({(TABLE, name): None} | tombstone(TABLE, name))

    def clear(self, name: str) -> None:
        """Remove what waits for a webhook, and its outcomes."""
        for lane in LANES:
            self.queue(name, lane).remove(self.queue(name, lane).oldest())
        self._kv.write({(OUTCOMES, f"{name}/{latest}"): None for latest in get_args(Latest)})

    def queue(self, name: str, lane: Lane) -> Queue:
        """The posts that wait."""
        return Queue(self._tables, f"webhook_{lane}/{name}")

    def note(self, name: str, latest: Latest, outcome: Outcome) -> None:
        """Keep an outcome as the latest of its sort."""
        cell = OUTCOMES, f"{name}/{latest}"
        self._kv.write({cell: outcome.model_dump_json().encode()}, durable=False, when_full=True)

    def outcome(self, name: str, latest: Latest) -> Outcome | None:
        """The latest of a sort."""
        stored = self._kv.get(OUTCOMES, f"{name}/{latest}")
        return Outcome.model_validate_json(stored) if stored else None

    def erase(self, device: str) -> None:
        for webhook in self.all():
            for lane in LANES:
                self.queue(webhook.name, lane).erase(device)
