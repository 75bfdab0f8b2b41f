"""Takes a batch of located scans into the beliefs about their devices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats, Ints
from radiofix_estimator.core.cached_readings import CachedReadings
from radiofix_estimator.core.posterior import Located, Posterior
from radiofix_estimator.tracking.areas import Areas
from radiofix_estimator.tracking.chances import (
    LEAST_GAIN,
    blend,
    floor_chances,
    likeliest,
    room_gain,
)
from radiofix_estimator.tracking.track import Belief
from radiofix_estimator.tracking.trackers.base import (
    Estimate,
    Points,
    Sighting,
    Tracker,
    points_of,
    square,
)

Numbers = tuple[float, float, float, float, float, float, float]

_WALKING = 0.7  # metres a second
_FOCUS = 2.0  # the variance of the track's pull on a scan's places, over that of the scan
_FARTHEST = 1e4  # metres; more would overflow the float16 of a stored place


@dataclass(frozen=True)
class Believer:
    """Follows position with a tracker, and rooms and zones at the pace that the tracker sets."""

    tracker: Tracker
    areas: Areas

    def step(
        self,
        before: Sequence[Belief],
        located: Located,
        rows: Ints,
        gaps: Floats,
        repeats: CachedReadings,
    ) -> list[Belief]:
        """The beliefs after these `rows` of scans, one for each device, which all gave a fix."""
        if not before:
            return []
        posterior = located.posterior.take(rows)
        seen = Sighting.of(posterior.best.xy, located.radius95[rows], gaps, repeats.age)
        states, estimate, followed = self._track([belief.state for belief in before], seen)
        floors = floor_chances(before, posterior, gaps)
        offsets = points_of(posterior.places.xy) - estimate.point[:, None]
        weight = _focus(posterior, floors, square(offsets) / seen.variance[:, None], followed)
        on_floor = posterior.places.floor == floors.argmax(axis=1)[:, None]
        places = _pack_places(offsets, weight * on_floor)
        by_area = self.areas.chances(posterior.places, weight)
        by_floor, walking = floors.tolist(), (np.abs(estimate.velocity) > _WALKING).tolist()

        after = []
        for row, numbers in enumerate(positions(estimate, followed)):
            old, state = before[row], states[row]
            areas = {area: p for area, p in old.areas.items() if area in self.areas}
            wary = room_gain(areas, by_area[row], old.gain, gaps[row], repeats.share[row])
            gain = numbers[-1] if state else wary
            # A tracker can take slow swings of level for a stroll, so only a walk is trusted.
            share = gain if walking[row] or gain == 1 else max(min(gain, wary), LEAST_GAIN)
            areas = blend(areas, by_area[row], share if areas else 1.0)
            chances = likeliest(dict(zip(posterior.places.floors, by_floor[row], strict=True)))
            after.append(Belief(*numbers[:-1], gain, chances, areas, state, state and places[row]))
        return after

    def _track(self, stored: list[bytes], seen: Sighting) -> tuple[list[bytes], Estimate, Bools]:
        """The tracker's step, and which states went on. A scan with no coordinates ends one."""
        layout = self.tracker.layout
        new = bytes(layout.itemsize)
        states = np.frombuffer(
            b"".join(state if len(state) == len(new) else new for state in stored), layout
        )
        mapped = np.isfinite(seen.point)
        point, variance = np.where(mapped, seen.point, 0), np.where(mapped, seen.variance, 1)
        states, estimate = self.tracker.step(states, seen._replace(point=point, variance=variance))
        return (
            np.where(mapped, states.view((np.void, len(new))).astype(object), b"").tolist(),
            estimate._replace(point=np.where(mapped, estimate.point, np.nan)),
            mapped & [len(state) == len(new) for state in stored],
        )


def _focus(posterior: Posterior, floors: Floats, sigmas: Floats, followed: Bools) -> Floats:
    """The scan's weights, drawn towards the track. `sigmas` are squared distances from it."""
    nearness = np.exp(-np.fmin(sigmas / _FOCUS, 50) / 2)
    nearness *= np.take_along_axis(floors, posterior.places.floor, axis=1)
    weight = posterior.weight * np.where(followed[:, None], nearness, 1)
    return np.asarray(weight / weight.sum(axis=1, keepdims=True))


def _pack_places(offsets: Points, weight: Floats) -> list[bytes]:
    places = np.stack([offsets.real, offsets.imag, weight], axis=2)
    return [row.tobytes() for row in np.clip(places, -_FARTHEST, _FARTHEST).astype("<f2")]


def positions(estimate: Estimate, followed: Bools) -> list[Numbers]:
    """The numbers that each belief begins with. Only a device that was `followed` has a speed."""
    point, velocity = estimate.point, np.where(followed, estimate.velocity, np.nan)
    columns = point.real, point.imag, velocity.real, velocity.imag, *estimate[2:]
    return list(zip(*(column.tolist() for column in columns), strict=True))
