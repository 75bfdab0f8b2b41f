"""The default tracker: an interacting multiple model (IMM) filter. See docs/tracking.md."""

import numpy as np

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.tracking.trackers.base import (
    SIGMAS_95,
    Estimate,
    Measurement,
    States,
    Tracker,
    square,
)
from radiofix_estimator.tracking.trackers.kalman import Gaussian

_MIN_GAP = 0.001  # seconds; the filter divides by the gap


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
        speeds, priors = self._speeds_and_priors()
        duration = np.full((3, len(gap)), params.mode_time)
        duration[0] = np.minimum(params.min_rest + states["rest_time"], params.max_rest)
        leave = -np.expm1(-gap / (duration + gap))[:, None]
        enter = priors / (1 - priors[:, None])
        transition = np.where(np.eye(3)[..., None], 1 - leave, leave * enter)  # (from, to, devices)
        joint = states["probability"].T[:, None] * transition
        probability = joint.sum(axis=0)
        times = np.array([[params.stroll_time], [params.stroll_time], [params.walk_time]])
        modes = _modes(states).predict(gap / 2, speeds, times)
        modes = Gaussian._make(each[:, None] for each in modes).change_speed(
            speeds[:, None], speeds
        )
        modes = modes.mix(joint / np.where(states["variance"] == 0, 1, probability))
        return _with_modes(states, modes.predict(gap / 2, speeds, times), probability)

    def update(self, states: States, measured: Measurement) -> tuple[States, Estimate]:
        """IMM update, with a validation gate. A second outlier in a row restarts the track."""
        params, point, gap = self.params, measured.point, np.maximum(measured.gap, _MIN_GAP)
        first, initial = states["variance"] == 0, self._initial(measured)
        states = states.copy()
        states[first] = initial[first]
        predicted = _modes(states)
        squared_sigmas = square(point - predicted.point) / (predicted.xx + measured.variance)
        outlier = squared_sigmas.min(axis=0) > params.gate**2
        restart = first | (outlier & (states["unconfirmed"] | (gap > params.restart_gap)))

        # R is the part of the variance that earlier scans do not share. A radius varies more
        # from scan to scan than the error does, so R uses the geometric mean of σ² and σ₀².
        fraction = np.maximum(params.noise, params.noise_margin * states["own_noise"])
        caching = 1 + params.cached_noise * np.minimum(measured.age / gap, params.max_cached)
        noise = fraction * np.sqrt(measured.variance * states["variance"]) * caching
        delay = np.minimum(params.delay + params.age_delay * measured.age, params.max_delay)
        modes, squared, variance = predicted.update(point, np.where(outlier, np.inf, noise), delay)
        dof = params.student_dof
        likelihood = (1 + squared / variance / dof) ** (-dof / 2 - 1) / variance
        probability = states["probability"].T * np.where(outlier, 1, likelihood)
        probability /= probability.sum(axis=0)
        gain = (self._sharpen(probability) * np.where(outlier, 0, 1 - noise / variance)).sum(axis=0)

        after = _with_modes(states, modes, probability)
        after["variance"] *= (measured.variance / states["variance"]) ** gain
        after["rest_time"] = np.where(probability[0] > 0.5, states["rest_time"] + gap, 0)
        after["measurement"], after["displacement"] = point, point - states["measurement"]
        after["unconfirmed"] = outlier
        # White noise gives successive displacements a covariance of −R. Walking does not.
        sample = (
            -(after["displacement"] * states["displacement"].conj()).real / 2 / after["variance"]
        )
        rate = (gap < params.noise_gap) / params.noise_scans
        after["own_noise"] += rate * (sample.clip(-1, 3) - states["own_noise"])
        after[restart] = initial[restart]
        return self._combine(after, gap, np.where(restart, 1, gain))

    def _speeds_and_priors(self) -> tuple[Floats, Floats]:
        """Of each mode, as (3, 1)."""
        params, moving = self.params, (1 - self.params.still_prior) / 2
        speeds = np.array([[params.still_speed], [params.stroll_speed], [params.walk_speed]])
        return speeds, np.array([[params.still_prior], [moving], [moving]])

    def _initial(self, measured: Measurement) -> States:
        (speeds, priors), zero, point = self._speeds_and_priors(), np.zeros(1), measured.point
        modes = Gaussian(point, zero + 0j, self.params.noise * measured.variance, zero, speeds**2)
        states = _with_modes(np.zeros(len(point), self.layout), modes, priors)
        states["estimate"] = states["measurement"] = point
        states["variance"], states["unconfirmed"] = measured.variance, True
        return states

    def _combine(self, states: States, gap: Floats, gain: Floats) -> tuple[States, Estimate]:
        """One estimate from all modes, which is also written into the states."""
        params, weight = self.params, self._sharpen(states["probability"].T)
        mixed = _modes(states).mix(weight)
        resting = weight[0] * params.resting_bias * states["variance"] - mixed.xx
        bias = np.maximum(params.moving_bias * states["variance"], resting)
        # Until an outlier is confirmed or refuted, the radius reaches out to it.
        bias += states["unconfirmed"] * square(states["measurement"] - mixed.point) / SIGMAS_95**2
        # The filter's own velocity is biased towards zero, so positions are differenced instead.
        change = (mixed.point - states["estimate"]) / gap - states["mean_velocity"]
        states["mean_velocity"] -= np.expm1(-gap / params.velocity_time) * change
        states["estimate"], velocity = mixed.point, (1 - weight[0]) * states["mean_velocity"]
        return states, Estimate(mixed.point, velocity, mixed.xx, bias, gain)

    def _sharpen(self, probability: Floats) -> Floats:
        """The modes' weights in the estimate: the odds of still to moving, raised to a power."""
        still, moving = probability[0], probability[1:].sum(axis=0)
        weight = probability * np.array([still, moving, moving]) ** (self.params.sharpening - 1)
        return np.asarray(weight / weight.sum(axis=0))


def _modes(states: States) -> Gaussian:
    return Gaussian(*(states[field].T for field in Gaussian._fields))


def _with_modes(states: States, modes: Gaussian, probability: Floats) -> States:
    states = states.copy()
    for field, values in (*modes._asdict().items(), ("probability", probability)):
        states[field].T[:] = values
    return states
