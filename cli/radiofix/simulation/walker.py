"""A person who walks from room to room through doors and stairs, and rests in each."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from radiofix.simulation.building import STAIRS, Building, Position, Room

SPEED = (0.9, 1.4)  # metres a second
REST = (8.0, 30.0)  # seconds; far shorter than a real stay, so that there is something to watch
CLIMB = 6.0  # seconds on the stairs
CLEARANCE = 0.9  # metres kept from walls


class _Waypoint(NamedTuple):
    x: float
    y: float
    floor: str
    pause: float = 0.0  # seconds spent here on arrival


class Walker:
    """Starts in a random room. `position` is the truth, and `advance` moves time on."""

    def __init__(self, building: Building, rng: np.random.Generator) -> None:
        self._building = building
        self._rng = rng
        self._speed = rng.uniform(*SPEED)
        self._route = self._wander()
        self._from = self._to = next(self._route)
        self._elapsed = rng.uniform(0, self._to.pause)  # seconds since leaving `_from`

    @property
    def position(self) -> Position:
        start, end, walk = self._from, self._to, self._walk_time()
        share = min(self._elapsed / walk, 1.0) if walk else 1.0
        return self._building.position(
            start.x + share * (end.x - start.x), start.y + share * (end.y - start.y), end.floor
        )

    def advance(self, seconds: float) -> Position:
        """The position that many seconds later."""
        self._elapsed += seconds
        while self._elapsed >= (leg := self._walk_time() + self._to.pause):
            self._elapsed -= leg
            self._from, self._to = self._to, next(self._route)
        return self.position

    def _walk_time(self) -> float:
        return math.hypot(self._to.x - self._from.x, self._to.y - self._from.y) / self._speed

    def _wander(self) -> Iterator[_Waypoint]:
        rooms = [room for floor in self._building.floors for room in self._building.rooms(floor)]
        stairs = {room.floor: room for room in rooms if room.name == STAIRS}
        goals = [room for room in rooms if room.name != STAIRS]
        here = goals[self._rng.integers(len(goals))]
        while True:
            yield self._spot(here, self._rng.uniform(*REST))
            others = [room for room in goals if room != here]
            goal = others[self._rng.integers(len(others))]
            if goal.floor != here.floor:
                yield from self._between(here, stairs[here.floor])
                yield (landing := self._spot(stairs[here.floor], CLIMB / 2))
                yield landing._replace(floor=goal.floor)
                here = stairs[goal.floor]
            yield from self._between(here, goal)
            here = goal

    def _spot(self, room: Room, pause: float) -> _Waypoint:
        low, high = sorted((room.corridor_y, room.outer_y))
        x = self._rng.uniform(room.west + CLEARANCE, room.east - CLEARANCE)
        y = self._rng.uniform(low + CLEARANCE, high - CLEARANCE)
        return _Waypoint(x, y, room.floor, pause)

    def _between(self, start: Room, goal: Room) -> Iterator[_Waypoint]:
        """From just inside one door, along the corridor, to just inside another."""
        yield _inside_door(start)
        for room in (start, goal):
            yield _Waypoint(room.door[0], self._building.width / 2, room.floor)
        yield _inside_door(goal)


def _inside_door(room: Room) -> _Waypoint:
    x, y = room.door
    return _Waypoint(x, y + math.copysign(CLEARANCE, room.outer_y - y), room.floor)
