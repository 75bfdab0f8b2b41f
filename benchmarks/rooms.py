"""Room flicker, the delay in reporting a move, and wall crossings, in the simulated office.

Run as `python -m benchmarks.rooms`. Devices scan every 2 s.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely

from radiofix.simulation import Position, Room, office
from radiofix_estimator.core.fixes import Fix
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit
from tests.support.tracks import errors, points, record, walks

RADIO = office()
BUILDING = RADIO.building
ROOMS = [room for floor in BUILDING.floors for room in BUILDING.rooms(floor)]
HOUR = 1_800  # scans, 2 s apart
STAY = 4  # scans in a room that make a real move; fewer are passing through


def inside_walls(room: Room) -> list[Position]:
    """Points 1 m inside a room: by its door, and halfway along each wall to another room."""
    x, y = room.door
    spots = [(x, y + math.copysign(1, room.outer_y - y))]
    sides = [x for x in (room.west + 1, room.east - 1) if 1 < x < BUILDING.length - 1]
    spots += [(x, (y + room.outer_y) / 2) for x in sides]
    return [BUILDING.position(x, y, room.floor) for x, y in spots]


def next_room(at: Position) -> Position:
    """The middle of the nearest other room."""
    middles = [
        BUILDING.position(room.door[0], (room.corridor_y + room.outer_y) / 2, at.floor)
        for room in BUILDING.rooms(at.floor)
        if room.name != at.room
    ]
    return min(middles, key=lambda middle: math.dist(middle[:2], at[:2]))


def delays(fixes: list[Fix], scans: Scans) -> list[float]:
    """For each real move, how many scans in the new room it took to report it."""
    truth = list(zip(scans.device, scans.floor, scans.room, strict=True))
    changes = [row for row in range(1, len(scans)) if truth[row] != truth[row - 1]]
    found = []
    for start, end in pairwise([*changes, len(scans)]):
        if end - start >= STAY and truth[start][0] == truth[start - 1][0]:
            right = [(fix.floor, fix.room) == truth[start][1:] for fix in fixes[start:end]]
            found.append(right.index(True) + 1 if any(right) else math.inf)
    return found


def through_walls(fixes: list[Fix], scans: Scans) -> int:
    """How many steps from one fix to the next cross a wall."""
    floors, xy = np.array([fix.floor for fix in fixes]), points(fixes)
    count = 0
    for floor in BUILDING.floors:
        stays = (floors[1:] == floor) & (floors[:-1] == floor)
        stays &= scans.device[1:] == scans.device[:-1]
        steps = shapely.linestrings(np.stack([xy[:-1], xy[1:]], axis=1)[stays])
        count += shapely.intersects(shapely.MultiLineString(BUILDING.walls(floor)), steps).sum()
    return count


def main() -> None:
    """Print a line for each kind of site."""
    rng = np.random.default_rng(0)
    survey = RADIO.survey(rng)
    spots = [spot for room in ROOMS for spot in inside_walls(room)]
    resting = record(RADIO, [[spot] for spot in spots], rng, repeats=HOUR)
    moving = record(RADIO, [[at, at, at, next_room(at)] for at in spots], rng, repeats=50)
    walking = walks(RADIO, rng, devices=20, length=300)
    model = fit(survey)
    locators = {
        "survey alone": Locator(model),
        "drawn rooms and walls": Locator(model, BUILDING.site),
        "rooms, no coordinates": Locator(fit(replace(survey, xy=survey.xy * np.nan))),
    }
    print(f"{len(spots)} devices rest for an hour, 1 m inside a room. Delays are median scans.")
    print(f"{'':24}changes an hour  worst  delay after rest  walking  error  through walls")
    for name, locator in locators.items():
        rooms = np.array([f"{fix.floor} {fix.room}" for fix in locator.locate(resting, "track")])
        rooms = rooms.reshape(len(spots), HOUR)
        changes = (rooms[:, 1:] != rooms[:, :-1]).sum(axis=1)
        after_rest = np.median(delays(locator.locate(moving, "track"), moving))
        walked = locator.locate(walking, "track")
        line = f"{name:24}{changes.mean():15.2f}{changes.max():7}{after_rest:18g}"
        line += f"{np.median(delays(walked, walking)):9g}"
        if walked[0].x is not None:
            line += f"{errors(walked, walking).mean():7.2f}{through_walls(walked, walking):15}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
