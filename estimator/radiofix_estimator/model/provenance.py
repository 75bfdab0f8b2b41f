"""What a model learnt from, so that it is never tested on those same scans."""

import zlib
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from radiofix_estimator.core import Bools, Floats, Ints, Places, Scans
from radiofix_schemas.earth import Earth


@dataclass(frozen=True, eq=False)
class Provenance:
    """The default is that of a model made with no survey."""

    digests: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # of each scan's readings
    xy: Floats = field(default_factory=lambda: np.empty((0, 2)))  # surveyed spots, to the metre
    floor: tuple[str, ...] = ()  # of each of `xy`
    room: tuple[str, ...] = ()  # likewise
    # The frame of a survey in degrees. `Model` stores it, since most files have none.
    earth: Earth | None = field(default=None, metadata={"stored": False})

    @classmethod
    def of(cls, survey: Scans) -> Self:
        """The record of a survey, taken before any transmitter is dropped from it."""
        mapped = survey.take(survey.has_xy)
        spots = sorted(set(zip(mapped.floor, mapped.room, *mapped.xy.round().T, strict=True)))
        xy = np.array([spot[2:] for spot in spots], np.float64).reshape(-1, 2)
        floor, room = tuple(spot[0] for spot in spots), tuple(spot[1] for spot in spots)
        return cls(np.unique(digests_of(survey)), xy, floor, room, survey.earth)

    @property
    def spots(self) -> Places:
        """Where the survey was made, as far as it has coordinates."""
        return Places.named(self.xy, np.array(self.floor, object), np.array(self.room, object))

    def includes(self, scans: Scans) -> Bools:
        """Which scans were in the survey, whatever place they are now said to have."""
        return np.isin(digests_of(scans), self.digests)

    def fraction_among(self, scans: Scans) -> float:
        """The fraction of the survey that is among these scans."""
        return float(np.isin(self.digests, digests_of(scans)).sum() / max(len(self.digests), 1))


def digests_of(scans: Scans) -> Ints:
    """A hash of each scan's readings, in any order. It is stored, so it must not change."""
    names = np.array([zlib.crc32(name.encode()) for name in scans.transmitters], np.uint64)
    tenths = np.round(scans.levels * 10).astype(np.int64).astype(np.uint64)
    mixed = (names[scans.columns] + (tenths << np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    sums = np.zeros(len(scans), np.uint64)
    np.add.at(sums, scans.rows, mixed * (mixed >> np.uint64(29)))
    # In millimetres, and doubled so that no range counts as the RSSI of the same number.
    ranges = scans.ranges and replace(scans.ranges, levels=100 * scans.ranges.levels)
    return sums.view(np.int64) + (2 * digests_of(ranges) if ranges else 0)
