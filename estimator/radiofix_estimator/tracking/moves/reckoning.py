"""Dead reckoning: an interacting multiple model filter whose steps are a device's own moves.

A mode's state has six numbers: the position, the radio map's error there in standard deviations,
and the complex factor, of stride and compass error, that turns a move into a step on the site.
The last mode takes moves to say nothing, and has a velocity in the factor's place.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats, Points, points_of, softmax, square
from radiofix_estimator.tracking.moves.compass import Compass
from radiofix_estimator.tracking.moves.corridors import Raster
from radiofix_estimator.tracking.moves.gaussians import Gaussians
from radiofix_estimator.tracking.moves.parameters import MoveParameters
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.trackers.base import Estimate, States

_XY, _BIAS, _FACTOR, _STEP = (slice(at, at + 2) for at in (0, 2, 4, 6))
_PLACE = slice(0, 4)  # what the modes share
_SAMPLED = np.array([0, 1, 6, 7])  # what the drawing judges: a step and its end
_EYE = np.eye(2)
_MIN_GAP = 0.001  # seconds

LAYOUT = np.dtype(
    [
        ("mean", "<f8", (3, 6)),
        ("covariance", "<f4", (3, 6, 6)),
        ("probability", "<f8", 3),
        ("pace", "<c16"),  # a moving average of the moves, by the second
        ("velocity", "<c16"),  # m/s, likewise on the site
        ("variance", "<f8"),  # m², typical of the track's scans
        ("unconfirmed", "?"),  # the last scan was beyond the gate
        *(("move", "<c16"), ("gap", "<f8"), ("untold", "<f8")),  # the last `Moves`; 0 at a start
        ("unfixed", "<f8"),  # seconds since the last scan
        ("silent", "<f8"),  # seconds since the last move
    ]
)


class Moves(NamedTuple):
    """What each of a batch of devices has done since its last step. Each array is (devices,)."""

    move: Points  # metres, by its own compass; 0 if it did not say
    gap: Floats  # seconds
    untold: Floats  # those of them that the move does not cover

    @classmethod
    def last(cls, states: States) -> Self:
        return cls(*(states[name] for name in cls._fields))


class Fixes(NamedTuple):
    """Their scans as Gaussian measurements. A row that has none holds any valid numbers."""

    scanned: Bools
    point: Points
    variance: Floats  # m² along each axis, from the calibrated radius
    age: Floats  # seconds for which its readings have been cached


@dataclass(frozen=True)
class DeadReckoning:
    """It runs on many devices at once, and never changes the states passed in."""

    params: Parameters
    rule: MoveParameters
    compass: Compass

    def start(self, fixes: Fixes) -> States:
        """At the fixes, with all of their error."""
        states, white = np.zeros(len(fixes.point), LAYOUT), self._white
        states["variance"] = fixes.variance
        states["probability"] = self._prior[1]
        sigma = self._sigma(fixes, fixes.variance)
        mean, covariance = states["mean"], states["covariance"]
        mean[:], covariance[:] = self._prior[0]
        mean[..., _XY] = _vectors(fixes.point)[:, None]
        covariance[..., _XY, _XY] = sigma**2 * _EYE
        covariance[..., _BIAS, _BIAS] = (1 - white) * _EYE
        covariance[..., _XY, _BIAS] = covariance[..., _BIAS, _XY] = (white - 1) * sigma * _EYE
        return states

    def step(
        self, states: States, moves: Moves, fixes: Fixes, rasters: Sequence[Raster | None]
    ) -> States:
        """Predict by the moves, update by any scans, and then weigh each step by the drawing."""
        gap, after, scanned = np.maximum(moves.gap, _MIN_GAP), states.copy(), fixes.scanned
        after["move"], after["gap"], after["untold"] = moves.move, gap, moves.untold
        after["unfixed"] = (states["unfixed"] + gap) * ~scanned
        after["silent"] = (states["silent"] + gap) * (moves.untold >= moves.gap)
        smoothing = -np.expm1(gap / -self.params.velocity_time)
        after["pace"] += smoothing * (moves.move / gap - states["pace"])
        mixed, probability, _ = self._mixed(states, gap)
        modes, evidence = self._predicted(mixed, states, Moves.last(after))[0], np.log(probability)
        if scanned.any():
            ratio = np.where(scanned, fixes.variance / states["variance"], 1)
            after["variance"] *= ratio ** (1 / self.rule.typical_scans)
            modes, likelihood, squares = self._updated(modes, after, fixes, states["unfixed"] + gap)
            evidence += likelihood * scanned[:, None]
            outlier = squares.min(axis=1) > self.rule.gate**2
            after["unconfirmed"] = np.where(scanned, outlier, states["unconfirmed"])
        for raster in filter(None, {*rasters}):
            rows = np.flatnonzero((moves.move != 0) & [each is raster for each in rasters])
            if len(rows):
                own = Gaussians(modes.mean[rows], modes.covariance[rows])
                own, fit = self._weighed(
                    own, evidence[rows], raster, moves.move[rows], scanned[rows]
                )
                modes.mean[rows], modes.covariance[rows] = own
                evidence[rows] += fit
        after["mean"], after["covariance"] = modes.part(slice(0, 6))
        after["probability"] = probability = softmax(evidence)
        travel = points_of(modes.mean[..., _FACTOR]) * self._multiplied(moves.move, gap)
        after["velocity"] += smoothing * (np.vecdot(probability, travel) / gap - states["velocity"])
        if (lost := scanned & states["unconfirmed"] & after["unconfirmed"]).any():
            after[lost] = self.start(fixes)[lost]
        return after

    def smoothed(self, states: States, later: States) -> States:
        """One Rauch-Tung-Striebel step back from smoothed `later` states, in each mode."""
        moves = Moves.last(later)
        mixed, _, redrawn = self._mixed(states, moves.gap)
        predicted, transition = self._predicted(mixed, states, moves)
        mean, covariance = predicted.part(slice(0, 6))
        gain = np.linalg.solve(covariance, transition[..., :6, :] @ mixed.covariance).mT
        modes = Gaussians(
            mixed.mean + np.matvec(gain, later["mean"] - mean),
            mixed.covariance + gain @ (later["covariance"] - covariance) @ gain.mT,
        )
        # What was drawn afresh in this step came from any mode, and knows nothing of its factor.
        left = later["probability"] * redrawn + 1e-30
        came = left.sum(axis=1, keepdims=True) * states["probability"] + 1e-30
        place = modes.part(_PLACE).merged(left / left.sum(axis=1, keepdims=True))
        own = Gaussians(states["mean"], states["covariance"]).part(_FACTOR)
        before = states.copy()
        before["probability"] = probability = later["probability"] - left + came
        before["mean"], before["covariance"] = modes.blended(
            _joined(place, own), came / probability
        )
        before[moves.gap == 0] = states[moves.gap == 0]  # the track began again there
        return before

    def estimate(self, states: States) -> tuple[Estimate, Floats]:
        """Leaning to the likeliest mode, with the covariance about that as (devices, 2, 2)."""
        modes = Gaussians(states["mean"], states["covariance"]).part(_XY)
        mean, covariance = modes.merged(states["probability"])
        leaning = softmax(self.rule.sharpness * np.log(states["probability"] + 1e-300))
        apart = (best := leaning[:, None] @ modes.mean) - mean
        covariance += apart[..., None] * apart[..., None, :]
        noise = Gaussians(best, covariance).variance[:, 0]
        bias = self.rule.radius_floor * states["variance"]
        moving = -np.expm1(-abs(states["move"]) / self.rule.full_step - states["untold"])
        point = points_of(best[:, 0])
        return Estimate(point, states["velocity"], noise, bias, moving), covariance[:, 0]

    def _mixed(self, states: States, gap: Floats) -> tuple[Gaussians, Floats, Floats]:
        """The modes after some are drawn afresh, their probability, and that fraction of each."""
        (prior, usual), old = self._prior, states["probability"]
        modes = Gaussians(states["mean"], states["covariance"].astype(np.float64))
        change = -np.expm1(gap / -self.rule.mode_time)[:, None]
        probability = (1 - change) * old + change * usual
        redrawn = change * usual * (1 - old) / probability
        fresh = _joined(modes.part(_PLACE).merged(old), prior.part(_FACTOR))
        return modes.blended(fresh, redrawn), probability, redrawn

    def _predicted(
        self, modes: Gaussians, states: States, moves: Moves
    ) -> tuple[Gaussians, Floats]:
        """With the step as two more numbers. Also gives the transition matrices."""
        rule, prior, count, gap = self.rule, self._prior[0], len(states), moves.gap
        walked, untold = abs(moves.move * self.compass.factor), moves.untold
        travelled = _by_mode(walked + self._speed * untold, self._speed * gap)
        length = rule.bias_length * np.sqrt(states["variance"])[:, None]
        bias = np.exp(travelled / -length - gap[:, None] / rule.bias_time)[..., None, None]
        factor = np.exp(-_by_mode(walked / rule.factor_length, gap / rule.turn_time))
        factor, move = factor[..., None, None], self._multiplied(moves.move, gap)
        step = rule.step_noise**2 * walked + rule.untold_noise**2 * untold
        step = (
            _by_mode(step + rule.rest_noise**2 * gap, (rule.walk_noise * self._speed) ** 2 * gap)
            + 1e-6
        )

        transition, noise = np.zeros((count, 3, 8, 6)), np.zeros((count, 3, 8, 8))
        transition[..., _XY, _XY] = _EYE
        transition[..., _XY, _FACTOR] = transition[..., _STEP, _FACTOR] = _matrices(move)
        transition[..., _BIAS, _BIAS], transition[..., _FACTOR, _FACTOR] = (
            bias * _EYE,
            factor * _EYE,
        )
        noise[..., _SAMPLED[:, None], _SAMPLED] = step[..., None, None] * np.tile(_EYE, (2, 2))
        noise[..., _BIAS, _BIAS] = (1 - bias**2) * (1 - self._white) * _EYE
        noise[..., _FACTOR, _FACTOR] = (1 - factor**2) * prior.covariance[..., _FACTOR, _FACTOR]
        mean = np.matvec(transition, modes.mean)
        mean[..., _FACTOR] += (1 - factor[..., 0]) * prior.mean[..., _FACTOR]
        return Gaussians(mean, transition @ modes.covariance @ transition.mT + noise), transition

    def _updated(
        self, modes: Gaussians, states: States, fixes: Fixes, gap: Floats
    ) -> tuple[Gaussians, Floats, Floats]:
        """A Kalman update with Student's t, `gap` seconds after the last.

        Also gives each mode's log likelihood, and its squared Mahalanobis distance.
        """
        params, dof = self.params, self.rule.student_dof
        sigma = self._sigma(fixes, states["variance"])
        delay = np.minimum(params.delay + params.age_delay * fixes.age, params.max_delay)
        caching = 1 + params.cached_noise * np.minimum(fixes.age / gap, params.max_cached)
        caching *= np.maximum(self.rule.white_time / gap, 1)
        seen, delay = np.zeros((len(gap), 3, 2, 8)), self.rule.trailing * delay
        seen[..., _XY], seen[..., _BIAS] = _EYE, sigma * _EYE
        seen[..., _FACTOR] = _matrices(-_by_mode(delay * states["pace"], delay))
        cross = modes.covariance @ seen.mT
        variance = seen @ cross + self._white * caching[:, None, None, None] * sigma**2 * _EYE
        innovation = _vectors(fixes.point)[:, None] - np.matvec(seen, modes.mean)
        inverse = np.linalg.inv(variance)
        squares = np.vecdot(innovation, np.matvec(inverse, innovation))
        likelihood = -(dof / 2 + 1) * np.log1p(squares / dof) - np.log(np.linalg.det(variance)) / 2
        likelihood[:, -1] += self.rule.suspicion * np.minimum(gap / self.rule.white_time, 1)
        trust = np.minimum((dof + 2) / (dof + squares), 1) * fixes.scanned[:, None]
        gain = cross @ inverse * trust[..., None, None]
        updated = modes.mean + np.matvec(gain, innovation), modes.covariance - gain @ cross.mT
        return Gaussians(*updated), likelihood, squares

    def _weighed(
        self, modes: Gaussians, evidence: Floats, raster: Raster, move: Points, scanned: Bools
    ) -> tuple[Gaussians, Floats]:
        """The modes times the drawing's prior on a step and its end, and the log of that mass."""
        rule, variance = self.rule, modes.part(_XY).variance
        weight = np.minimum(abs(move * self.compass.factor) / rule.full_step, 1)
        weight /= 1 + np.square(np.vecdot(softmax(evidence), variance) / rule.too_wide**2)
        by_row = [each.astype(np.float32)[:, None, None] for each in (weight, scanned)]

        def log_prior(samples: Floats) -> Floats:
            points = samples.view(np.complex64)
            return raster.log_prior(points[..., 0], points[..., 1], *by_row)

        origin = np.array([raster.corner.real, raster.corner.imag, 0, 0])
        return modes.times(log_prior, _SAMPLED, origin)

    def _multiplied(self, move: Points, gap: Floats) -> Points:
        """(devices, modes): what a factor multiplies, which for a velocity is a time."""
        seconds = -self.rule.turn_time * np.expm1(gap / -self.rule.turn_time)
        return np.asarray(_by_mode(move, seconds))

    def _sigma(self, fixes: Fixes, usual: Floats) -> Floats:
        """(devices, 1, 1, 1): each fix's standard deviation, drawn towards its track's usual."""
        return np.asarray(self.rule.sigma * (fixes.variance * usual) ** 0.25)[:, None, None, None]

    @cached_property
    def _speed(self) -> float:
        """m/s on each axis, of a device whose moves say nothing."""
        return self.rule.briskness * self.params.stroll_speed

    @cached_property
    def _white(self) -> float:
        return max(self.params.noise, self.rule.min_white)

    @cached_property
    def _prior(self) -> tuple[Gaussians, Floats]:
        """Each mode's factor, and its probability."""
        rule, compass = self.rule, self.compass
        spread = rule.learnt_spread if compass.knows_stride else rule.usual_spread
        mean, covariance = np.zeros((1, 3, 6)), np.zeros((1, 3, 6, 6))
        mean[0, 0, _FACTOR] = self.compass.factor.real, self.compass.factor.imag
        spreads = compass.factor * spread, compass.factor * rule.turned_spread, self._speed
        variance = square(np.array(spreads))
        covariance[0, :, _FACTOR, _FACTOR] = variance[:, None, None] * _EYE
        return Gaussians(mean, covariance), np.array(
            rule.known_north if compass.knows_north else rule.unknown_north
        )


def _joined(place: Gaussians, factor: Gaussians) -> Gaussians:
    """Whole states from their two parts, which are independent."""
    shape = len(place.mean), 3, 6
    mean, covariance = np.empty(shape), np.zeros((*shape, 6))
    mean[..., _PLACE], covariance[..., _PLACE, _PLACE] = place
    mean[..., _FACTOR], covariance[..., _FACTOR, _FACTOR] = factor
    return Gaussians(mean, covariance)


def _by_mode(with_moves: Any, without: Any) -> Any:  # noqa: ANN401 (floats or points)
    """(devices, modes), from what holds for the modes that use moves, and for the last."""
    return np.array([with_moves, with_moves, without]).T


def _vectors(points: Points) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)


def _matrices(factors: Points) -> Floats:
    """Those that multiply a vector as each complex number does."""
    return np.stack([_vectors(factors), _vectors(1j * factors)], axis=-1)
