"""A survey gathered into cells: the places that `auto` chooses among."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from radiofix_estimator.core import Floats, Ints, Places, Scans
from radiofix_estimator.core.folds import rank_in_group
from radiofix_schemas.errors import RadiofixError

_MAX_CELLS = 4_000  # a Gram matrix of (cells, cells) is stored
_MAX_ENTRIES = 12_000_000  # cells × transmitters, at about 24 bytes each in a worker
_CELLS_PER_ROOM = 300  # with no coordinates; so a room gains nothing by being scanned more
_GROWTH = 1.25  # of a cell's side, until the cells are few enough
_NEIGHBOUR = 3  # spacing uses the third nearest cell: the first two lie along the same walk


@dataclass(frozen=True, eq=False)
class Cells:
    """The scans of each square of a grid, or of each run of scans in a room with no coordinates."""

    survey: Scans
    of_scan: Ints  # (scans,)
    places: Places  # (cells,), each at the mean position of its scans

    @classmethod
    def gather(cls, survey: Scans, side: float) -> Self:
        """Cells of this side in metres, or as much larger as the limits demand."""
        places = Places.of(survey)
        if len(places.rooms) > _MAX_CELLS:
            raise RadiofixError(
                f"the survey names {len(places.rooms):,} rooms, over the limit of {_MAX_CELLS:,}."
                " Split the site, or leave the rooms out of the survey"
            )
        limit = min(_MAX_CELLS, _MAX_ENTRIES // len(survey.transmitters))
        limit = max(limit, 2 * len(places.rooms))  # a cell never spans two rooms
        offsets = survey.xy - np.fmin.reduce(survey.xy)
        runs = _runs(np.where(survey.has_xy, 0, places.room + 1))[:, None]
        growth = 1.0
        while True:
            keys = np.where(
                survey.has_xy[:, None], np.round(offsets / (side * growth)), -1 - runs // growth**2
            )
            found, of_scan = replace(places, xy=keys).distinct()
            if len(found) <= limit:
                break
            growth *= _GROWTH
        sums = np.column_stack([np.bincount(of_scan, axis) for axis in survey.xy.T])
        return cls(survey, of_scan, replace(found, xy=sums / np.bincount(of_scan)[:, None]))

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def scans(self) -> Floats:
        """How many scans each cell holds."""
        return np.bincount(self.of_scan).astype(np.float32)

    @cached_property
    def heard(self) -> Floats:
        """How many scans heard each transmitter in each cell, as (transmitters, cells)."""
        return self.total(np.ones(len(self.survey.levels)))

    @cached_property
    def rssi(self) -> Floats:
        """The mean RSSI when heard, or else zero, as (transmitters, cells)."""
        return self.total(self.survey.levels) / np.maximum(self.heard, 1)

    def total(self, values: Floats) -> Floats:
        """The sum of a value of each reading, as (transmitters, cells)."""
        shape = len(self.survey.transmitters), len(self)
        slots = self.survey.columns * len(self) + self.of_scan[self.survey.rows]
        return np.bincount(slots, values, shape[0] * shape[1]).reshape(shape).astype(np.float32)

    @cached_property
    def distances(self) -> Floats:
        """Metres between every two cells; infinite across floors and without coordinates."""
        distances: Floats = cdist(self.places.xy, self.places.xy).astype(np.float32)
        distances[np.isnan(distances) | (self.places.floor[:, None] != self.places.floor)] = np.inf
        return distances

    @cached_property
    def spacing(self) -> float:
        """The usual distance between neighbouring cells, in metres."""
        nearest = np.sort(self.distances, axis=1)[:, 1 : _NEIGHBOUR + 1]
        gaps = np.where(np.isfinite(nearest), nearest, 0).max(axis=1, initial=0)
        return float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0


def partitions(places: Places) -> Ints:
    """Each place's region: its floor or, with no coordinates, its room. No distance spans two."""
    return np.where(places.has_xy, places.floor, -1 - places.room)


def _runs(group: Ints) -> Ints:
    """Cut each group's rows, in order, into at most _CELLS_PER_ROOM runs. The run of each row."""
    rank = rank_in_group(group, np.argsort(group, kind="stable"))
    return rank // -(-np.bincount(group)[group] // _CELLS_PER_ROOM)
