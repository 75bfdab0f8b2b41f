"""The shape of a simulated building: on each floor, rooms along both sides of a corridor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from radiofix_schemas.geometry import LineString, Point, Polygon
from radiofix_schemas.site import Area, Floor, Site

CORRIDOR = "Corridor"
STAIRS = "Stairs"  # a room of this name, in the same spot on each floor, joins the floors
CORRIDOR_WIDTH = 2.8  # metres
DOOR_WIDTH = 1.2  # metres


class Position(NamedTuple):
    """Where something truly is, in metres."""

    x: float
    y: float
    floor: str
    room: str


class Storey(NamedTuple):
    """A floor's rooms from west to east, each with its share of the building's length."""

    name: str
    south: Mapping[str, float]
    north: Mapping[str, float]


class Room(NamedTuple):
    """A rectangle between the corridor and an outer wall, with a door onto the corridor."""

    name: str
    floor: str
    west: float
    east: float
    corridor_y: float
    outer_y: float

    @property
    def door(self) -> Point:
        return (self.west + self.east) / 2, self.corridor_y

    def holds(self, x: float, y: float) -> bool:
        low, high = sorted((self.corridor_y, self.outer_y))
        return self.west <= x <= self.east and low <= y <= high

    def walls(self) -> list[list[Point]]:
        """Its east wall, and its corridor wall on either side of the door."""
        x, y = self.door
        return [
            [(self.east, y), (self.east, self.outer_y)],
            [(self.west, y), (x - DOOR_WIDTH / 2, y)],
            [(x + DOOR_WIDTH / 2, y), (self.east, y)],
        ]


@dataclass(frozen=True)
class Building:
    """A building `length` metres along x and `width` along y, with its floors from the lowest."""

    length: float
    width: float
    storeys: Sequence[Storey]

    @property
    def floors(self) -> list[str]:
        return [storey.name for storey in self.storeys]

    def rooms(self, floor: str) -> list[Room]:
        """The rooms of a floor, without its corridor."""
        storey = self.storeys[self.floors.index(floor)]
        south, north = self._corridor_sides()
        return [
            *self._row(floor, storey.south, south, 0.0),
            *self._row(floor, storey.north, north, self.width),
        ]

    def position(self, x: float, y: float, floor: str) -> Position:
        """A point with the name of the room that it lies in."""
        room = next((room.name for room in self.rooms(floor) if room.holds(x, y)), CORRIDOR)
        return Position(float(x), float(y), floor, room)

    def grid(self, spacing: float, margin: float) -> list[Position]:
        """Evenly spaced points on every floor, starting `margin` metres from the outer walls."""
        return [
            self.position(x, y, floor)
            for floor in self.floors
            for x in np.arange(margin, self.length, spacing).tolist()
            for y in np.arange(margin, self.width, spacing).tolist()
        ]

    def walls(self, floor: str) -> list[list[Point]]:
        """Straight walls as their two ends. A door is a gap."""
        outline = _ring(0.0, self.length, 0.0, self.width)
        inner = [wall for room in self.rooms(floor) for wall in room.walls()]
        return [list(ends) for ends in pairwise(outline)] + [
            wall for wall in inner if any(x != self.length for x, _ in wall)
        ]

    @property
    def site(self) -> Site:
        """The description that workers and the dashboard take."""
        return Site(floors=[self._floor(floor) for floor in self.floors])

    def _floor(self, floor: str) -> Floor:
        rings = {CORRIDOR: _ring(0.0, self.length, *self._corridor_sides())} | {
            room.name: _ring(room.west, room.east, room.corridor_y, room.outer_y)
            for room in self.rooms(floor)
        }
        return Floor(
            name=floor,
            rooms=[
                Area(name=name, geometry=Polygon(coordinates=[ring]))
                for name, ring in rings.items()
            ],
            walls=[LineString(coordinates=wall) for wall in self.walls(floor)],
            walkable=[Polygon(coordinates=[_ring(0.0, self.length, 0.0, self.width)])],
        )

    def _corridor_sides(self) -> tuple[float, float]:
        return (self.width - CORRIDOR_WIDTH) / 2, (self.width + CORRIDOR_WIDTH) / 2

    def _row(
        self, floor: str, shares: Mapping[str, float], corridor_y: float, outer_y: float
    ) -> Iterator[Room]:
        total, passed, west = sum(shares.values()), 0.0, 0.0
        for name, share in shares.items():
            passed += share
            east = round(self.length * passed / total, 2)
            yield Room(name, floor, west, east, corridor_y, outer_y)
            west = east


def _ring(west: float, east: float, y1: float, y2: float) -> list[Point]:
    low, high = sorted((y1, y2))
    return [(west, low), (east, low), (east, high), (west, high), (west, low)]
