"""The default tracker, an interacting multiple model filter. See docs/internals/tracking.md."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from radiofix_estimator.core.arrays import Floats, square
from radiofix_estimator.tracking.trackers.base import (
    SIGMAS_95,
    Estimate,
    Measurement,
    States,
    Tracker,
)
from radiofix_estimator.tracking.trackers.kalman import Gaussian, Motion

_MIN_GAP = 0.001  # seconds; the filter divides by the gap
_SAME_MODE = np.eye(3, dtype=np.bool_)[..., None]


class _Modes(NamedTuple):
    """What is constant of each mode, as (3, 1), or of a switch, as (from, to, 1)."""

    speed: Floats
    time_constant: Floats
    prior: Floats
    entry: Floats  # the probability of a switch, given that the mode is left
    switch: Motion


class ImmTracker(Tracker):
    """A Kalman filter for each motion mode: still, strolling, walking. Arrays are (3, devices)."""

    name = "bayes"
    layout = np.dtype(
        [
            *((field, "<c16", 3) for field in ("point", "velocity")),
            *((field, "<f8", 3) for field in ("xx", "xv", "vv", "probability")),
            ("variance", "<f8"),  # m², typical of the track's measurements; 0 before the first
            ("rest_time", "<f8"),  # seconds for which the still mode has been the likely one
            ("estimate", "<c16"),  # the last combined position
            ("mean_velocity", "<c16"),  # m/s, a moving average of that position's changes
            ("measurement", "<c16"),  # the last one
            ("displacement", "<c16"),  # to it from the one before
            ("own_noise", "<f8"),  # the noise measured on this device, as a fraction of `variance`
            ("unconfirmed", "?"),  # the last measurement began the track, or was an outlier
        ]
    )

    def predict(self, states: States, gap: Floats) -> States:
        """IMM prediction, with the mixing step halfway through the gap."""
        params, gap = self.params, np.maximum(gap, _MIN_GAP)
        constants, duration = self._constants, np.full((3, 1, len(gap)), params.mode_time)
        duration[0] = np.minimum(params.min_rest + states["rest_time"], params.max_rest)
        leave = -np.expm1(-gap / (duration + gap))
        transition = np.where(_SAME_MODE, 1 - leave, leave * constants.entry)  # (from, to, devices)
        joint = states["probability"].T[:, None] * transition
        probability = np.add.reduce(joint)
        half = Motion.over(gap / 2, constants.speed, constants.time_constant)
        modes = _modes(states).predict(half)
        modes = Gaussian._make(each[..., None, :] for each in modes).predict(constants.switch)
        modes = modes.mix(joint / np.where(states["variance"], probability, 1))
        return _with_modes(states, modes.predict(half), probability)

    def update(self, states: States, measured: Measurement) -> tuple[States, Estimate]:
        """IMM update, with a validation gate. A second outlier in a row restarts the track."""
        params, point, gap = self.params, measured.point, np.maximum(measured.gap, _MIN_GAP)
        if (first := states["variance"] == 0).any():
            states = np.where(first, self._initial(measured), states)
        predicted, usual = _modes(states), states["variance"].copy()
        apart = square(point - predicted.mean[0]) / (predicted.covariance[0, 0] + measured.variance)
        outlier = apart.min(axis=0) > params.gate**2
        restart = first | (outlier & (states["unconfirmed"] | (gap > params.restart_gap)))

        # R is the part of the variance that earlier scans do not share. A radius varies more
        # from scan to scan than the error does, so R uses the geometric mean of σ² and σ₀².
        fraction = np.maximum(params.noise, params.noise_margin * states["own_noise"])
        caching = 1 + params.cached_noise * np.minimum(measured.age / gap, params.max_cached)
        noise = fraction * np.sqrt(measured.variance * usual) * caching
        delay = np.minimum(params.delay + params.age_delay * measured.age, params.max_delay)
        modes, squared, variance = predicted.update(point, np.where(outlier, np.inf, noise), delay)
        dof = params.student_dof
        likelihood = (1 + squared / variance / dof) ** (-dof / 2 - 1) / variance
        probability = states["probability"].T * np.where(outlier, 1, likelihood)
        probability /= np.add.reduce(probability)
        weight = self._sharpen(probability)
        gain = np.add.reduce(weight * np.where(outlier, 0, 1 - noise / variance))

        after, displacement = _with_modes(states, modes, probability), point - states["measurement"]
        after["variance"] = usual = usual * (measured.variance / usual) ** gain
        after["rest_time"] = (probability[0] > 0.5) * (states["rest_time"] + gap)
        after["measurement"], after["displacement"] = point, displacement
        after["unconfirmed"] = outlier
        # White noise gives successive displacements a covariance of −R. Walking does not.
        sample = (displacement * states["displacement"].conj()).real / (-2 * usual)
        rate = (gap < params.noise_gap) / params.noise_scans
        after["own_noise"] += rate * (np.minimum(np.maximum(sample, -1), 3) - states["own_noise"])
        if restart.any():
            after[restart], gain[restart] = self._initial(measured)[restart], 1
            modes, weight = _modes(after), self._sharpen(after["probability"].T)
        return after, self._combine(after, modes.mix(weight), weight[0], gap, gain)

    @cached_property
    def _constants(self) -> _Modes:
        params, moving = self.params, (1 - self.params.still_prior) / 2
        speed = np.array([[params.still_speed], [params.stroll_speed], [params.walk_speed]])
        times = np.array([[params.stroll_time], [params.stroll_time], [params.walk_time]])
        prior = np.array([[params.still_prior], [moving], [moving]])
        switch = Motion.change_of_speed(speed[:, None], speed)
        return _Modes(speed, times, prior, prior / (1 - prior[:, None]), switch)

    def _initial(self, measured: Measurement) -> States:
        states, constants = np.zeros(len(measured.point), self.layout), self._constants
        states["point"].T[:] = states["estimate"] = states["measurement"] = measured.point
        states["xx"].T[:] = self.params.noise * measured.variance
        states["vv"], states["probability"] = constants.speed.T**2, constants.prior.T
        states["variance"], states["unconfirmed"] = measured.variance, True
        return states

    def _combine(
        self, states: States, mixed: Gaussian, still: Floats, gap: Floats, gain: Floats
    ) -> Estimate:
        """One estimate from the mixture of all modes, which is also written into the states."""
        params, point, noise = self.params, mixed.mean[0], mixed.covariance[0, 0]
        usual, velocity = states["variance"].copy(), states["mean_velocity"].copy()
        bias = np.maximum(params.moving_bias * usual, still * params.resting_bias * usual - noise)
        # Until an outlier is confirmed or refuted, the radius reaches out to it.
        bias += states["unconfirmed"] * square(states["measurement"] - point) / SIGMAS_95**2
        # The filter's own velocity is biased towards zero, so positions are differenced instead.
        change = (point - states["estimate"]) / gap - velocity
        velocity -= np.expm1(gap / -params.velocity_time) * change
        states["estimate"], states["mean_velocity"] = point, velocity
        return Estimate(point, (1 - still) * velocity, noise, bias, gain)

    def _sharpen(self, probability: Floats) -> Floats:
        """The modes' weights in the estimate: the odds of still to moving, raised to a power."""
        still, moving = probability[0], probability[1] + probability[2]
        weight = probability * np.array([still, moving, moving]) ** (self.params.sharpening - 1)
        return np.asarray(weight / np.add.reduce(weight))


def _modes(states: States) -> Gaussian:
    mean, xv = np.array([states["point"].T, states["velocity"].T]), states["xv"].T
    return Gaussian(mean, np.array([[states["xx"].T, xv], [xv, states["vv"].T]]))


def _with_modes(states: States, modes: Gaussian, probability: Floats) -> States:
    after = np.frombuffer(bytearray(states.tobytes()), states.dtype)  # `copy` goes field by field
    mean, covariance = modes.mean.T, modes.covariance.T
    after["point"], after["velocity"] = mean[..., 0], mean[..., 1]
    after["xx"], after["xv"] = covariance[..., 0, 0], covariance[..., 0, 1]
    after["vv"], after["probability"] = covariance[..., 1, 1], probability.T
    return after
