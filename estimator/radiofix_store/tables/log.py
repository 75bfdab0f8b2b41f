"""The site's log of what happened to devices, as its readers use it."""

from collections.abc import Iterable, Sequence

from radiofix_store.backends.base import ALERTS, HISTORY, READERS, Entry, SiteTables
from radiofix_store.tables import alerts, webhooks
from radiofix_store.tables.role import Role

MAX_LAG = 1_000_000  # entries: about eight minutes of 20,000 moving devices, and 200 MB
_DROPPED_AT_ONCE = 50_000


class DeviceLog(Role):
    """Each entry is the `Records` of one update of a device, committed with its state."""

    def __init__(self, tables: SiteTables) -> None:
        self._log, self._kv = tables.log, tables.kv
        self.lag, self.read = self._log.lag, self._log.read

    def unread(self, reader: str, device: str | None = None) -> list[Entry]:
        """All that lies beyond a reader's cursor, perhaps of one device."""
        return self.read(reader, 2 * MAX_LAG, device)

    def advance(self, entries: Sequence[Entry], reader: str) -> None:
        """Note that a reader is done with these. On a site with no rules, history is the last."""
        alone = reader == HISTORY and not any(map(self._kv.count, (alerts.RULES, webhooks.TABLE)))
        self._log.advance(entries, *(HISTORY, ALERTS) if alone else (reader,))

    def erase(self, device: str) -> None:
        self._log.erase(device)

    def bound(self) -> Iterable[tuple[str, int]]:
        """Move each reader that is too far behind past its oldest entries. Say how many."""
        for reader in READERS:
            if (excess := min(self.lag(reader) - MAX_LAG, _DROPPED_AT_ONCE)) > 0:
                self.advance(dropped := self.read(reader, excess), reader)
                yield reader, len(dropped)
