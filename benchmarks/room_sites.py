"""Real recordings as surveys with rooms and no coordinates, grouped by the site they come from."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radiofix_estimator.core import Scans
from radiofix_estimator.surveys import read_survey
from tests.support.fixtures import SHARED

DATA = SHARED / "data"
# Sets with coordinates, and the side in metres of the squares that stand for their rooms.
SIDES = {"flat": 3, "tetam": 7, "apartment": 3, "dsi1": 8, "lib1": 5, "tut3": 15, "wifine": 10}
MAX_SURVEY, MAX_TEST = 5_000, 1_000  # scans of a set that is cut into squares
SENSITIVITY = -100.0  # dBm, below which a weakened reading is lost


class Recording(NamedTuple):
    """A survey, and scans from another time whose rooms are known."""

    site: str
    name: str
    survey: Scans
    test: Scans


def recordings() -> Iterator[Recording]:
    """Those made as rooms, then the house as others would have surveyed it, then the cut ones."""
    for site, name in (("hall", "hall-6"), ("house", "house"), ("house", "house-3")):
        yield Recording(site, name, *_read(f"room-sets/{name}", "csv.gz"))
    _, house = _read("room-sets/house", "csv.gz")
    for turn, lost in enumerate(house.transmitters):
        wearers = np.unique(house.device)[turn :: len(house.transmitters)]
        scans = house.select(name for name in house.transmitters if name != lost)
        scans = scans.take(scans.counts > 0)
        survey, test = scans.device == wearers[0], np.isin(scans.device, wearers[1:])
        yield Recording("house", f"house, no {lost}", scans.take(survey), scans.take(test))
    yield Recording("rooms", "rooms", *_read("rooms", "csv"))
    for name, side in SIDES.items():
        survey, test = _read(name, "csv.gz")
        origin = survey.xy.min(axis=0)
        survey = _cut(survey.take(slice(0, None, 1 + len(survey) // MAX_SURVEY)), origin, side)
        test = _cut(test, origin, side)
        timed = np.isfinite(test.time).all()
        test = test.take(slice(MAX_TEST) if timed else slice(0, None, 1 + len(test) // MAX_TEST))
        yield Recording(name, name, survey, test.take(np.isin(test.room, survey.room)))


def weakened(scans: Scans, decibels: float) -> Scans:
    """As a device in a pocket would give them: lower, and without the faint readings."""
    lower = replace(scans, levels=scans.levels - decibels)
    return lower.keep(lower.levels >= SENSITIVITY) if decibels else scans


def _read(folder: str, suffix: str) -> tuple[Scans, Scans]:
    survey, test = (read_survey(DATA / folder / f"{part}.{suffix}") for part in ("survey", "test"))
    return survey, test


def _cut(scans: Scans, origin: np.ndarray, side: float) -> Scans:
    squares = ((scans.xy - origin) // side).astype(int).tolist()
    rooms = [f"{floor}/{x}/{y}" for floor, (x, y) in zip(scans.floor, squares, strict=True)]
    return replace(scans, xy=scans.xy * np.nan, room=np.array(rooms, object))
