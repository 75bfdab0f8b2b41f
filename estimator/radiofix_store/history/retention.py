"""Compacting history, and keeping it within its age and its space.

Each job is a generator that yields between short transactions, so the log can be drained meanwhile.
"""

import logging
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial

from radiofix_store.history import segments, writing
from radiofix_store.history.archive import Archive
from radiofix_store.history.blocks import KINDS, Block, Kind, pack_points, unexpired
from radiofix_store.history.records import DAY, HOUR, LAST_HOUR, batched, hour_of

log = logging.getLogger(__name__)

USAGE_DAYS = 731
THINNED_SECONDS = 60  # thinning leaves a point this often, and one at each change of room
# Expiry rewrites the blocks of the oldest hour, so it waits for this much of the retention.
EXPIRY_FRACTION = 0.002
SLICE_ROWS, SLICE_BLOCKS = 20_000, 100  # in one transaction; each is some tenths of a second

Selection = Callable[[Block], bytes]
"""What to keep of a block."""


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
        yield from _select(archive, kind, hour, partial(unexpired, kind, cutoff))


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
        ("dropping", "dropped_until", lambda _: b""),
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
            pairs = ((block, keep(block)) for block in held.blocks(kind, hour, devices))
            held.put(kind, hour, {old.key: new for old, new in pairs if new != old.packed})
        yield


def _thinned(block: Block) -> bytes:
    points = block.points()
    keys = [(point.floor, point.room, point.time // THINNED_SECONDS) for point in points]
    kept = [
        point._replace(scan_x=None, scan_y=None, scan_floor=None, scan_radius95=None)
        for n, point in enumerate(points)
        # The last before an absence stays too, since it says when the device left.
        if n in (0, len(points) - 1)
        or keys[n] != keys[n - 1]
        or not (point.follows and points[n + 1].follows)
    ]
    return pack_points(block.period, kept) if len(kept) < len(points) else block.packed
