"""How much of a scan repeats the one before it: phones and receivers report cached RSSI."""

import zlib
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from radiofix_estimator.core.arrays import Bools, Floats
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.core.track_order import TrackOrder

SIGNATURE_SLOTS = 64
Signatures = NDArray[np.uint16]  # (scans, slots): a sample of readings that fits in a stored track


class CachedReadings(NamedTuple):
    """For each of a batch of scans."""

    fraction: Floats  # of its readings whose RSSI is the same as in the last scan
    age: Floats  # about how many seconds ago its readings were taken

    @classmethod
    def between(cls, before: Signatures, now: Signatures, age: Floats, gap: Floats) -> Self:
        """From the signature and age of a scan `gap` seconds ago: age ← fraction² (age + gap)."""
        heard = now > 0
        fraction = (heard & (now == before)).sum(axis=1) / np.maximum(heard.sum(axis=1), 1)
        # Squared, since RSSI is in whole dB and a small fraction of fresh readings repeat too.
        return cls(fraction, fraction**2 * (age + gap))

    @classmethod
    def along(cls, signatures: Signatures, order: TrackOrder) -> Self:
        """For all the scans of recorded tracks."""
        fraction, age = np.zeros((2, len(signatures)))
        for rows in order.batches():
            last = order.previous[rows]
            before = signatures[last] * (last >= 0)[:, None]
            now = cls.between(before, signatures[rows], age[last], order.gap[rows])
            fraction[rows], age[rows] = now
        return cls(fraction, age)


def minhash(scans: Scans, fresh: Bools | None = None) -> Signatures:
    """MinHash signatures: transmitters hash into slots, and each keeps one, with its RSSI.

    Those of `fresh` scans are empty: a fix by ranges is not late, whatever RSSI came with it.
    """
    hashes = np.fromiter(map(zlib.crc32, map(str.encode, scans.transmitters)), np.int64)
    hashes = hashes[scans.columns]
    eighths = np.rint(scans.levels * 8).astype(np.int64)
    tokens = (1 + (hashes >> 8) % 255) * 256 + eighths % 256  # a byte of id, a byte of RSSI
    signatures = np.zeros((len(scans), SIGNATURE_SLOTS), np.uint16)
    slots = scans.rows * SIGNATURE_SLOTS + hashes % SIGNATURE_SLOTS
    np.maximum.at(signatures.reshape(-1), slots, tokens.astype(np.uint16))
    if fresh is not None:
        signatures[fresh] = 0
    return signatures
