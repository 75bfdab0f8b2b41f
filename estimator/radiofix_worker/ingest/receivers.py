"""Which receivers are offline, since their silence says nothing about where a device is."""

from collections.abc import Collection

from radiofix_broker.client.statuses import Statuses
from radiofix_schemas.limits import MAX_TRANSMITTERS
from radiofix_schemas.liveness import condition
from radiofix_store import Store

MAX_RECEIVERS = 5 * MAX_TRANSMITTERS
FORGET_SECONDS = 7 * 86_400.0


class Receivers:
    """`heard` frames are split among workers, so their times are shared through the store."""

    def __init__(self) -> None:
        self.statuses = Statuses(MAX_RECEIVERS)
        self._unshared: dict[str, float] = {}
        self._reported: dict[str, float] = {}

    def note_reports(self, reported: dict[str, float]) -> None:
        """Note when some receivers reported to this worker."""
        if len(self._unshared) < MAX_RECEIVERS:
            self._unshared.update(reported)

    def sync(self, store: Store, now: float) -> None:
        """Store this worker's report times, and read those of the others."""
        unshared, self._unshared = self._unshared, {}
        known = store.health.receivers()
        has_space = len(known) < MAX_RECEIVERS
        changes: dict[str, float | None] = {
            name: None for name, time in known.items() if now - time > FORGET_SECONDS
        }
        changes |= {name: t for name, t in unshared.copy().items() if has_space or name in known}
        if changes:
            store.health.note_receivers(changes)
        self._reported = known | unshared

    def offline(self, receivers: Collection[str], now: float) -> frozenset[str]:
        """Those that are not known to be working."""
        heartbeats, reported = self.statuses.of("status/receiver"), self._reported | self._unshared
        return frozenset(
            name
            for name in receivers
            if condition(heartbeats.get(name), now, reported.get(name, 0.0)) != "working"
        )
