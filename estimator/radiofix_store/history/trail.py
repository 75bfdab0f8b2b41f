"""Turning one device's fixes into points and spans. Times are Unix seconds."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct, field

from radiofix_store.history.records import (
    LONGEST_HOLD_SECONDS,
    Records,
    Span,
    TrackPoint,
    ZoneKey,
)

MOVE_METRES = 1.0  # a dead band: a fix nearer than this to the last point only prolongs it
MAX_GAPS, GAP_KEPT_SECONDS = 4, 86_400.0

Zones = Sequence[tuple[str | None, str, float]]
"""The floor and name of each, and since when the device has been in it."""


class Pace(Struct, gc=False):
    """What a silence of a device means, in seconds."""

    gap: float  # a longer one lacks scans, which a backlog may bring
    away: float  # a longer one ends its stays


class Gap(NamedTuple):
    """A time between two fixes of which history knows nothing yet."""

    start: float  # 0 before the device's first fix
    zones: Zones  # at its start
    end: float
    next_zones: Zones  # at its end
    announced: bool = False  # the device was declared away in it


class Trail(Struct, gc=False, rename={"last_t": "t", "span_since": "since"}):
    """The end of a device's history, which is stored in its state until it is finished."""

    last: float = 0.0  # the time of its last fix
    point: Sequence[Any] | None = None  # the open TrackPoint, from its `time` to its `scan_` fields
    follows: bool = False  # of that point
    last_t: float = 0.0  # of its last fix, on the device's clock
    zones: Zones = field(default_factory=list)
    span_since: float = 0.0  # where the open span begins
    gaps: list[Gap] = field(default_factory=list)
    announced: bool = False  # the device has been declared away since its last fix
    resumed: Sequence[ZoneKey] = ()  # see Span, for the open one

    def add(
        self,
        point: TrackPoint,
        zones: Sequence[ZoneKey],
        pace: Pace,
        out: Records,
        *,
        after_outage: bool = False,
    ) -> None:
        """Take in the next fix, and put what that finishes in `out`.

        Nothing is assumed of a gap in which the device could not be heard, however short it is.
        """
        device, time, before = point.device, point.time, self.zones
        announced, self.announced, gone = self.announced, False, time - self.last > pace.away
        gap = gone or time - self.last > pace.gap
        unbroken = self.last > 0 and not (gone or (gap and after_outage))
        same_zones = len(zones) == len(before) and not (
            before and any(zone[:2] not in zones for zone in before)
        )
        if self.point and same_zones and not gap and _rests(self.point, point):
            self.last, self.last_t = time, point.t
            return
        # Smoothing needs every scan, so it cannot use one that follows scans that were left out.
        smoothable = self.point is not None and self.point[0] == self.last and not gap
        self._finish_point(device, out)
        if gap or not same_zones or time - self.span_since >= LONGEST_HOLD_SECONDS:
            self._finish_span(device, time if unbroken else self.last, out)
            since = {zone[:2]: zone[2] for zone in before} if unbroken else {}
            self.zones = [(*zone, since.get(zone, time)) for zone in zones]
            self.span_since = time
            self.gaps = [one for one in self.gaps if time - one.end < GAP_KEPT_SECONDS]
        if gap:
            self._note_gap(Gap(self.last, before, time, self.zones, announced))
            if after_outage and not announced:
                self.resumed = [zone[:2] for zone in before if zone[:2] in zones]
        self.point = point[1:12] if smoothable else (*point[1:8], None, None, None, None)
        self.last, self.last_t, self.follows = time, point.t, unbroken

    def flush(self, device: str, out: Records) -> None:
        """Put all that is open in `out`. A later fix carries on from there."""
        if self.point:
            self._finish_point(device, out)
            self._finish_span(device, self.last, out)
            self.point, self.span_since = None, self.last

    def lacks(self, time: float) -> bool:
        """Whether history knows nothing of a time yet."""
        return time > self.last or self.gap_at(time) is not None

    def gap_at(self, time: float) -> Gap | None:
        """The gap that holds a time."""
        return next((gap for gap in self.gaps if gap.start < time < gap.end), None)

    def replace_gap(self, old: Gap, new: Sequence[Gap]) -> None:
        """Put what is left of a gap in its place."""
        self.gaps.remove(old)
        for gap in new:
            self._note_gap(gap)

    def _note_gap(self, gap: Gap) -> None:
        """Of too many, the one that is shortest for its age is given up."""
        self.gaps.append(gap)
        if len(self.gaps) > MAX_GAPS:
            now = max(one.end for one in self.gaps) + 1
            self.gaps.remove(min(self.gaps, key=lambda g: (g.end - g.start) / (now - g.end)))

    def _finish_point(self, device: str, out: Records) -> None:
        if self.point:
            held = round(self.last - self.point[0], 3)
            last_t = None if abs(self.point[1] + held - self.last_t) < 0.001 else self.last_t
            out.points.append(TrackPoint._make((device, *self.point, held, self.follows, last_t)))

    def _finish_span(self, device: str, until: float, out: Records) -> None:
        if self.last:
            zones = [zone[:2] for zone in self.zones]
            out.spans.append(Span(device, self.span_since, until, zones, self.resumed))
            self.resumed = ()


def _rests(open_point: Sequence[Any], new: TrackPoint) -> bool:
    time, _, x, y, floor, room = open_point[:6]
    if floor != new.floor or room != new.room or new.time - time >= LONGEST_HOLD_SECONDS:
        return False
    if x is None or new.x is None or new.y is None:
        return x is new.x
    return math.hypot(new.x - x, new.y - y) < MOVE_METRES
