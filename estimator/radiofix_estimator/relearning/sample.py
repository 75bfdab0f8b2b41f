"""Recent scans, weighted so that evidence is counted by place and by device, not by scan."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from radiofix_estimator.constants import MIN_RECENT_SCANS, Relearning
from radiofix_estimator.core import Bools, Floats, Ints, Places, Scans
from radiofix_estimator.core.folds import rank_in_group
from radiofix_estimator.relearning.assignment import Assignment

MIN_READINGS = 3  # of an id that is not known; fewer are a passer-by's
MAX_SCANS = 4_000  # more find little more, and cost in proportion
_MAX_READINGS = 300_000
_GROUPS = 16  # of devices; a change must hold with any one left out
_MAX_SHARE = 2  # times as many scans as the next device, or else as all others together
_SQUARES_ACROSS = 8  # a site, at least, so that a small one has enough places
_MIN_SIDE = 1.0  # metres


def thinned(scans: Scans, random: np.random.Generator) -> Scans:
    """As many as are of use, taken evenly from the devices. If one has nearly all, its own."""
    device = np.unique(scans.device, return_inverse=True)[1]
    rank = rank_in_group(device, np.lexsort((random.random(len(scans)), device)))
    *others, _ = np.sort(counts := np.bincount(device))
    rows = np.lexsort((random.random(len(scans)), rank))
    if sum(others) < MIN_RECENT_SCANS / 2:
        rows = rows[device[rows] == counts.argmax()][:MAX_SCANS]
    else:
        rows = rows[rank[rows] < max(_MAX_SHARE * others[-1], sum(others))][:MAX_SCANS]
    return scans.take(rows[scans.counts[rows].cumsum() <= _MAX_READINGS])


@dataclass(frozen=True, eq=False)
class Sample:
    """Scans over the ids of an assignment, each with a rough place."""

    scans: Scans
    fixes: Places  # (scans,)
    square: Ints  # (scans,): a square of a floor, or one device's scans in a room
    place: Ints  # (scans,): likewise, but a device at rest has only one, though its fixes scatter
    device: Ints  # (scans,): a device, or a group of them if there are many
    weight: Floats  # (scans,)

    @classmethod
    def of(cls, scans: Scans, assignment: Assignment, rule: Relearning) -> Self:
        """Placed by the survey's maps alone."""
        fixes = assignment.locate(scans, assignment.anchors)[1].best
        device = np.unique(scans.device, return_inverse=True)[1]
        surveyed = assignment.model.provenance.xy
        extent = np.ptp(surveyed, axis=0).max() if len(surveyed) else np.inf
        side = np.clip(extent / _SQUARES_ACROSS, _MIN_SIDE, rule.place_side)
        square, place = (
            _squares(replace(fixes, xy=xy / side), device)
            for xy in (fixes.xy, _steadied(scans, assignment, fixes.xy, device))
        )
        visit = _numbered(np.column_stack([square, device]))
        weight = np.minimum(rule.scans_per_place / np.bincount(visit)[visit], 1)
        return cls(scans, fixes, square, place, device % _GROUPS, weight)

    @cached_property
    def places(self) -> int:
        """How many there are."""
        return len(np.unique(self.place))

    def take(self, rows: Bools | Ints) -> Self:
        """Some of the scans."""
        parts = self.square[rows], self.place[rows], self.device[rows], self.weight[rows]
        return type(self)(self.scans.take(rows), self.fixes[rows], *parts)

    def held_out(self, fraction: float, random: np.random.Generator) -> Bools:
        """Which scans to keep for a check: whole squares, but in rooms some scans of each."""
        squares = random.permutation(self.square.max() + 1) < fraction * self.square.max()
        scans = random.random(len(self.place)) < fraction
        return np.where(self.fixes.has_xy, squares[self.square], scans)

    def labelled(self) -> Scans:
        """The scans, with their fixes for places."""
        fixes = self.fixes
        return replace(self.scans, xy=fixes.xy, floor=fixes.floor_names, room=fixes.room_names)


def _steadied(scans: Scans, assignment: Assignment, xy: Floats, device: Ints) -> Floats:
    """Each device's fixes, drawn towards their mean as far as their scatter is noise.

    Fixes by one half of the transmitters and by the other move together only if the device does.
    So a device at rest stays in one place, however often it scans.
    """
    half = np.cumsum(assignment.anchors) % 2 == 0
    one, other = (
        _about_mean(assignment.locate(scans, assignment.anchors & part)[1].best.xy, device)
        for part in (half, ~half)
    )
    shared, total = (
        np.bincount(device, np.vecdot(a, b)) for a, b in ((one, other), (one + other,) * 2)
    )
    reliability = np.clip(4 * shared / (total + 1e-9), 0, 1)  # of the two together
    return np.asarray(xy - (1 - reliability[device, None]) * _about_mean(xy, device))


def _about_mean(xy: Floats, group: Ints) -> Floats:
    means: Floats = pd.DataFrame(xy).groupby(group).transform("mean").to_numpy()
    return np.nan_to_num(xy - means)


def _squares(places: Places, device: Ints) -> Ints:
    """Numbers the unit squares of each floor. A room has few, so each device counts apart there."""
    region = np.where(places.has_xy, places.floor, ~places.room), np.where(places.has_xy, 0, device)
    return _numbered(np.column_stack([*region, np.round(np.nan_to_num(places.xy))]))


def _numbered(keys: Floats) -> Ints:
    return np.unique(keys, axis=0, return_inverse=True)[1].reshape(-1)
