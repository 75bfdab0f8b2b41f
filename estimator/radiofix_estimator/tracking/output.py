"""From a belief to a published fix: hysteresis on floors, rooms and zones, then walls."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from radiofix_estimator.core.fixes import Fix, ScanFix
from radiofix_estimator.tracking.areas import AreaId, AreaIndex
from radiofix_estimator.tracking.floors_and_rooms import Label
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.track import Belief, Output
from radiofix_estimator.tracking.walls import Walls

_LISTED = 3  # floors and rooms that a fix lists with their probabilities


@dataclass(frozen=True)
class OutputFilter:
    """Decides what is published. Nothing here feeds back into the belief."""

    areas: AreaIndex
    walls: Walls
    params: Parameters

    def step(
        self, belief: Belief, last: Output, scan: ScanFix, gap: float, repeated: float
    ) -> Output:
        """The output `gap` seconds after the last. `repeated` is the scan's cached fraction."""
        if last.floor is None:  # a track begins at its single-scan fix
            x, y, radius = (math.nan if v is None else v for v in (scan.x, scan.y, scan.radius95))
            floor = scan.floor or ""
            return Output(x, y, radius, floor, scan.room or "", self._zones(belief, floor, ()))
        floor, room, doubt = self._floor_and_room(belief, last)
        inside = last.zones if floor == last.floor else ()
        zones = self._zones(belief, floor, inside) if self.areas.zones else ()
        point, radius, blocked = self.walls.constrain(belief, floor, last, gap)
        if repeated > self.params.max_repeated:
            radius = max(radius, last.radius95)
        dwell = last.dwell + gap if (floor, room) == (last.floor, last.room) else 0.0
        return Output(point.real, point.imag, radius, floor, room, zones, dwell, blocked, doubt)

    def fix(self, belief: Belief, output: Output, scan: ScanFix, *, outside: bool) -> Fix:
        """An output rounded for publishing, with speed, heading and probabilities."""
        x = y = radius = speed = heading = None
        floor, room, by_area = output.floor or None, output.room or None, belief.areas
        if math.isfinite(output.x):
            x, y, radius = round(output.x, 3), round(output.y, 3), round(output.radius95, 2)
        if math.isfinite(belief.vx):
            speed = round(math.hypot(belief.vx, belief.vy), 2)
            if speed >= self.params.heading_speed:
                heading = float(round(math.degrees(math.atan2(belief.vx, belief.vy))) % 360)
        floors = tuple([(f, round(p, 3)) for f, p in islice(belief.floors.items(), _LISTED) if f])
        if not (by_area or room or output.zones):
            return Fix(x, y, floor, room, radius, speed, heading, outside, scan, floors)

        def listed(areas: list[AreaId]) -> tuple[tuple[str | None, str, float], ...]:
            return tuple([(*self.areas.published(a), round(by_area.get(a, 0.0), 3)) for a in areas])

        likely = [a for a, p in by_area.items() if a[1] and p > self.params.negligible]
        rooms = listed([a for a in likely if a not in self.areas.zones][:_LISTED])
        zones = listed([(floor or "", name) for name in (output.room, *output.zones) if name])
        return Fix(x, y, floor, room, radius, speed, heading, outside, scan, floors, rooms, zones)

    def _floor_and_room(self, belief: Belief, last: Output) -> tuple[str, str, float]:
        """Hysteresis on both, and the new `doubt`.

        The room's margin grows with the time spent in it, but gives way to a lead that lasts.
        """
        floor = _hysteresis(belief.floors, last.floor or "", self.params.floor_margin)
        any_floor = math.isnan(belief.x)  # with no coordinates, the room decides the floor
        rooms = {
            area: p
            for area, p in belief.areas.items()
            if area not in self.areas.zones and (any_floor or area[0] == floor)
        }
        if not rooms:
            return floor, "", 0.0
        low, high = self.params.min_margin, self.params.max_margin
        margin = low + (high - low) * min(last.dwell / self.params.settle_time, 1)
        current = last.floor or "", last.room
        lead = max(rooms.values()) - rooms.get(current, 0.0)
        doubt = last.doubt + lead if lead else 0.0
        chosen = _hysteresis(rooms, current, margin if doubt < self.params.max_doubt else 0.0)
        return *chosen, doubt if chosen == current else 0.0

    def _zones(self, belief: Belief, floor: str, inside: tuple[str, ...]) -> tuple[str, ...]:
        """Hysteresis on each zone of the floor, with one threshold to enter and one to leave."""
        enter, leave = self.params.zone_enter, self.params.zone_leave
        here = [area for area in belief.areas if area in self.areas.zones and area[0] == floor]
        return tuple([a[1] for a in here if belief.areas[a] > (leave if a[1] in inside else enter)])


def _hysteresis(ranked: Mapping[Label, float], current: Label, margin: float) -> Label:
    """The current label, unless the most probable exceeds it by the margin."""
    best = next(iter(ranked))
    return current if current in ranked and ranked[best] - ranked[current] < margin else best
