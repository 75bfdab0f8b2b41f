"""A moving average over a stated number of scans."""

from dataclasses import dataclass

import numpy as np

from radiofix_estimator.tracking.trackers.base import Estimate, Sighting, States, Tracker
from radiofix_estimator.tracking.trackers.mean import estimate_of_mean
from radiofix_schemas.errors import RadiofixError

_MAX_WINDOW = 50  # scans; the points of a longer window would not fit in a stored track


@dataclass(frozen=True)
class MovingAverage(Tracker):
    """The mean of the last `window` sightings."""

    settings = ("window",)

    window: int = 10

    def __post_init__(self) -> None:
        if not 1 <= self.window <= _MAX_WINDOW:
            raise RadiofixError(f"the window is from 1 to {_MAX_WINDOW} scans, not {self.window}")

    @property
    def layout(self) -> np.dtype[np.void]:
        mean = [("count", "<f8"), ("point", "<c16"), ("variance", "<f8")]
        return np.dtype([*mean, ("newest_first", "<c16", (self.window,))])

    def step(self, states: States, seen: Sighting) -> tuple[States, Estimate]:
        after = states.copy()
        after["count"] = np.minimum(states["count"] + 1, self.window)
        after["newest_first"] = np.column_stack([seen.point, states["newest_first"][:, :-1]])
        after["point"] = after["newest_first"].sum(axis=1) / after["count"]
        after["variance"] += (seen.variance - states["variance"]) / after["count"]
        return after, estimate_of_mean(after, states["point"], seen)
