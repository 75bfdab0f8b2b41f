"""Finds the devices whose retained state or deadline may be out of date."""

from collections import deque
from collections.abc import Mapping

from radiofix_worker.context import SiteContext
from radiofix_worker.pipeline.snapshot import SiteSnapshot


class Review:
    """A service fills `due`, and the sweeper works it off."""

    def __init__(self, site: SiteContext) -> None:
        self.due: deque[str] = deque()
        self.connections = 0
        """How often the worker has connected. Each time, the broker may have restarted empty."""
        self._site = site
        self._reviewed: object = None
        self._away_seconds: Mapping[str, float] = {}

    def find_outdated(self, snapshot: SiteSnapshot) -> None:
        """All devices after an outage, a renaming or a new time-out, or any with a new one."""
        resumed, names = self._site.clock.resumed, snapshot.register.renamed
        causes = resumed, self.connections, names, snapshot.settings.away_seconds
        if causes != self._reviewed:
            self.due = deque(name for name, _ in self._site.store.tracks.table.items())
        else:
            self.due += {
                name for name, _ in snapshot.away_seconds.items() ^ self._away_seconds.items()
            }
        self._reviewed, self._away_seconds = causes, snapshot.away_seconds
