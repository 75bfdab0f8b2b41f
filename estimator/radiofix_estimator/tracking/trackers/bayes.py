"""The default tracker: a Kalman filter for each of three gaits, and the chance of each gait.

The gaits are still, strolling and walking, joined as an interacting multiple model filter. Arrays
are (gaits, devices). The equations are in docs/tracking.md.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.tracking.trackers.base import (
    SIGMAS_95,
    Estimate,
    Sighting,
    States,
    Tracker,
    square,
)
from radiofix_estimator.tracking.trackers.kinematics import Kinematics

_STILL_PACE = 0.003  # m/s; lets a resting estimate forget scans of some minutes ago
_WALKING_PACE = 0.85  # m/s along each axis, which is 1.2 m/s in all
_WALKING_PERSISTENCE = 3.0  # seconds for which a walker keeps a direction
_GAIT_SECONDS = 180.0  # how long a moving device keeps its gait
_REST_SECONDS = (12.0, 450.0)  # a rest is expected to go on as long as it has lasted, within these
_COURSE_SECONDS = 3.5  # over which speed and heading are averaged
_SHORTEST_GAP = 0.001  # seconds
_TAILS = 32.0  # degrees of freedom of the Student-t misses that choose between gaits
_DECISIVENESS = 5.0  # the odds of rest are raised to this, so a still device does not jitter

_JUMP_SIGMAS = 3.5  # a sighting further than this from every gait is a stray, or a jump
_JUMP_SECONDS = 20.0  # after a gap this long, one such sighting is enough for a jump

_JITTER_SCANS = 45  # over which a device's own noise is measured
_JITTER_GAP = 8.0  # seconds; over longer gaps a walker's own hops undo each other too
_JITTER_MARGIN = 1.25  # since movement hides some of that noise
_CACHED_NOISE = 0.4  # added to a scan's noise for each earlier scan that held its readings
_MOST_CACHED = 5.0  # such scans; a device that only repeats itself is still drawn to that scan
_LONGEST_LAG = 8.0  # seconds; a walker has turned by then, so older readings say no more

_MOVING_BIAS = 0.5  # of a scan's variance comes from the map, and is alike for scans nearby
_RESTING_BIAS = 0.85  # of it remains however long a device rests at one spot

_LAYOUT = np.dtype(
    [
        ("point", "<c16", 3),
        ("velocity", "<c16", 3),
        *((name, "<f8", 3) for name in ("xx", "xv", "vv", "chance")),
        ("variance", "<f8"),  # m², typical of the scans in the estimate; 0 before the first
        ("rested", "<f8"),  # seconds
        ("estimate", "<c16"),
        ("course", "<c16"),  # m/s, the recent movement of the estimate
        ("last", "<c16"),  # the last sighting
        ("hop", "<c16"),  # to it from the one before
        ("jitter", "<f8"),  # the noise that this device shows, as a share of the variance
        ("unsure", "?"),  # the last sighting began the track, or was too far away to be believed
    ]
)


@dataclass(frozen=True)
class Bayes(Tracker):
    """The defaults suit a site whose survey has no walks to learn them from."""

    rest: float = 0.8  # the chance that a new device is still
    pace: float = 0.28  # m/s along each axis, of the strolling gait
    persistence: float = 6.0  # seconds for which it keeps a direction
    noise: float = 0.35  # the share of a scan's variance that is new with each scan
    delay: float = 0.0  # seconds by which every scan trails the device
    lag: float = 0.6  # the share of its readings' age by which it trails further

    @classmethod
    def create(cls, learnt: Mapping[str, float], **settings: int) -> Self:
        names = (field.name for field in fields(cls))
        return cls(**{name: learnt[name] for name in names if name in learnt}, **settings)

    @property
    def layout(self) -> np.dtype[np.void]:
        return _LAYOUT

    def step(self, states: States, seen: Sighting) -> tuple[States, Estimate]:
        seen = seen._replace(gap=np.maximum(seen.gap, _SHORTEST_GAP))
        first, fresh = states["variance"] == 0, self._start(seen)
        states = np.where(first, fresh, states)
        expected, prior = self._predict(states, seen.gap)
        sigmas = square(seen.point - expected.point) / (expected.xx + seen.variance)
        far = sigmas.min(axis=0) > _JUMP_SIGMAS**2
        afresh = first | (far & (states["unsure"] | (seen.gap > _JUMP_SECONDS)))

        # A stray counts for nothing, unless the next sighting is far away too.
        noise = self._noise(states, seen)
        lag = np.minimum(self.delay + self.lag * seen.age, _LONGEST_LAG)
        gaits, miss, variance = expected.update(seen.point, np.where(far, np.inf, noise), lag)
        fit = (1 + miss / variance / _TAILS) ** (-_TAILS / 2 - 1) / variance
        chance = prior * np.where(far, 1, fit)
        chance /= chance.sum(axis=0)
        gain = (_decide(chance) * np.where(far, 0, 1 - noise / variance)).sum(axis=0)

        after = _pack(gaits, chance, seen)
        after["variance"] = states["variance"] * (seen.variance / states["variance"]) ** gain
        after["rested"] = np.where(chance[0] > 0.5, states["rested"] + seen.gap, 0)
        after["hop"] = seen.point - states["last"]
        after["jitter"] = _jitter(states, after, seen.gap)
        after["unsure"] = far
        after["course"], after["estimate"] = states["course"], states["estimate"]
        return _conclude(np.where(afresh, fresh, after), seen.gap, np.where(afresh, 1, gain))

    @property
    def _paces(self) -> Floats:
        return np.array([[_STILL_PACE], [self.pace], [_WALKING_PACE]])

    @property
    def _shares(self) -> Floats:
        return np.array([[self.rest], [(1 - self.rest) / 2], [(1 - self.rest) / 2]])

    def _start(self, seen: Sighting) -> States:
        zero = np.zeros(1)
        gaits = Kinematics(seen.point, zero + 0j, self.noise * seen.variance, zero, self._paces**2)
        states = _pack(gaits, self._shares, seen)
        states["estimate"], states["variance"], states["unsure"] = seen.point, seen.variance, True
        return states

    def _predict(self, states: States, gap: Floats) -> tuple[Kinematics, Floats]:
        """Each gait's belief and chance after the gap. Gaits change halfway through it."""
        lasts = np.full((3, len(gap)), _GAIT_SECONDS)
        lasts[0] = np.minimum(_REST_SECONDS[0] + states["rested"], _REST_SECONDS[1])
        ends = -np.expm1(-gap / (lasts + gap))[:, None]
        follows = self._shares / (1 - self._shares[:, None])
        changes = np.where(np.eye(3)[..., None], 1 - ends, ends * follows)  # (from, to, devices)
        flow = states["chance"].T[:, None] * changes
        chance, paces = flow.sum(axis=0), self._paces
        keeps = np.array([[self.persistence], [self.persistence], [_WALKING_PERSISTENCE]])
        gaits = _unpack(states).predict(gap / 2, paces, keeps)
        gaits = Kinematics._make(each[:, None] for each in gaits).change_pace(paces[:, None], paces)
        return gaits.blend(flow / chance).predict(gap / 2, paces, keeps), chance

    def _noise(self, states: States, seen: Sighting) -> Floats:
        """The part of each sighting's variance that the ones before it do not share."""
        share = np.maximum(self.noise, _JITTER_MARGIN * states["jitter"])
        cached = np.minimum(seen.age / seen.gap, _MOST_CACHED)
        # A radius swings more from scan to scan than the error does, so the track's tempers it.
        variance = np.sqrt(seen.variance * states["variance"])
        return np.asarray(share * variance * (1 + _CACHED_NOISE * cached))


