"""A moving average over a stated number of scans."""

from dataclasses import dataclass

import numpy as np

from radiofix_estimator.tracking.trackers.base import Measurement, States
from radiofix_estimator.tracking.trackers.mean import RunningMean
from radiofix_schemas.errors import RadiofixError

_MAX_WINDOW = 50  # scans; the points of a longer window would not fit in a stored track


@dataclass(frozen=True)
class MovingAverage(RunningMean):
    """The mean of the last `window` measurements."""

    name = "average"
    settings = ("window",)
    window: int = 10

    def __post_init__(self) -> None:
        if not 1 <= self.window <= _MAX_WINDOW:
            raise RadiofixError(f"the window is from 1 to {_MAX_WINDOW} scans, not {self.window}")

    @property
    def layout(self) -> np.dtype[np.void]:
        return np.dtype([*super().layout.descr, ("newest_first", "<c16", (self.window,))])

    def _add_point(self, states: States, measured: Measurement) -> None:
        states["count"] = np.minimum(states["count"] + 1, self.window)
        states["newest_first"] = np.column_stack([measured.point, states["newest_first"][:, :-1]])
        states["point"] = states["newest_first"].sum(axis=1) / states["count"]
