"""Out-of-area detection: tells a scan that fits nowhere in the survey from a noisy one."""

from dataclasses import dataclass

import numpy as np

from radiofix_estimator.core import Bools, Floats, Scans
from radiofix_estimator.methods.base import Expectation


@dataclass(frozen=True)
class OutsideTest:
    """A scan is outside if precision + recall < threshold, against the prediction at its fix.

    Precision is the fraction of its readings that were predicted; new transmitters lower it.
    Recall is the fraction of the predicted readings that it holds; a truncated scan lowers it.
    """

    mean_heard: float = 1.0  # transmitters in a survey scan, for the recall where there is no map
    threshold: float = 0.53  # on the sum, since either alone can be low inside the site
    likely_probability: float = 0.25  # of detection, from which a reading is fully predicted
    rssi_tolerance: float = 16.0  # dB, σ of the Gaussian that scores a reading's residual
    enough: float = 2.5  # predicted readings with which a scan is inside, whatever else it holds,
    min_agreement: float = 0.6  # if they are this fraction of its known ones

    def __call__(self, scans: Scans, known: Scans, offline: Bools, at: Expectation | None) -> Bools:
        """`known` is the scans over the model's transmitters. With no map, all are predicted."""
        if at is None:
            predicted: Floats = np.ones(len(known.levels))
            recall: Floats = known.counts / self.mean_heard
        else:
            predicted, recall = self._compare(known, offline, at)
        hits = known.sums(predicted)
        poor = hits / np.maximum(scans.counts, 1) + recall < self.threshold
        anchored = hits >= np.maximum(self.enough, self.min_agreement * known.counts)
        return np.asarray(poor & ~anchored & (scans.counts > 0))

    def _compare(self, known: Scans, offline: Bools, at: Expectation) -> tuple[Floats, Floats]:
        """How far each reading was predicted, from 0 to 1, and each scan's recall."""
        probability, residual = at.detection_probability, known.levels - at.rssi
        offset = known.sums(probability * residual) / (known.sums(probability) + 1)
        match = np.exp(-0.5 * ((residual - offset[known.rows]) / self.rssi_tolerance) ** 2)
        # Squared, so that many faint transmitters do not outweigh the reliable ones.
        weight = probability**2 * ~offline[known.columns]
        recall = known.sums(match * weight) / (at.summed_squares + 1)
        return match * np.minimum(probability / self.likely_probability, 1), recall