def _jitter(before: States, after: States, gap: Floats) -> Floats:
    """Noise makes each hop undo the one before, on average by its variance. Walking does not."""
    undone = -(after["hop"] * before["hop"].conj()).real / 2 / after["variance"]
    rate = (gap < _JITTER_GAP) / _JITTER_SCANS
    return np.asarray(before["jitter"] + rate * (undone.clip(-1, 3) - before["jitter"]))


def _conclude(states: States, gap: Floats, gain: Floats) -> tuple[States, Estimate]:
    """The answer of all gaits together, which the states then remember."""
    weight = _decide(states["chance"].T)
    mixed = _unpack(states).blend(weight)
    resting = weight[0] * _RESTING_BIAS * states["variance"] - mixed.xx
    bias = np.maximum(_MOVING_BIAS * states["variance"], resting)
    # Until a stray is settled, the circle reaches out to it.
    bias += states["unsure"] * square(states["last"] - mixed.point) / SIGMAS_95**2
    # The filter's own velocity leans towards zero, so the one to tell is that of the estimate.
    change = (mixed.point - states["estimate"]) / gap - states["course"]
    states["course"] -= np.expm1(-gap / _COURSE_SECONDS) * change
    states["estimate"] = mixed.point
    return states, Estimate(mixed.point, (1 - weight[0]) * states["course"], mixed.xx, bias, gain)


def _decide(chance: Floats) -> Floats:
    """The weight of each gait in the answer."""
    still, moving = chance[0], chance[1:].sum(axis=0)
    weight = chance * np.array([still, moving, moving]) ** (_DECISIVENESS - 1)
    return np.asarray(weight / weight.sum(axis=0))


def _pack(gaits: Kinematics, chance: Floats, seen: Sighting) -> States:
    states = np.zeros(len(seen.point), _LAYOUT)
    for name, values in zip(Kinematics._fields, gaits, strict=True):
        states[name].T[:] = values
    states["chance"].T[:], states["last"] = chance, seen.point
    return states


def _unpack(states: States) -> Kinematics:
    return Kinematics(*(states[name].T for name in Kinematics._fields))
