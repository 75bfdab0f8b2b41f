"""Recent scans as short runs in order of time, without those of devices at rest."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.constants import SelfCalibration
from radiofix_estimator.core import Bools, Floats, Ints, Scans
from radiofix_estimator.core.folds import rank_in_group
from radiofix_estimator.core.sparse import to_matrix
from radiofix_estimator.core.track_order import TrackOrder
from radiofix_estimator.model.provenance import digests_of

RUN_SCANS = 30  # at most
MIN_STEP, MAX_GAP = 0.9, 120.0  # seconds between the scans of a run
MIN_SCANS = 8  # in a run, to tell whether its device moved
_DIGESTS = 1 << 20
_PARTS = 3  # of a run, whose mean readings are compared


@dataclass(frozen=True, eq=False)
class Runs:
    """Scans, run after run. One with no time, or far in time from any other, is a run alone."""

    scans: Scans
    run: Ints  # (scans,), rising from 0

    @classmethod
    def of(cls, scans: Scans) -> Self:
        """Scans that are quicker than MIN_STEP are averaged."""
        if not len(scans := scans.take(scans.counts > 0)):
            return cls(scans, np.zeros(0, np.int64))
        order = TrackOrder.of(scans, scans.counts > 0, tracked=bool(np.isfinite(scans.time).any()))
        scans, gap = scans.take(order.rows), order.gap[order.rows]
        first = (order.previous[order.rows] < 0) | (gap > MAX_GAP)
        track = first.cumsum() - 1
        tick = np.nan_to_num(scans.time - scans.time[first][track]) // MIN_STEP
        new = first | (np.diff(tick, prepend=-1) != 0)
        scans, track = _averaged(scans, new), track[new]
        rank, length = rank_in_group(track, np.arange(len(track))), np.bincount(track)[track]
        piece = rank * -(-length // RUN_SCANS) // length
        return cls(scans, ((rank == 0) | (np.diff(piece, prepend=0) != 0)).cumsum() - 1)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def lengths(self) -> Ints:
        """(runs,) scans."""
        return np.bincount(self.run)

    @cached_property
    def starts(self) -> Ints:
        """(runs,): the row of each one's first scan."""
        return np.asarray(self.lengths.cumsum() - self.lengths)

    @cached_property
    def digests(self) -> Ints:
        """(runs,): a short hash of each one's readings."""
        sums = np.zeros(len(self), np.int64)
        np.add.at(sums, self.run, digests_of(self.scans))
        return (sums >> 32) % _DIGESTS

    @cached_property
    def are_timed(self) -> bool:
        """Whether most scans share their run with others, so that a walk links them."""
        return bool((self.lengths[self.run] > 1).mean() >= 1 / 2)

    def take(self, runs: Bools) -> Self:
        """Some of the runs."""
        rows = runs[self.run]
        return type(self)(self.scans.take(rows), (runs.cumsum() - 1)[self.run[rows]])

    def lowered(self, offset: Floats) -> Self:
        """With each run's readings so many dB lower."""
        levels = self.scans.levels - offset[self.run[self.scans.rows]]
        return replace(self, scans=replace(self.scans, levels=levels))

    def up_to(self, scans: int) -> Self:
        """A sample of whole runs with about so many scans, chosen by digest so that it repeats."""
        return self.take(self.digests < _DIGESTS * scans / max(len(self.scans), 1))

    def mean(self, values: Floats) -> Floats:
        """(runs,): of a value for each scan."""
        return np.bincount(self.run, values) / self.lengths

    def movement(self, z: float) -> Floats:
        """(runs,) dB by which readings drift in a run, beyond their noise. NaN if it is too short.

        This is a one-way analysis of variance over the run's parts. The variance that noise alone
        would give, plus `z` standard errors, is subtracted. Each scan's mean is removed first,
        because a person in the way lowers all of its readings together.
        """
        scans, count = self.scans, len(self.scans.transmitters)
        run, rank = self.run[scans.rows], np.arange(len(scans)) - self.starts[self.run]
        series, of_series = np.unique(run * count + scans.columns, return_inverse=True)
        part = (rank * _PARTS // self.lengths[self.run])[scans.rows]
        parts, of_part = np.unique(of_series * _PARTS + part, return_inverse=True)
        about = _about_mean(_about_mean(scans.levels, of_series), scans.rows)
        within = _about_mean(about, of_part)
        total, noise = (
            np.bincount(run, each**2) for each in (_about_mean(about, of_series), within)
        )
        readings, n_series = np.bincount(run), np.bincount(series // count)
        n_parts = np.bincount(series[parts // _PARTS] // count)
        chance = noise / np.maximum(readings - n_parts, 1) * (n_parts - n_series)
        chance *= 1 + z * np.sqrt(2 / np.maximum(n_parts - n_series, 1))
        drift = np.sqrt(np.maximum(total - noise - chance, 0) / readings)
        return np.where(self.lengths >= MIN_SCANS, drift, np.nan)

    def moving(self, rule: SelfCalibration) -> Self:
        """Without the runs of devices at rest, whose fading would be taken for the map."""
        if not len(self):
            return self
        # A device at rest can pass the uncorrected test by chance, but seldom twice in a row.
        plain, sure = (self.movement(z) for z in (0, rule.movement_z))
        device, drifts = self.scans.device[self.starts], plain >= rule.plain_movement
        pairs = drifts[1:] & drifts[:-1] & (device[1:] == device[:-1])
        twice = np.append(pairs, False) | np.append(False, pairs)
        return self.take(twice | (sure >= rule.min_movement) | np.isnan(plain))


def _about_mean(values: Floats, group: Ints) -> Floats:
    return values - np.bincount(group, values)[group] / np.bincount(group)[group]


def _averaged(scans: Scans, first: Bools) -> Scans:
    """Each scan that is marked `first`, averaged with those up to the next."""
    summing = csr_array((np.ones(len(scans)), (first.cumsum() - 1, np.arange(len(scans)))))
    heard = summing @ to_matrix(scans)
    mean = (summing @ to_matrix(scans, scans.levels)).multiply(heard.power(-1)).tocsr()
    starts, columns = mean.indptr.astype(np.int64), mean.indices.astype(np.int64)
    return replace(scans.take(first), starts=starts, columns=columns, levels=mean.data)
