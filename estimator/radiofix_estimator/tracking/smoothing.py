"""Smoothing: a pass backwards over a track, so that each belief learns from later scans."""

import math
from collections.abc import Mapping

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats, Texts
from radiofix_estimator.tracking.beliefs import positions
from radiofix_estimator.tracking.chances import blend, floors_in_hindsight
from radiofix_estimator.tracking.replay import replay
from radiofix_estimator.tracking.track import Belief
from radiofix_estimator.tracking.trackers.base import SIGMAS_95, Sighting
from radiofix_estimator.tracking.trackers.bayes import Bayes

_DRIFT = 0.6  # of a velocity is trusted, since it holds some of the noise that is to be smoothed
_LONGEST_DRIFT = 6.0  # seconds for which a velocity says where a device came from
_VELOCITY_REACH = 0.7  # or a walk's velocity would reach far back into the rest before it
_MEMORY = 60  # scans, after which even a resting track hardly depends on where it began


def in_hindsight(belief: Belief, later: Belief, gap: float) -> Belief:
    """A belief corrected by the smoothed one of the next scan, `gap` seconds later.

    This is the Rauch-Tung-Striebel step for a random walk with drift. Its share is the belief's
    noise over the noise that was predicted for the next scan, which is that one's / (1 − gain).
    """
    belief = belief._replace(
        floors=floors_in_hindsight(belief, later, gap),
        areas=blend(belief.areas, later.areas, 1 - later.gain),
    )
    if math.isnan(belief.x + later.east):  # the positions are not of one unbroken track
        return belief
    share = min(belief.noise * (1 - later.gain) / later.noise, 1)
    velocity, point = complex(later.east, later.north), complex(belief.x, belief.y)
    if not math.isnan(belief.east):
        own = complex(belief.east, belief.north)
        velocity = own + min(share, _VELOCITY_REACH) * (velocity - own)
    drift = _DRIFT * min(gap, _LONGEST_DRIFT) * velocity
    point += share * (complex(later.x, later.y) - drift - point)
    # The noise stays the filter's, for the next step back; the bias takes up the radius's change.
    bias = belief.bias + share * (later.noise + later.bias - belief.noise - belief.bias)
    return belief._replace(
        x=point.real, y=point.imag, east=velocity.real, north=velocity.imag, bias=bias
    )


def smooth_history(
    time: Floats,
    xy: Floats,
    floor: Texts,
    radius95: Floats,
    learnt: Mapping[str, float],
    first: Bools | None = None,
) -> tuple[Floats, Texts, Floats]:
    """Smoothed positions, floors and radii from single-scan fixes in order of time.

    Many devices are quickest laid end to end, with `first` marking where each one begins.
    """
    first = np.arange(len(time)) == 0 if first is None else first
    gap = np.where(first, 0, np.diff(time, prepend=0).clip(0))
    seen = Sighting.of(xy, radius95, gap, np.zeros(len(time)))
    estimate = replay(Bayes.create(learnt), seen, first, _MEMORY)
    beliefs = [Belief(*position) for position in positions(estimate, ~first)]
    for row in np.flatnonzero(~first)[::-1].tolist():
        beliefs[row - 1] = in_hindsight(beliefs[row - 1], beliefs[row], gap[row])
    # One scan on another floor, between two that agree, is a stray.
    stray = ~first & ~np.roll(first, -1) & (np.roll(floor, 1) == np.roll(floor, -1))
    return (
        np.array([(belief.x, belief.y) for belief in beliefs]),
        np.where(stray, np.roll(floor, 1), floor),
        SIGMAS_95 * np.sqrt([belief.noise + belief.bias for belief in beliefs]),
    )
