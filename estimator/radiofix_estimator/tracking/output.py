"""From a belief to a published fix: hysteresis on floors, then walls, then rooms and zones."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import shapely

from radiofix_estimator.core.fixes import Fix, ScanFix, rounded
from radiofix_estimator.tracking.areas import AreaId, AreaIndex
from radiofix_estimator.tracking.floors_and_rooms import ByArea, Label, split
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.track import Belief, Output
from radiofix_estimator.tracking.walls import Walls

_LONG_STAY = 3  # times `settle_time`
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
            return Output(
                x, y, radius, floor, scan.room or "", self._zones(belief, floor, complex(x, y), ())
            )
        floor = _hysteresis(belief.floors, last.floor, self.params.floor_margin)
        point, radius, blocked = self.walls.constrain(belief, floor, last, gap)
        rooms = split(belief.areas, self.areas.zones)[0]
        if math.isnan(belief.x):  # the room decides the floor
            settled = min(last.dwell / self.params.settle_time, 1)
            (floor, room), doubt = self._choose(rooms or {(floor, ""): 1.0}, last, settled)
        elif self.areas.named:
            here = {area: p for area, p in rooms.items() if area[0] == floor} or {(floor, ""): 1.0}
            stillness = self._stillness(belief, last.dwell)
            point, room, doubt = self._room_and_point(here, point, radius, last, stillness)
        else:
            room, doubt = "", 0.0
        inside = last.zones if floor == last.floor else ()
        zones = self._zones(belief, floor, point, inside) if self.areas.zones else ()
        if repeated > self.params.max_repeated:
            radius = max(radius, last.radius95)
        dwell = last.dwell + gap if (floor, room) == (last.floor, last.room) else 0.0
        return Output(point.real, point.imag, radius, floor, room, zones, dwell, blocked, doubt)

    def fix(self, belief: Belief, output: Output, scan: ScanFix, *, outside: bool) -> Fix:
        """An output rounded for publishing, with speed, heading and probabilities."""
        x = y = radius = speed = heading = None
        floor, room, by_area = output.floor or None, output.room or None, belief.areas
        if math.isfinite(output.x):
            x, y, radius = (
                rounded(output.x, 1e3),
                rounded(output.y, 1e3),
                rounded(output.radius95, 1e2),
            )
        if math.isfinite(belief.vx):
            speed = rounded(math.hypot(belief.vx, belief.vy), 1e2)
            if speed >= self.params.heading_speed:
                heading = float(round(math.degrees(math.atan2(belief.vx, belief.vy))) % 360)
        floors = tuple([(f, rounded(p, 1e3)) for f, p in belief.floors.items() if f][:_LISTED])
        if not (by_area or room or output.zones):
            return Fix(x, y, floor, room, radius, speed, heading, outside, scan, floors)

        def listed(areas: list[AreaId]) -> tuple[tuple[str | None, str, float], ...]:
            return tuple(
                [(*self.areas.published(a), rounded(by_area.get(a, 0.0), 1e3)) for a in areas]
            )

        in_rooms, in_zones = split(by_area, self.areas.zones)
        in_rooms = _led_by((floor or "", output.room), in_rooms)
        by_area = in_rooms | dict(in_zones)
        rooms = listed(
            [a for a, p in in_rooms.items() if a[1] and p > self.params.negligible][:_LISTED]
        )
        zones = listed([(floor or "", name) for name in (output.room, *output.zones) if name])
        return Fix(x, y, floor, room, radius, speed, heading, outside, scan, floors, rooms, zones)

    def _stillness(self, belief: Belief, dwell: float) -> float:
        """From 0 for a walker to 1 at rest. After a long stay, a speed is more likely fading."""
        speed, params = math.hypot(belief.vx, belief.vy), self.params
        if not dwell or math.isnan(speed):
            return 0.0
        stayed = min(dwell / params.settle_time / _LONG_STAY, 1) ** 2
        return max(1 / (1 + (speed / params.settled_speed) ** 4), stayed)

    def _room_and_point(
        self, rooms: ByArea, point: complex, radius: float, last: Output, stillness: float
    ) -> tuple[complex, str, float]:
        """The point to publish, the room of its floor that holds it, and the new `doubt`.

        A device at rest stays where it was while its estimate wavers over a wall, so that the room
        neither flaps nor contradicts the position.
        """
        chosen, doubt = self._choose(rooms, last, stillness)
        floor, current, before = chosen[0], (last.floor, last.room), complex(last.x, last.y)
        possible = self.areas.rooms_at(floor, point)
        if possible is None or chosen in possible:
            return point, chosen[1], doubt
        if (
            chosen == current
            and abs(point - before) < self.params.room_hold * stillness * radius
            and chosen in (self.areas.rooms_at(floor, before) or ())
        ):
            return before, last.room, doubt
        if current in possible:
            return point, last.room, 0.0
        return point, max(sorted(possible), key=lambda area: rooms.get(area, 0.0))[1], 0.0

    def _choose(self, rooms: ByArea, last: Output, settled: float) -> tuple[AreaId, float]:
        """Hysteresis on rooms, and the new `doubt`.

        The margin grows as a device is `settled`, from 0 to 1, but gives way to a lead that lasts.
        """
        low, high = self.params.min_margin, self.params.max_margin
        margin = low + (high - low) * settled
        current = last.floor or "", last.room
        lead = max(rooms.values()) - rooms.get(current, 0.0)
        doubt = last.doubt + lead if lead else 0.0
        chosen = _hysteresis(rooms, current, margin if doubt < self.params.max_doubt else 0.0)
        return chosen, doubt if chosen == current else 0.0

    def _zones(
        self, belief: Belief, floor: str, point: complex, inside: tuple[str, ...]
    ) -> tuple[str, ...]:
        """Hysteresis on each zone of the floor. None is entered unless it holds the point."""
        enter, leave = self.params.zone_enter, self.params.zone_leave
        here = [area for area in belief.areas if area in self.areas.zones and area[0] == floor]

        def holds(zone: AreaId) -> bool:
            xy = point.real, point.imag
            return math.isnan(xy[0]) or shapely.intersects_xy(self.areas.outline(zone), *xy)

        return tuple(
            [
                zone[1]
                for zone in here
                if (
                    belief.areas[zone] > leave
                    if zone[1] in inside
                    else belief.areas[zone] > enter and holds(zone)
                )
            ]
        )


def _led_by(room: AreaId, rooms: ByArea) -> dict[AreaId, float]:
    """The nearest probabilities by which a room is likeliest: it is pooled with any above it."""
    pool, total = [room], rooms.get(room, 0.0)
    for rival, p in rooms.items():
        if rival != room and p > total / len(pool):
            pool, total = [*pool, rival], total + p
    pooled = dict.fromkeys(pool, total / len(pool))
    return pooled | {area: p for area, p in rooms.items() if area not in pooled}


def _hysteresis(ranked: Mapping[Label, float], current: Label, margin: float) -> Label:
    """The current label, unless the most probable exceeds it by the margin."""
    best = next(iter(ranked))
    return current if current in ranked and ranked[best] - ranked[current] < margin else best
