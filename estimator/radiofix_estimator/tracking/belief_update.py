"""Updates a batch of beliefs with one located scan each: position, then floor, then areas."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from radiofix_estimator.core.arrays import (
    Bools,
    Floats,
    Ints,
    points_of,
    rows_as_bytes,
    square,
)
from radiofix_estimator.core.posterior import Located, totals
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
from radiofix_estimator.tracking.track import Belief, pack_places
from radiofix_estimator.tracking.trackers.base import Estimate, Measurement, Tracker

_MAX_SQUARED_SIGMAS = 50  # keeps the weights of a scan far from its track from all being zero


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
    ) -> Iterator[Belief]:
        """The beliefs after these `rows` of scans, one for each device, which all gave a fix.

        `ages` is the seconds for which each had been cached. `heard` is all that were located.
        """
        params, posterior = self.tracker.params, scans.posterior
        places, weight = posterior.places[rows], posterior.weight.take(rows, axis=0)
        measured = Measurement.of(posterior.best.xy[rows], scans.radius95[rows], gaps, ages)
        states, estimate, continued = self._filter_positions(before, measured)
        by_scan = totals(places.floor, weight, len(places.floors))
        floors = filter_floors(before, places.floors, by_scan, gaps, params)

        # The track is a prior on the scan's places: a Gaussian about it, times the floor's p.
        offsets = points_of(places.xy) - estimate.point[:, None]
        squared_sigmas = square(offsets) / (params.track_spread * measured.variance)[:, None]
        prior = np.exp(np.fmin(squared_sigmas, _MAX_SQUARED_SIGMAS) / -2)
        prior *= floors[np.arange(len(rows))[:, None], places.floor]
        weight = weight * np.where(continued[:, None], prior, 1)
        weight /= weight.sum(axis=1, keepdims=True)
        packed = pack_places(offsets, weight * (places.floor == floors.argmax(axis=1)[:, None]))
        by_area, by_floor = self.areas.totals(places, weight, params.negligible), floors.tolist()
        seconds, counts, levels = gaps.tolist(), heard.counts[rows].tolist(), None
        outage = self.reception and self.reception.outage(offline)
        for row, numbers in enumerate(estimate.rows(continued)):
            old, state, areas = before[row], states[row], {}
            if old.areas or by_area[row] or not state:
                rooms, zones = split(self._still_named(old.areas), self.areas.zones)
                in_rooms, in_zones = split(by_area[row], self.areas.zones)
                if state:
                    gain = max(numbers[-1], params.min_gain) if rooms else 1.0
                    areas = blend(rooms, in_rooms, gain, params)
                elif self.reception and outage:
                    areas, levels = self.reception.step(
                        rooms, in_rooms, heard.readings(rows[row]), outage, old.levels, seconds[row]
                    )
                else:
                    areas = filter_rooms(rooms, in_rooms, seconds[row], counts[row], params)
                if not state:
                    gain = numbers[-1] = disagreement(rooms, areas)
                if zones or in_zones:
                    areas |= blend(zones, in_zones, gain, params)
            floor = ranked(zip(places.floors, by_floor[row], strict=False), params)
            numbers.extend((floor, areas, self.tracker.name, state, state and packed[row], levels))
            yield Belief(*numbers)

    def _still_named(self, areas: ByArea) -> dict[AreaId, float]:
        """Without those that a new model or site no longer has."""
        return {area: p for area, p in areas.items() if area in self.areas.named or not area[1]}

    def _filter_positions(
        self, before: Sequence[Belief], measured: Measurement
    ) -> tuple[list[bytes], Estimate, Bools]:
        """New states, estimates, and which had a prior state. A fix with no x, y clears it."""
        tracker, size = self.tracker, self.tracker.layout.itemsize
        own = [b.state * (b.tracker == tracker.name and len(b.state) == size) for b in before]
        point, has_xy = measured.point, np.isfinite(measured.point)
        if not has_xy.any():
            return [b""] * len(own), Estimate(point, *np.full((4, len(own)), np.nan)), has_xy
        if missing := (~has_xy).nonzero()[0].tolist():
            variance = np.where(has_xy, measured.variance, 1)
            measured = measured._replace(point=np.where(has_xy, point, 0), variance=variance)
        states = np.frombuffer(b"".join(state or bytes(size) for state in own), tracker.layout)
        states, estimate = tracker.step(states, measured)
        packed = rows_as_bytes(states)
        for row in missing:
            packed[row], estimate.point[row] = b"", np.nan
        return packed, estimate, has_xy & list(map(bool, own))
