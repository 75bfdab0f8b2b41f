"""One site's history: the queries on it, and the work of its writer."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby

from radiofix_schemas.limits import MAX_TIME
from radiofix_schemas.messages import FROM_BACKLOG, Event
from radiofix_store.backends.base import HISTORY, SiteTables
from radiofix_store.formats import unpack_device_state
from radiofix_store.history import naming, retention, summing, writing
from radiofix_store.history.archive import Archive, HistoryError
from radiofix_store.history.blocks import KINDS, Block
from radiofix_store.history.moving import Moves
from radiofix_store.history.records import (
    HOUR,
    LONGEST_HOLD_SECONDS,
    Records,
    Stay,
    Total,
    TrackPoint,
    hour_of,
)
from radiofix_store.history.times import Times, Wanted
from radiofix_store.history.usage import EVERYONE, Grouping, totals_of
from radiofix_store.history.view import View
from radiofix_store.tables.devices import Facts, Membership, facts_by_id
from radiofix_store.tables.log import DeviceLog
from radiofix_store.tables.register import Names
from radiofix_store.tables.settings import Settings

DRAIN_ENTRIES = 20_000  # in one transaction
# While the history database is away, a log this long goes to the store's own archive, where it
# takes less space and can be thinned.
LONGEST_LOG = 100_000
CLOSING_SECONDS = LONGEST_HOLD_SECONDS + 120  # after an hour's end, its last points have come


class History:
    """A query writes nothing, and sees all that workers have committed.

    The archive is the database of the setting `history`, or else the store's own.
    """

    def __init__(
        self,
        site: str,
        tables: SiteTables,
        names: Names,
        own: Callable[[], Archive],
        settings: Settings,
    ) -> None:
        self._log = DeviceLog(tables)
        self._site, self._states, self._names = site, tables.states, names
        self._open_own, self._settings, self._kv = own, settings, tables.kv
        self._archives: dict[str | None, Archive] = {}
        self._lock = threading.Lock()
        self._moves = Moves(settings, self.archive_at, self._grouping)

    def archive(self) -> Archive:
        """Where the site's history belongs."""
        return self.archive_at(self._settings.get().history)

    def archive_at(self, url: str | None) -> Archive:
        """The site's archive in a history database, or else in the store."""
        with self._lock:
            if url not in self._archives:
                if url is None:
                    self._archives[url] = self._open_own()
                else:
                    from radiofix_store.history.sql_engines import open_archive

                    self._archives[url] = open_archive(url, self._site)
            own = self._archives.get(None)
            # The setting may name the store's own file, which must not be moved into itself.
            return own if own and own.name == self._archives[url].name else self._archives[url]

    def points(
        self, device: str | None = None, since: float = 0.0, until: float = MAX_TIME
    ) -> Iterator[TrackPoint]:
        """Tracks, by time. A point at which a device rested comes twice: first scan, and last."""
        return naming.points(self._points(device, since, until), self._names.get())

    def _points(self, device: str | None, since: float, until: float) -> Iterator[TrackPoint]:
        waiting: list[TrackPoint] = []
        first = hour_of(since - LONGEST_HOLD_SECONDS)
        blocks = self._view(device).blocks("points", first, hour_of(until))
        for hour, own in groupby(blocks, lambda block: block.period):
            points = (point for block in own for point in block.points())
            waiting += (end for point in points for end in _ends(point, since, until))
            waiting.sort(key=lambda point: point.time)
            yield from (point for point in waiting if point.time < (hour + 1) * HOUR)
            waiting = [point for point in waiting if point.time >= (hour + 1) * HOUR]
        yield from waiting

    def stays(
        self, device: str | None = None, since: float = 0.0, until: float = MAX_TIME
    ) -> Iterator[Stay]:
        """Stays by their end, cut to the range. One that goes on ends at its latest scan."""
        for stay in naming.stays(self._view(device).stays(since, until), self._names.get()):
            resumed = stay.resumed and stay.since >= since
            yield Stay(*stay[:3], max(stay.since, since), min(stay.until, until), resumed)

    def stays_in(self, wanted: Wanted, since: float, until: float) -> Iterator[Stay]:
        """All devices' `wanted` stays, cut to the range: in any order, perhaps in pieces or twice.

        It is much faster than `stays`, and does not say which are resumed.
        """
        register = self._names.get()
        zone, device = cache(register.zone), cache(register.devices.name)

        @cache
        def by_id(floor: str | None, area: str) -> Times:
            return wanted(*zone(floor, area))

        for own, floor, area, start, end, _ in self._view().stays(since, until, by_id):
            if end >= since and start <= until and by_id(floor, area).touches(start, end):
                yield Stay(device(own), *zone(floor, area), max(start, since), min(end, until))

    def events(
        self, device: str | None = None, since: float = 0.0, until: float = MAX_TIME
    ) -> Iterator[Event]:
        """Events, by time."""
        blocks = self._view(device, trails=False).blocks("events", hour_of(since), hour_of(until))
        register = self._names.get()
        for _, own in groupby(blocks, lambda block: block.period):
            events = (event for block in own for event in block.events(since, until))
            yield from (naming.event(event, register) for event in sorted(events, key=_order))

    def totals(self, since: float = 0.0, until: float = MAX_TIME) -> Iterator[Total]:
        """The use of each room and zone in each hour that begins before `until`."""
        for block in self.usage(EVERYONE, since, until):
            yield from (t for t in totals_of(block) if hour_of(since) <= t.hour < until / HOUR)

    def usage(self, group: str, since: float, until: float) -> Iterator[Block]:
        """A group's use of the rooms and zones, by day of UTC. Read only the range's hours."""
        blocks = self._view().usage([group], hour_of(since), hour_of(until), self._grouping())
        register = self._names.get()
        return (naming.usage_block(block, register) for block in blocks)

    def export(self) -> Iterator[writing.Batch]:
        """Everything, for a backup."""
        return writing.export(self._view(), self._grouping())

    def drain(self) -> Archive:
        """Move all that belongs in the archive there, at least once, and return it."""
        own, archive = self.archive_at(None), self.archive()
        try:
            try:
                self._moves.finish()
            finally:  # a former database that is out of reach holds up no new history
                self._drain_into(archive)
        except HistoryError:
            if archive is not own and self._log.lag(HISTORY) > LONGEST_LOG:
                self._drain_into(own)
                deque(retention.make_room(own, None), 0)
            raise
        return archive

    def upkeep(self, now: float, trusted: float, *, sums: bool) -> Iterator[None]:
        """Sum, expire, compact and make room. It yields between short slices of that work.

        Expiry goes by the time `trusted`. Without `sums`, usage is summed only before that.
        """
        settings, archive = self._settings.get(), self.archive()
        remembered, days = archive.notes().days, settings.history_days
        if "history_days" not in settings.model_fields_set:
            if remembered is not None:  # the store was wiped
                self._settings.fill_in({"history-days": remembered})
                days = self._settings.get().history_days
        elif remembered != days:
            with archive.transaction() as held:
                held.note(days=days)
        expiring = retention.is_expiry_due(archive, trusted, days)
        if sums or expiring:
            yield from summing.sum_up(archive, self._grouping())
        if expiring:
            yield from retention.expire(archive, trusted, days)
        for kind in KINDS:
            yield from retention.compact(archive, kind, 0, hour_of(now - CLOSING_SECONDS) - 1)
        limit = settings.history_mb
        yield from retention.make_room(archive, None if limit is None else int(limit * 2**20))

    def trim(self, now: float) -> int:
        """Do all the upkeep at once. Return the size that is left, in bytes."""
        deque(self.upkeep(now, now, sums=True), 0)
        return self.archive().size()

    def erase(self, device: str) -> None:
        """Remove a device's history, and the usage of any group of its that no other is in.

        Erase its state and then its log first, or those would add to it again.
        """
        facts, device = facts_by_id(self._kv), self._names.get().devices.id(device)
        own = facts.pop(device, Facts())
        alone = {*own.groups, *own.former}.difference(*(other.groups for other in facts.values()))
        for archive in self._moves.holders():
            with archive.transaction() as held:  # it waits for a drain that has read the entries
                writing.erase(held, device, alone)
            archive.scrub()

    def close(self) -> None:
        """Close the archives."""
        for archive in self._archives.values():
            archive.close()

    def _grouping(self) -> Grouping:
        return Grouping(Membership(facts_by_id(self._kv)), self._settings.get().zone_info)

    def _view(self, device: str | None = None, *, trails: bool = True) -> View:
        settings, waiting = self._settings.get(), Records()
        device = device and self._names.get().devices.id(device)
        if settings.history_days:
            states = (
                self._states.items()
                if device is None
                else [(device, self._states.read([device])[0])]
            )
            unfinished = (
                [(name, unpack_device_state(one).trail) for name, one in states] if trails else []
            )
            waiting = Records.unpack(entry.packed for entry in self._log.unread(HISTORY, device))
            for name, trail in unfinished:
                trail.flush(name, waiting)
        *others, archive = self._moves.holders()
        archives = [*(other for other in others if other.size()), archive]
        archive.notes()  # refuses a newer format
        return View(archives, waiting, None if device is None else [device])

    def _drain_into(self, archive: Archive) -> None:
        """Entries leave the log after the commit, so a crash between only repeats them."""
        waiting = self._log.lag(HISTORY)
        while waiting > 0:
            with archive.transaction() as held:  # read in it, so that writers keep their order
                if archive not in (self.archive_at(None), self.archive()):
                    return  # history has moved on while this waited for the lock
                entries = self._log.read(HISTORY, DRAIN_ENTRIES)
                if self._settings.get().history_days:
                    writing.apply(held, Records.unpack(entry.packed for entry in entries))
            self._log.advance(entries, HISTORY)
            waiting -= len(entries) or waiting


def _order(event: Event) -> tuple[float, bool, int]:
    """A backlog's events are numbered by zone, so its enterings are put after its leavings."""
    return event.t, (event.reason, event.type) == (FROM_BACKLOG, "entered"), event.rev


def _ends(point: TrackPoint, since: float, until: float) -> list[TrackPoint]:
    """A point at its first scan and at its last, or where the range cuts between those."""
    first, last = max(point.time, since), min(point.time + point.held, until)
    if first > last:
        return []
    if not point.held:
        return [point]

    def at(time: float) -> TrackPoint:
        rate = 1.0 if point.last_t is None else (point.last_t - point.t) / point.held
        t = round(point.t + rate * (time - point.time), 3)
        return TrackPoint(point.device, round(time, 3), t, *point[3:8], follows=True)

    start = point._replace(held=0.0, last_t=None) if first == point.time else at(first)
    return [start, at(last)] if last > first else [start]
