"""The running mean of Roos et al. (2002), for a device that stays at one point."""

import numpy as np

from radiofix_estimator.core.arrays import Floats, square
from radiofix_estimator.tracking.trackers.base import Estimate, Measurement, States, Tracker


class RunningMean(Tracker):
    """The mean of all measurements so far."""

    name = "mean"

    @property
    def layout(self) -> np.dtype[np.void]:
        return np.dtype([("count", "<f8"), ("point", "<c16"), ("variance", "<f8")])

    def predict(self, states: States, gap: Floats) -> States:  # noqa: ARG002
        return states  # the model has no motion and no process noise

    def update(self, states: States, measured: Measurement) -> tuple[States, Estimate]:
        after = states.copy()
        self._add_point(after, measured)
        after["variance"] += (measured.variance - states["variance"]) / after["count"]
        count, mean, variance = after["count"], after["point"], after["variance"]
        moved = np.where(count > 1, mean - states["point"], 0)
        velocity = np.divide(moved, measured.gap, out=np.zeros_like(moved), where=measured.gap > 0)
        # A mean trails a moving device, so its distance from the newest fix counts as error.
        bias = (1 - self.params.mean_noise) * variance + square(measured.point - mean) / 4
        noise = self.params.mean_noise * variance / count
        return after, Estimate(mean, velocity, noise, bias, 1 / count)

    def _add_point(self, states: States, measured: Measurement) -> None:
        states["count"] += 1
        states["point"] += (measured.point - states["point"]) / states["count"]
