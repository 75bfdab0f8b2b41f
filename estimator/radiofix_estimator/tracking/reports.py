"""From a belief to what is reported: steady floors, rooms and zones, on the right side of walls."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from radiofix_estimator.core.fixes import Fix, ScanFix
from radiofix_estimator.tracking.areas import Area, Areas
from radiofix_estimator.tracking.chances import Key
from radiofix_estimator.tracking.track import Belief, Report
from radiofix_estimator.tracking.trackers.base import SIGMAS_95
from radiofix_estimator.tracking.walls import Walls

_LEAD = (0.15, 0.55)  # the lead in probability that changes a room: at first, and at last
_SETTLE_SECONDS = 30.0  # in one room, over which that lead grows
_FLOOR_LEAD = 0.3  # less, since the chances of floors are steady already
_ENTER, _LEAVE = 0.6, 0.25  # the probabilities at which a zone is entered and left
_REPEAT = 0.9  # a scan with this share of old readings has nothing new to shrink a radius by
_WOBBLE = 0.3  # standard deviations; an estimate this little across a wall stays behind it
_HOLD_SECONDS = (1.0, 10.0)  # behind a wall, for an estimate that is clearly or not clearly across
_TURN_SECONDS = 3.0  # in a longer gap, a walker can turn through a door unseen
_AT_REST = 0.1  # metres a second, below which a heading means nothing
_LISTED = 3  # floors and rooms


@dataclass(frozen=True)
class Reporter:
    """Decides what a device's next report says."""

    areas: Areas
    walls: Mapping[str, Walls]  # by floor

    def first(self, belief: Belief, scan: ScanFix) -> Report:
        """A track begins with its scan's own answer."""
        x, y, radius = (math.nan if v is None else v for v in (scan.x, scan.y, scan.radius95))
        floor = scan.floor or ""
        return Report(x, y, radius, floor, scan.room or "", self._zones(belief, floor, ()))

    def next(self, belief: Belief, last: Report, gap: float, repeated: float) -> Report:
        """The report `gap` seconds after the last, from a scan with a share of `repeated`."""
        floor, room = self._room(belief, last)
        zones = self._zones(belief, floor, last.zones if floor == last.floor else ())
        point = complex(belief.x, belief.y)
        radius, held = SIGMAS_95 * math.sqrt(belief.noise + belief.bias), 0.0
        if floor in self.walls and math.isfinite(belief.x):
            point = self.walls[floor].stand(point)
            if floor == last.floor and math.isfinite(last.x):
                point, radius, held = _hold(self.walls[floor], last, point, radius, gap)
        if repeated > _REPEAT:
            radius = max(radius, last.radius)
        dwell = last.dwell + gap if (floor, room) == (last.floor, last.room) else 0.0
        return Report(point.real, point.imag, radius, floor, room, zones, dwell, held)

    def fix(self, belief: Belief, report: Report, scan: ScanFix, *, outside: bool) -> Fix:
        """A report, rounded and with its probabilities."""
        x = y = radius = speed = heading = None
        if math.isfinite(report.x):
            x, y, radius = round(report.x, 3), round(report.y, 3), round(report.radius, 2)
        if math.isfinite(belief.east):
            speed = round(math.hypot(belief.east, belief.north), 2)
            if speed >= _AT_REST:
                heading = float(round(math.degrees(math.atan2(belief.east, belief.north))) % 360)
        floors = islice(belief.floors.items(), _LISTED)
        rooms = [area for area in belief.areas if area[1] and area not in self.areas.zones]
        inside = [(report.floor or "", name) for name in (report.room, *report.zones) if name]
        return Fix(
            *(
                x,
                y,
                report.floor or None,
                report.room or None,
                radius,
                speed,
                heading,
                outside,
                scan,
            ),
            floors=tuple((name, round(p, 3)) for name, p in floors if name),
            rooms=self._listed(belief, rooms[:_LISTED]),
            zones=self._listed(belief, inside),
        )

    def _room(self, belief: Belief, last: Report) -> Area:
        """The last floor and room, unless another now leads it clearly."""
        lead = _LEAD[0] + (_LEAD[1] - _LEAD[0]) * min(last.dwell / _SETTLE_SECONDS, 1)
        floor = _steady(belief.floors, last.floor or "", _FLOOR_LEAD)
        anywhere = math.isnan(belief.x)  # with no coordinates, the room brings its floor along
        rooms = {
            area: p
            for area, p in belief.areas.items()
            if area not in self.areas.zones and (anywhere or area[0] == floor)
        }
        return _steady(rooms, (last.floor or "", last.room), lead) if rooms else (floor, "")

    def _zones(self, belief: Belief, floor: str, inside: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            area[1]
            for area, p in belief.areas.items()
            if area in self.areas.zones
            and area[0] == floor
            and p > (_LEAVE if area[1] in inside else _ENTER)
        )

    def _listed(
        self, belief: Belief, areas: list[Area]
    ) -> tuple[tuple[str | None, str, float], ...]:
        return tuple(
            (*self.areas.published(area), round(belief.areas.get(area, 0.0), 3)) for area in areas
        )


def _steady(chances: Mapping[Key, float], held: Key, lead: float) -> Key:
    """The one that is held, unless the likeliest leads it by that much."""
    best = next(iter(chances))
    return held if held in chances and chances[best] - chances[held] < lead else best


def _hold(
    walls: Walls, last: Report, goal: complex, radius: float, gap: float
) -> tuple[complex, float, float]:
    """The point, radius and time held, for a step that a wall may stop short of its goal."""
    sigma = radius / SIGMAS_95
    point = walls.step(complex(last.x, last.y), goal, _WOBBLE * sigma, may_turn=gap > _TURN_SECONDS)
    short = abs(goal - point)
    clearly = short > sigma and last.held >= _HOLD_SECONDS[0]
    if clearly or last.held + gap > _HOLD_SECONDS[1]:
        return goal, radius, 0.0  # the track was wrong, or went by a door that it did not find
    return point, math.hypot(radius, short), last.held + gap if short > _WOBBLE * sigma else 0.0
