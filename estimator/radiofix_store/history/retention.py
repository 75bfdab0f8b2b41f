"""Compacting history, and keeping it within its age and its space.

Each job is a generator that yields between short transactions, so the log can be drained meanwhile.
"""

import logging
from bisect import bisect_left
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial

from radiofix_store.history import segments, writing
from radiofix_store.history.archive import Archive
from radiofix_store.history.blocks import (
    KINDS,
    Kind,
    Row,
    end_of,
    pack_rows,
    point_of,
    point_row,
    unpack_rows,
)
from radiofix_store.history.records import DAY, HOUR, LAST_HOUR, TrackPoint, batched, hour_of

log = logging.getLogger(__name__)

USAGE_DAYS = 731
THINNED_SECONDS = 60  # thinning leaves a point this often, and one at each change of room
# Expiry rewrites the blocks of the oldest hour, so it waits for this much of the retention.
EXPIRY_FRACTION = 0.002
SLICE_ROWS, SLICE_BLOCKS = 20_000, 100  # in one transaction; each is some tenths of a second

Selection = Callable[[int, list[Row]], list[Row]]
"""Those to keep of a device's rows in an hour."""


def compact(archive: Archive, kind: Kind, first: int, last: int) -> Iterator[None]:
    """Move the segments of a range of hours into blocks."""
    slots = segments.slots(archive, kind, first, last)
    while slots:
        with archive.transaction() as held:
            rows = 0
            while slots and rows < SLICE_ROWS:
                rows += segments.compact(held, kind, slots.pop(0)) + SLICE_ROWS // SLICE_BLOCKS
        yield


def is_expiry_due(archive: Archive, now: float, days: float) -> bool:
    """Whether enough has become too old. It never is in an archive that has held nothing."""
    notes, step = archive.notes(), EXPIRY_FRACTION * days * DAY or HOUR
    return abs(now - days * DAY - notes.cutoff) >= step and bool(notes.expired_at or archive.size())


def expire(archive: Archive, now: float, days: float) -> Iterator[None]:
    """Remove what is older than `days`, an hour at a time. Usage must have been summed."""
    cutoff = now - days * DAY
    hour = hour_of(cutoff)
    for time in [*((old + 1) * HOUR for old in archive.periods("points", 0, hour - 2)), cutoff]:
        with archive.transaction() as held:
            writing.delete_before(held, time, hour_of(now) // 24 - USAGE_DAYS)
            # It falls only when a clock that was ahead has been set right.
            trimmed_until = min(now, max(time, held.notes().trimmed_until))
            held.note(cutoff=time, expired_at=now, trimmed_until=trimmed_until)
        yield
    for kind in KINDS:
        yield from _select(archive, kind, hour, partial(_unexpired, kind, cutoff))


def make_room(archive: Archive, limit: int | None) -> Iterator[None]:
    """Compact everything, thin points, the oldest first, and then drop them, until it fits."""
    if (size := archive.size()) and limit is None:
        limit = archive.capacity(size)
    if limit is None or size <= limit:
        return
    for kind in KINDS:
        yield from compact(archive, kind, 0, LAST_HOUR)
    stages: list[tuple[str, str, Selection]] = [
        ("thinning", "thinned_until", _thinned),
        ("dropping", "dropped_until", lambda *_: []),
    ]
    for verb, progress, keep in stages:
        done = getattr(archive.notes(), progress)
        for hour in archive.periods("points", done - 1, LAST_HOUR):  # the last may have grown
            if archive.size() <= limit:
                return
            yield from _select(archive, "points", hour, keep)
            if hour >= done:
                date = f"{datetime.fromtimestamp(hour * HOUR, UTC):%F %R} UTC"
                log.warning("history is short of space: %s the points of %s", verb, date)
                with archive.transaction() as held:
                    held.note(**{progress: hour + 1})


def _select(archive: Archive, kind: Kind, hour: int, keep: Selection) -> Iterator[None]:
    yield from compact(archive, kind, hour, hour)
    for devices in batched((block.key for block in archive.blocks(kind, hour)), SLICE_BLOCKS):
        with archive.transaction() as held:
            changed = {}
            for _, device, packed in held.blocks(kind, hour, devices):
                if len(kept := keep(hour, rows := unpack_rows(packed))) < len(rows):
                    changed[device] = pack_rows(kept)
            held.put(kind, hour, changed)
        yield


def _unexpired(kind: Kind, cutoff: float, hour: int, rows: list[Row]) -> list[Row]:
    return rows[bisect_left(rows, cutoff, key=partial(end_of, kind, hour)) :]


def _thinned(hour: int, rows: list[Row]) -> list[Row]:
    def key(point: TrackPoint) -> object:
        return point.floor, point.room, point.time // THINNED_SECONDS

    points = [point_of("", row, hour * HOUR) for row in rows]
    return [
        point_row(
            point._replace(scan_x=None, scan_y=None, scan_floor=None, scan_radius95=None),
            hour * HOUR,
        )
        for n, point in enumerate(points)
        # The last before an absence stays too, since it says when the device left.
        if n in (0, len(points) - 1)
        or key(point) != key(points[n - 1])
        or not (point.follows and points[n + 1].follows)
    ]
