"""Which recorded scans make up a track, and in what order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats, Ints
from radiofix_estimator.core.scans import Scans
from radiofix_schemas.errors import RadiofixError

_BATCH = 1024  # scans filtered at once, which bounds memory


@dataclass(frozen=True, eq=False)
class TrackOrder:
    """Rows that share a device are a track, as are all the rows if none has a device.

    A row with no time, or with no device among rows that have one, is a track by itself.
    """

    rows: Ints  # those in use: track after track, each in order of time
    previous: Ints  # for every row, the one before it in its track, or −1
    gap: Floats  # for every row, seconds since that one

    @classmethod
    def of(cls, scans: Scans, used: Bools, *, tracked: bool = True) -> Self:
        """The order of the `used` scans. Unless `tracked`, each is a track by itself."""
        if tracked and len(scans) and np.isnan(scans.time).all():
            raise RadiofixError(
                "a track needs the time of each scan, and there is no column time. "
                "If it has another name, pass --column time=NAME"
            )
        names, device = np.unique(scans.device, return_inverse=True)
        trackable = np.isfinite(scans.time) & ((scans.device != "") | (len(names) == 1)) & tracked
        rows = np.lexsort((scans.time, device))
        rows = rows[used[rows]]
        before, after = rows[:-1], rows[1:]
        follows = trackable[before] & trackable[after] & (device[before] == device[after])
        before, after = before[follows], after[follows]
        previous, gap = np.full(len(scans), -1), np.zeros(len(scans))
        previous[after], gap[after] = before, scans.time[after] - scans.time[before]
        return cls(rows, previous, gap)

    def batches(self) -> Iterator[Ints]:
        """The first scans of all tracks, then their second scans, and so on."""
        index = np.arange(len(self.rows))
        step = index - np.maximum.accumulate(np.where(self.previous[self.rows] < 0, index, 0))
        by_step = self.rows[step.argsort(kind="stable")]
        for rows in np.split(by_step, np.bincount(step).cumsum()):
            for start in range(0, len(rows), _BATCH):
                yield rows[start : start + _BATCH]
