"""Updates a batch of beliefs with one located scan each: position, then floor, then areas."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats, Ints
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.tracking.areas import AreaId, AreaIndex
from radiofix_estimator.tracking.floors_and_rooms import (
    ByArea,
    blend,
    disagreement,
    filter_floors,
    filter_rooms,
    ranked,
    split,
)
from radiofix_estimator.tracking.reception import Reception
from radiofix_estimator.tracking.track import Belief
from radiofix_estimator.tracking.trackers.base import (
    Estimate,
    Measurement,
    Points,
    Tracker,
    points_of,
    square,
)

_MAX_SQUARED_SIGMAS = 50  # keeps the weights of a scan far from its track from all being zero
_MAX_OFFSET = 1e4  # metres; more would overflow the float16 of a stored place


@dataclass(frozen=True)
class BeliefUpdater:
    """Runs the position tracker, whose Kalman gain sets the pace of the floor and room filters."""

    tracker: Tracker
    areas: AreaIndex
    reception: Reception | None = None

    def step(
        self,
        before: list[Belief],
        scans: Located,
        rows: Ints,
        gaps: Floats,
        ages: Floats,
        heard: Scans,
        offline: Collection[str] = (),
    ) -> list[Belief]:
        """The beliefs after these `rows` of scans, one for each device, which all gave a fix.

        `ages` is the seconds for which each had been cached. `heard` is all that were located.
        """
        if not before:
            return []
        params, posterior = self.tracker.params, scans.posterior.take(rows)
        places = posterior.places
        measured = Measurement.of(posterior.best.xy, scans.radius95[rows], gaps, ages)
        states, estimate, continued = self._filter_positions(before, measured)
        floors = filter_floors(before, posterior, gaps, params)

        # The track is a prior on the scan's places: a Gaussian about it, times the floor's p.
        offsets = points_of(places.xy) - estimate.point[:, None]
        squared_sigmas = square(offsets) / measured.variance[:, None] / params.track_spread
        prior = np.exp(-np.fmin(squared_sigmas, _MAX_SQUARED_SIGMAS) / 2)
        prior *= np.take_along_axis(floors, places.floor, axis=1)
        weight = posterior.weight * np.where(continued[:, None], prior, 1)
        weight /= weight.sum(axis=1, keepdims=True)
        packed = _pack_places(offsets, weight * (places.floor == floors.argmax(axis=1)[:, None]))
        by_area, by_floor = self.areas.totals(places, weight, params.negligible), floors.tolist()
        seconds, counts, after, levels = gaps.tolist(), heard.counts[rows].tolist(), [], None
        outage = self.reception and self.reception.outage(offline)
        for row, numbers in enumerate(estimate.rows(continued)):
            old, state, kalman_gain = before[row], states[row], numbers[-1]
            rooms, zones = split(self._still_named(old.areas), self.areas.zones)
            in_rooms, in_zones = split(by_area[row], self.areas.zones)
            if state:
                gain = max(kalman_gain, params.min_gain) if rooms else 1.0
                filtered = blend(rooms, in_rooms, gain, params)
            else:
                if self.reception and outage:
                    filtered, levels = self.reception.step(
                        rooms, in_rooms, heard.readings(rows[row]), outage, old.levels, seconds[row]
                    )
                else:
                    filtered = filter_rooms(rooms, in_rooms, seconds[row], counts[row], params)
                gain = kalman_gain = disagreement(rooms, filtered)
            areas = (
                filtered | blend(zones, in_zones, gain, params) if zones or in_zones else filtered
            )
            floor = ranked(dict(zip(places.floors, by_floor[row], strict=True)), params)
            stored = self.tracker.name, state, state and packed[row], levels
            after.append(Belief(*numbers[:-1], kalman_gain, floor, areas, *stored))
        return after

    def _still_named(self, areas: ByArea) -> dict[AreaId, float]:
        """Without those that a new model or site no longer has."""
        return {area: p for area, p in areas.items() if area in self.areas.named or not area[1]}

    def _filter_positions(
        self, before: Sequence[Belief], measured: Measurement
    ) -> tuple[list[bytes], Estimate, Bools]:
        """New states, estimates, and which had a prior state. A fix with no x, y clears it."""
        tracker, size = self.tracker, self.tracker.layout.itemsize
        own = [b.state * (b.tracker == tracker.name and len(b.state) == size) for b in before]
        states = np.frombuffer(b"".join(state or bytes(size) for state in own), tracker.layout)
        has_xy = np.isfinite(measured.point)
        point, variance = (
            np.where(has_xy, measured.point, 0),
            np.where(has_xy, measured.variance, 1),
        )
        states, estimate = tracker.step(states, measured._replace(point=point, variance=variance))
        return (
            np.where(has_xy, states.view((np.void, size)).astype(object), b"").tolist(),
            estimate._replace(point=np.where(has_xy, estimate.point, np.nan)),
            has_xy & [bool(state) for state in own],
        )


def _pack_places(offsets: Points, weight: Floats) -> list[bytes]:
    places = np.stack([offsets.real, offsets.imag, weight], axis=2)
    return [row.tobytes() for row in np.clip(places, -_MAX_OFFSET, _MAX_OFFSET).astype("<f2")]
