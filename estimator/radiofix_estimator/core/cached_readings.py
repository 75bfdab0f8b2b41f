"""How much of a scan repeats the one before it. Phones and receivers hand on cached readings."""

import zlib
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.core.track_order import TrackOrder

SKETCH_SLOTS = 64
Sketches = NDArray[np.uint16]
"""(scans, SKETCH_SLOTS): a sample of each scan's readings, small enough to keep in a track."""


class CachedReadings(NamedTuple):
    """For each of a batch of scans."""

    share: Floats  # of its readings that are as they were in the last scan
    age: Floats  # about how many seconds ago its readings were taken

    @classmethod
    def between(cls, before: Sketches, now: Sketches, age: Floats, gap: Floats) -> Self:
        """From the last scan's sketch and age, `gap` seconds ago."""
        heard = now > 0
        share = (heard & (now == before)).sum(axis=1) / np.maximum(heard.sum(axis=1), 1)
        # Squared, since levels are whole numbers and a small share repeats by chance.
        return cls(share, share**2 * (age + gap))

    @classmethod
    def along(cls, sketches: Sketches, order: TrackOrder) -> Self:
        """For all the scans of recorded tracks."""
        share, age = np.zeros((2, len(sketches)))
        for rows in order.batches():
            last = order.previous[rows]
            before = sketches[last] * (last >= 0)[:, None]
            share[rows], age[rows] = cls.between(before, sketches[rows], age[last], order.gap[rows])
        return cls(share, age)


def sketch(scans: Scans) -> Sketches:
    """A min-hash: transmitters fall into slots, and each slot keeps one of them with its level."""
    hashes = np.array([zlib.crc32(name.encode()) for name in scans.transmitters], np.int64)
    hashes = hashes[scans.columns]
    eighths = np.round(scans.levels * 8).astype(np.int64)
    tokens = (1 + (hashes >> 8) % 255) * 256 + eighths % 256
    sketches = np.zeros((len(scans), SKETCH_SLOTS), np.uint16)
    slots = scans.rows * SKETCH_SLOTS + hashes % SKETCH_SLOTS
    np.maximum.at(sketches.reshape(-1), slots, tokens.astype(np.uint16))
    return sketches
