"""Keeping history within its age and its space."""

import logging
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

from radiofix_store.history import summing
from radiofix_store.history.archive import Archive
from radiofix_store.history.blocks import Block
from radiofix_store.history.records import DAY, HOUR, LAST_HOUR, TrackPoint, hour_of

log = logging.getLogger(__name__)

TOTALS_DAYS = 731
THINNED_SECONDS = 60  # thinning leaves a point this often, and one at each change of room
# Expiry rewrites the blocks of the oldest hour, so it waits for this much of the retention.
EXPIRY_FRACTION = 0.002

Selection = Callable[[Sequence[TrackPoint]], Sequence[TrackPoint]]


def expire(archive: Archive, now: float, days: float, *, remember: bool) -> None:
    """Remove what is older than `days`, once it is in the totals."""
    cutoff = now - days * DAY
    with archive.transaction() as held:
        summing.sum_up_hours(held)
        before = held.notes()
        notes = before.model_copy(update={"days": days} if remember else {})
        due = abs(cutoff - notes.trimmed_until) >= EXPIRY_FRACTION * days * DAY
        whole_hours = hour_of(min(cutoff, notes.trimmed_until)) * HOUR
        held.delete_before(cutoff if due else whole_hours, hour_of(now - TOTALS_DAYS * DAY))
        if due:
            _select(
                held, hour_of(cutoff), lambda own: [p for p in own if p.time + p.held >= cutoff]
            )
            _expire_events(held, cutoff)
            notes.trimmed_until, notes.expired_at = cutoff, now
        if notes != before:
            held.put_notes(notes)


def make_room(archive: Archive, limit: int | None) -> int:
    """Thin points, the oldest first, and then drop them, until it fits. Return its size."""
    size = archive.size()
    limit = archive.capacity(size) if limit is None else limit
    if limit is None:
        return size
    stages: list[tuple[str, str, Selection]] = [
        ("thinning", "thinned_until", _thinned),
        ("dropping", "dropped_until", lambda _: ()),
    ]
    for verb, progress, keep in stages:
        # The last hour that was done may have grown since.
        for hour in _hours(archive, getattr(archive.notes(), progress) - 1):
            if size <= limit:
                return size
            if hour >= getattr(archive.notes(), progress):
                date = datetime.fromtimestamp(hour * HOUR, UTC)
                log.warning(
                    "history is short of space: %s the points of %s", verb, f"{date:%F %R} UTC"
                )
            with archive.transaction() as held:
                size -= _select(held, hour, keep)
                held.put_notes(held.notes().model_copy(update={progress: hour + 1}))
    return archive.size() if size > limit else size


def _expire_events(archive: Archive, cutoff: float) -> None:
    hour = hour_of(cutoff)
    kept = [
        Block(hour, block.device).with_events(e for e in block.events() if e.t >= cutoff)
        for block in archive.blocks("events", None, hour, hour)
    ]
    archive.put_blocks("events", kept)


def _hours(archive: Archive, first: int) -> Iterator[int]:
    while block := next(archive.blocks("points", None, first, LAST_HOUR), None):
        yield block.hour
        first = block.hour + 1


def _select(archive: Archive, hour: int, keep: Selection) -> int:
    """Keep some of each device's points in an hour, and return the bytes that are freed."""
    changed, freed = [], 0
    for block in archive.blocks("points", None, hour, hour):
        points = block.points()
        if len(kept := keep(points)) < len(points):
            changed.append(Block(hour, block.device).with_points(kept))
            freed += len(block.packed) - len(changed[-1].packed)
    archive.put_blocks("points", changed)
    return freed


def _thinned(points: Sequence[TrackPoint]) -> list[TrackPoint]:
    def key(point: TrackPoint) -> object:
        return point.floor, point.room, point.time // THINNED_SECONDS

    return [
        point._replace(scan_x=None, scan_y=None, scan_floor=None, scan_radius95=None)
        for n, point in enumerate(points)
        # The last before an absence stays too, since it says when the device left.
        if n in (0, len(points) - 1)
        or key(point) != key(points[n - 1])
        or not (point.follows and points[n + 1].follows)
    ]
