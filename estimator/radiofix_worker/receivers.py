"""Which receivers are down, since their silence says nothing about where a device is."""

from collections.abc import Iterable

from radiofix_schemas.limits import MAX_TRANSMITTERS
from radiofix_schemas.messages import Status
from radiofix_store import Store

SILENT_SECONDS = 15.0  # without a report or a status, a receiver is taken to be down
MISSED_STATUSES = 3
MAX_RECEIVERS = 5 * MAX_TRANSMITTERS
FORGET_SECONDS = 7 * 86_400.0


class Receivers:
    """Each worker sees every status but only its share of reports, so it pools those."""

    def __init__(self) -> None:
        self._statuses: dict[str, tuple[Status, float]] = {}
        self._fresh: dict[str, float] = {}
        self._reported: dict[str, float] = {}

    def note_status(self, receiver: str, status: Status | None, now: float) -> None:
        """A receiver's status, or None when it was cleared."""
        if status is None:
            self._statuses.pop(receiver, None)
        elif receiver in self._statuses or len(self._statuses) < MAX_RECEIVERS:
            self._statuses[receiver] = (status, now)

    def note_reports(self, reported: dict[str, float]) -> None:
        """When some receivers reported to this worker."""
        if len(self._fresh) < MAX_RECEIVERS:
            self._fresh.update(reported)

    def pool(self, store: Store, now: float) -> None:
        """Share this worker's news through the store, and learn that of the others."""
        fresh, self._fresh = self._fresh, {}
        known = store.health.receivers()
        room = len(known) < MAX_RECEIVERS
        changes: dict[str, float | None] = {
            name: None for name, time in known.items() if now - time > FORGET_SECONDS
        }
        changes |= {name: time for name, time in fresh.copy().items() if room or name in known}
        if changes:
            store.health.note_receivers(changes)
        self._reported = known | fresh

    def down(self, receivers: Iterable[str], now: float) -> frozenset[str]:
        """Those that are not known to be listening."""
        return frozenset(name for name in receivers if not self._listens(name, now))

    def _listens(self, receiver: str, now: float) -> bool:
        reported = self._fresh.get(receiver) or self._reported.get(receiver, 0.0)
        if receiver in self._statuses:
            status, at = self._statuses[receiver]
            if not status.online or status.problem:
                if reported <= at:
                    return False
            elif not status.interval or now - at < MISSED_STATUSES * status.interval:
                return True
        return now - reported < SILENT_SECONDS
