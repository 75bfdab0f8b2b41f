"""History as it will be once everything has reached its archive, merged in memory.

Data moves from states to the log, from there to an archive, and from segments to blocks. Reading
in that order misses nothing and needs no lock, and what is read twice counts once.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

from radiofix_store.history import segments, summing, usage
from radiofix_store.history.archive import Archive, Only
from radiofix_store.history.blocks import Block, Kind, rows_by_hour, unpack_rows, with_rows
from radiofix_store.history.records import Records, Stay
from radiofix_store.history.segments import SHARDS
from radiofix_store.history.stays import by_device, by_end, hours_of, joined, with_spans
from radiofix_store.history.times import Wanted
from radiofix_store.history.usage import Grouping


@dataclass(frozen=True)
class View:
    """Of some devices, or of all. Ranges include both ends."""

    archives: Sequence[Archive]  # any others are waiting to move into the last
    waiting: Records
    devices: Only = None

    def blocks(self, kind: Kind, first: int, last: int) -> Iterator[Block]:
        """The points or events of a range of hours, by hour and device."""
        waiting, slots = rows_by_hour(self.waiting, kind), []
        hours = {hour for hour in waiting if first <= hour <= last}
        for archive in self.archives:
            found = segments.slots(archive, kind, first, last, self.devices)
            slots.append({hour: [*own] for hour, own in groupby(found, lambda s: s // SHARDS)})
            hours.update(slots[-1], archive.periods(kind, first, last))
        for hour in sorted(hours):
            rows, packed = defaultdict(list, waiting[hour]), defaultdict[str, bytes](bytes)
            for archive, own in zip(self.archives, slots, strict=True):
                appended = segments.read(archive, kind, own.get(hour, ()), self.devices)
                for device, more in appended.items():
                    rows[device] += more
                for _, device, block in archive.blocks(kind, hour, self.devices):
                    rows[device] += unpack_rows(packed[device])
                    packed[device] = block
            for device in sorted(rows):
                yield Block(hour, device, with_rows(kind, hour, packed[device], rows[device]))

    def stays(self, since: float, until: float, wanted: Wanted | None = None) -> Iterator[Stay]:
        """Those that touch a range, by their end. They are exact only within it.

        With `wanted`, others may be left out, and they come as from `Archive.stays_in`.
        """
        *moving, archive = self.archives
        spans = [one for one in self.waiting.spans if one.until >= since and one.since <= until]
        open_stays = [stay for one in moving for stay in one.stays(self.devices, since, until)]
        settled = min([s.since for s in spans] + [s.since for s in open_stays], default=math.inf)
        for stay in (
            archive.stays_in(wanted, since, until)
            if wanted
            else archive.stays(self.devices, since, until)
        ):
            if stay.until < settled:
                yield stay
            else:
                open_stays.append(stay)
        known, new = by_device(joined(open_stays)), by_device(spans)
        stays = (stay for own in {*known, *new} for stay in with_spans(known[own], new[own]))
        yield from by_end(s for s in stays if s.until >= since and s.since <= until)

    def usage(self, groups: Only, first: int, last: int, grouping: Grouping) -> Iterator[Block]:
        """The usage of each day that touches a range of hours. It is exact only within that."""
        notes = [archive.notes() for archive in self.archives]
        trimmed_until = max(one.trimmed_until for one in notes)
        due = hours_of(self.waiting.spans).union(*(one.unsummed for one in notes))
        if len(notes) > 1 or notes[0].grouping != grouping.digest():
            due = due.union(*(summing.kept_hours(one, first, last) for one in self.archives))
        due = {hour for hour in due if first <= hour <= last}
        days = chain(*(one.periods("usage", first // 24, last // 24) for one in self.archives))
        for day in sorted({*days, *(hour // 24 for hour in due)}):
            hours = [hour for hour in range(day * 24, (day + 1) * 24) if hour in due]
            if not hours and len(notes) == 1:
                yield from self.archives[0].blocks("usage", day, groups)
                continue
            known: summing.Day = {}
            for archive in self.archives:
                known = summing.merged(known, summing.stored(archive, day, groups))
            fresh: summing.Day = {}
            deque(summing.count(self.stays, hours, grouping, fresh), 0)
            for group, cells in summing.updated(known, fresh, hours, trimmed_until).items():
                if cells and (groups is None or group in groups):
                    yield usage.block_of(day, group, cells)
