"""Stores when agents, receivers and bridges were last seen, as a restarted broker forgets them."""

from radiofix_broker.client.statuses import Statuses
from radiofix_schemas.topics import STATUS_CHANNELS
from radiofix_store import Store
from radiofix_store.tables.health import LastSeen

NOTE_SECONDS = 60.0  # between writes, for one that stays online
KEPT_SECONDS = 30 * 86_400.0


def note_parts(store: Store, statuses: Statuses, now: float) -> None:
    """Store when each was last known to be up. Not workers, as each start has a new name."""
    known = store.health.parts()
    changes: dict[tuple[str, str], LastSeen | None] = {
        part: None for part, seen in known.items() if now - seen.t > KEPT_SECONDS
    }
    for channel in STATUS_CHANNELS[1:]:
        for key, (_, status, time) in statuses.of(channel).items():
            before = known.get(part := (channel.removeprefix("status/"), key))
            pause = NOTE_SECONDS if status.online else 1.0  # it may have been back in between
            if time and (not before or before.online != status.online or time - before.t > pause):
                changes[part] = LastSeen(time, status.online)
    if changes:
        store.health.note_parts(changes)
