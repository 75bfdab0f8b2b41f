"""A survey gathered into cells: what was heard in each square of a grid."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from radiofix_estimator.core import Floats, Ints, Places, Scans
from radiofix_estimator.core.folds import rank_in_group

_CELLS_PER_ROOM = 300  # with no coordinates; so a room gains nothing by being scanned more
_NEIGHBOUR = 3  # spacing uses the third nearest cell: the first two lie along the same walk
_PARTITION_GAP = 1e9  # metres between partitions, in a search for the nearest place


@dataclass(frozen=True, eq=False)
class Cells:
    """The scans of each square of a grid, or of each run of scans in a room with no coordinates."""

    survey: Scans
    of_scan: Ints  # (scans,)
    places: Places  # (cells,), each at the mean position of its scans

    @classmethod
    def gather(cls, survey: Scans, side: float, coarsening: float = 1.0) -> Self:
        """Cells of `side` metres. `coarsening` multiplies that, and makes runs longer in step."""
        places = Places.of(survey)
        offsets = survey.xy - np.fmin.reduce(survey.xy, initial=np.inf)
        runs = _runs(np.where(survey.has_xy, 0, places.room + 1))[:, None]
        squares = np.round(offsets / (side * coarsening))
        keys = np.where(survey.has_xy[:, None], squares, -1 - runs // coarsening**2)
        found, of_scan = replace(places, xy=keys).distinct()
        sums = np.column_stack([np.bincount(of_scan, axis) for axis in survey.xy.T])
        return cls(survey, of_scan, replace(found, xy=sums / np.bincount(of_scan)[:, None]))

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def scans(self) -> Floats:
        """How many scans each cell holds."""
        return np.bincount(self.of_scan).astype(np.float32)

    @cached_property
    def heard(self) -> csr_array:
        """How many scans heard each transmitter in each cell, as (cells, transmitters)."""
        return self.total(np.ones(len(self.survey.levels)))

    @cached_property
    def rssi(self) -> csr_array:
        """The mean RSSI when heard, with the same entries as `heard`."""
        mean = self.total(self.survey.levels)
        mean.data /= self.heard.data
        return mean

    def total(self, values: Floats) -> csr_array:
        """The sum of a value of each reading, as (cells, transmitters)."""
        at = self.of_scan[self.survey.rows], self.survey.columns
        return csr_array(
            (values.astype(np.float32), at), (len(self), len(self.survey.transmitters))
        )


def spacing(places: Places) -> float:
    """The usual distance between neighbouring places on a floor, in metres."""
    points = coordinates(places[places.has_xy])
    nearest = KDTree(points).query(points, _NEIGHBOUR + 1)[0]
    gaps = np.where(nearest < _PARTITION_GAP, nearest, 0).max(axis=1, initial=0)
    return float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0


def partitions(places: Places) -> Ints:
    """Each place's region: its floor or, with no coordinates, its room. No distance spans two."""
    return np.where(places.has_xy, places.floor, -1 - places.room)


def coordinates(places: Places) -> Floats:
    """(..., 3), with the partitions so far apart that a nearest place lies in the same one."""
    xy = np.where(np.isnan(places.xy), 0, places.xy)
    return np.concatenate([xy, _PARTITION_GAP * partitions(places)[..., None]], axis=-1)


def _runs(group: Ints) -> Ints:
    """Cut each group's rows, in order, into at most _CELLS_PER_ROOM runs. The run of each row."""
    rank = rank_in_group(group, np.argsort(group, kind="stable"))
    return rank // -(-np.bincount(group)[group] // _CELLS_PER_ROOM)
