"""One site's history: its journal, its archive, and the queries on them."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from itertools import groupby

from radiofix_schemas.limits import MAX_TIME
from radiofix_schemas.messages import Event
from radiofix_store.backends.base import HISTORY, SiteTables
from radiofix_store.history import retention, summing, version_1, writing
from radiofix_store.history.archive import Archive, HistoryError
from radiofix_store.history.records import (
    DAY,
    HOUR,
    LAST_HOUR,
    LONGEST_HOLD_SECONDS,
    Records,
    Stay,
    Total,
    TrackPoint,
    UsageBlock,
    hour_of,
)
from radiofix_store.history.usage import Grouping
from radiofix_store.tables.devices import DeviceFacts, Facts
from radiofix_store.tables.log import DeviceLog
from radiofix_store.tables.settings import Settings
from radiofix_store.tables.tracks import Tracks

log = logging.getLogger(__name__)

DRAIN_ENTRIES = 5_000  # in one transaction
# While the history database is away, a journal this long goes to the store's own archive, where
# it takes a tenth of the space and can be thinned.
LONGEST_JOURNAL = 100_000


class History:
    """A query first drains the journal, so it sees all that workers have committed.

    The archive is the database of the setting `history`, or else the store's own.
    """

    def __init__(
        self,
        site: str,
        tables: SiteTables,
        tracks: Tracks,
        own: Callable[[], Archive],
        settings: Settings,
    ) -> None:
        self._log = DeviceLog(tables)
        self._site, self._tracks, self._chunks = site, tracks, tables.chunks
        self._open_own, self._settings, self._facts = own, settings, DeviceFacts(tables.kv)
        self._archives: dict[str | None, Archive] = {}
        self._lock = threading.Lock()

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
                    from radiofix_store.history.sql import SqlArchive

                    self._archives[url] = SqlArchive(url, self._site)
            own = self._archives.get(None)
            # The setting may name the store's own file, which must not be moved into itself.
            return own if own and own.name == self._archives[url].name else self._archives[url]

    def points(
        self, device: str | None = None, since: float = 0.0, until: float = MAX_TIME
    ) -> Iterator[TrackPoint]:
        """Tracks, by time. A point at which a device rested comes twice: first scan, and last."""
        archive = self.catch_up(device)
        first = hour_of(since - LONGEST_HOLD_SECONDS)
        blocks = archive.blocks("points", _only(device), first, hour_of(until))
        waiting: list[TrackPoint] = []
        for hour, own in groupby(blocks, lambda block: block.hour):
            waiting += (e for block in own for p in block.points() for e in _ends(p, since, until))
            waiting.sort(key=lambda point: point.time)
            yield from (point for point in waiting if point.time < (hour + 1) * HOUR)
            waiting = [point for point in waiting if point.time >= (hour + 1) * HOUR]
        yield from waiting

    def stays(
        self, device: str | None = None, since: float = 0.0, until: float = MAX_TIME
    ) -> Iterator[Stay]:
        """Stays by their end, cut to the range. One that goes on ends at its latest scan."""
        for stay in self.catch_up(device).stays(_only(device), since, until):
            yield stay._replace(since=max(stay.since, since), until=min(stay.until, until))

    def events(
        self, device: str | None = None, since: float = 0.0, until: float = MAX_TIME
    ) -> Iterator[Event]:
        """Events, by time."""
        blocks = self.drain().blocks("events", _only(device), hour_of(since), hour_of(until))
        for _, own in groupby(blocks, lambda block: block.hour):
            events = (event for block in own for event in block.events())
            yield from sorted(
                (e for e in events if since <= e.t <= until), key=lambda e: (e.t, e.rev)
            )

    def totals(self, since: float = 0.0, until: float = MAX_TIME) -> Iterator[Total]:
        """The use of each room and zone in each hour that begins before `until`."""
        archive = self.catch_up()
        with archive.transaction() as held:
            summing.sum_up_hours(held)
        totals = archive.totals(hour_of(since), hour_of(until))
        yield from (total for total in totals if total.hour * HOUR < until)

    def usage(self, group: str, since: float, until: float) -> Iterator[UsageBlock]:
        """A group's use of the rooms and zones, in each day of UTC that touches a range."""
        archive = self.catch_up()
        self._sum_up_usage(archive)
        return archive.usage([group], int(since // DAY), int(until // DAY))

    def drain(self) -> Archive:
        """Move all that belongs in the archive there, at least once, and return it."""
        return self._drain(self._settings.get().history)

    def catch_up(self, device: str | None = None) -> Archive:
        """Drain, and add the point and stays that one device, or each, has not yet finished."""
        settings = self._settings.get()
        archive = self._drain(settings.history)
        if settings.history_days:
            with archive.transaction() as held:  # the states are read in it: see `erase`
                states = self._tracks.all() if device is None else self._tracks.some([device])
                records = Records()
                for name, state in states:
                    state.trail.flush(name, records)
                writing.apply(held, records)
        return archive

    def is_converting(self) -> bool:
        """Whether history of format 1 is left, whose retention is not yet known."""
        return self._chunks.extent() is not None

    def trim(self, now: float) -> int:
        """Apply the site's limits on age and space. Return the size that is left, in bytes."""
        settings = self._settings.get()
        archive = self.archive_at(settings.history)
        is_set = "history_days" in settings.model_fields_set
        if not is_set and (days := archive.notes().days) is not None:
            self._settings.fill_in({"history-days": days})  # the store was wiped
            settings = self._settings.get()
        self._sum_up_usage(archive)
        retention.expire(archive, now, settings.history_days, remember=is_set)
        limit = settings.history_mb
        return retention.make_room(archive, None if limit is None else int(limit * 2**20))

    def erase(self, device: str) -> None:
        """Remove a device's history, and the usage of any group of its that no other is in.

        Erase its state first, or that would add to it again.
        """
        archive, facts = self.drain(), self._facts.all()
        own = facts.pop(device, Facts())
        alone = {*own.groups, *own.former}.difference(*(other.groups for other in facts.values()))
        with archive.transaction() as held:
            summing.sum_up_hours(held)
            held.erase(device)
            blocks = held.usage(alone, 0, LAST_HOUR // 24)
            held.put_usage([block._replace(packed=b"") for block in blocks])
            erased = {"erased_in": hour_of(time.time()), "grouping": None}
            held.put_notes(held.notes().model_copy(update=erased))
        archive.scrub()

    def close(self) -> None:
        """Close the archives."""
        for archive in self._archives.values():
            archive.close()

    def _sum_up_usage(self, archive: Archive) -> None:
        """A day in each transaction, so that other writers get their turn."""
        more = True
        while more:
            with archive.transaction() as held:
                grouping = Grouping(self._facts.membership(), self._settings.get().zone_info)
                more = summing.sum_up_usage(held, grouping)

    def _drain(self, url: str | None) -> Archive:
        own, archive = self.archive_at(None), self.archive_at(url)
        try:
            self._convert_version_1(archive)
            if archive is not own and own.size():
                with own.transaction() as source:
                    with archive.transaction() as target:
                        writing.load(target, writing.export(source))
                    writing.clear(source)
                own.scrub()
            self._drain_into(archive)
        except HistoryError:
            if archive is not own and self._log.lag(HISTORY) > LONGEST_JOURNAL:
                self._drain_into(own)
                retention.make_room(own, None)
            raise
        return archive

    def _drain_into(self, archive: Archive) -> None:
        """Entries leave the journal after the commit, so a crash between only repeats them."""
        waiting = self._log.lag(HISTORY)
        while waiting > 0:
            with archive.transaction() as held:  # read in it, so that writers keep their order
                entries = self._log.read(HISTORY, DRAIN_ENTRIES)
                if self._settings.get().history_days:
                    writing.apply(held, Records.unpack(entry.packed for entry in entries))
            self._log.advance(entries, HISTORY)
            waiting -= len(entries) or waiting

    def _convert_version_1(self, archive: Archive) -> None:
        if not (extent := self._chunks.extent()):
            return
        days = version_1.retention(*extent, time.time())
        if days and self._settings.fill_in({"history-days": days}):
            text = "site %s has history older than the default keeps, so history-days is set to %d"
            log.warning(text, self._site, days)
        streams = self._chunks.chunks("points"), self._chunks.chunks("events")
        for minute, records in version_1.convert(*streams):
            with archive.transaction() as held:
                if not (left := self._chunks.extent()) or left[0] > minute:
                    continue  # another process has done these, and may have erased some since
                writing.apply(held, records)
            self._chunks.drop_until(minute)


def _only(device: str | None) -> list[str] | None:
    return None if device is None else [device]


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
