"""How one device's RSSI varies about its mean. `benchmarks.fading` compares it with recordings."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, polygamma

from radiofix_estimator.core.arrays import Floats

NAKAGAMI_M = 8.0  # the shape of fast fading, which gives the recordings' skew towards deep fades
UNEVENNESS = 0.5  # standard deviation, between links, of the logarithm of the fast spread
LOSS_SECONDS = 1.5  # over which a lost reading makes the next loss likelier
MOVE_METRES = 2.0  # of walking, over which fading stays alike. Assumed: the recordings are at rest

_LOG_GAMMA_MEAN = float(digamma(NAKAGAMI_M))
_LOG_GAMMA_SPREAD = math.sqrt(polygamma(1, NAKAGAMI_M))


class Fading(NamedTuple):
    """The fading of one way to carry a device. Spreads are root mean squares over all links."""

    fast: float  # dB, fresh in each scan
    slow: float  # dB, from the body, the device's bearing and its exact spot
    seconds: float  # the slow part's time constant at rest
    shared: float  # the fraction of the slow part's variance that all links have in common
    lost: float  # the fraction of readings that are lost however strong they are

    def with_spread(self, spread: float) -> "Fading":
        """The same, with both parts scaled so that they come to `spread` dB."""
        scale = spread / math.hypot(self.fast, self.slow)
        return self._replace(fast=scale * self.fast, slow=scale * self.slow)


# A Wi-Fi phone in the hand of someone who stands, as in lib1.
HELD = Fading(fast=1.8, slow=4.0, seconds=40.0, shared=0.1, lost=0.025)
# A Bluetooth tag that nobody touches, as in hall-6 and tetam. Its slow part is an offset that
# lasts until it is moved; they have no second visit to a spot, so the size is HELD's.
PLACED = Fading(fast=2.3, slow=4.0, seconds=math.inf, shared=0.0, lost=0.015)
# A Bluetooth wristband on someone who stays in one room, as in house.
WORN = Fading(fast=4.8, slow=5.5, seconds=10.0, shared=0.0, lost=0.01)


class Links:
    """The state of one device's links to `count` transmitters.

    fading = fast·evenness·N + slow·(√shared·C + √(1 − shared)·S)

    N is Nakagami fading in dB, standardised. C, and S for each link, are Gauss-Markov processes in
    the time passed and the distance walked. A link's evenness is log-normal, and changes only with
    distance. Losses are a Markov chain of two states.
    """

    __slots__ = ("_fading", "_fast", "_lost", "_rng", "_slow", "_uneven")

    def __init__(self, fading: Fading, count: int, rng: np.random.Generator) -> None:
        self._fading, self._rng = fading, rng
        zeros: Floats = np.zeros(count)
        self._slow = self._uneven = self._fast = zeros
        self._lost = np.zeros(count, bool)

    def step(self, seconds: float, metres: float) -> Floats:
        """Each link's fading in dB, or NaN for a lost reading, after that wait and that walk.

        The first step is of infinitely many metres, which leaves nothing of the state before.
        """
        fading, rng, count = self._fading, self._rng, len(self._slow)
        moved = metres / MOVE_METRES
        if moved:
            self._uneven = _gauss_markov(self._uneven, rng.standard_normal(count), moved)
            self._fast = fading.fast * np.exp(UNEVENNESS * (self._uneven - UNEVENNESS))
        common = math.sqrt(fading.shared) * rng.standard_normal()
        fresh = rng.normal(common, math.sqrt(1 - fading.shared), count)
        self._slow = _gauss_markov(self._slow, fresh, moved + seconds / fading.seconds)
        memory = math.exp(-moved - seconds / LOSS_SECONDS)
        self._lost = rng.random(count) < (1 - memory) * fading.lost + memory * self._lost
        fast = (np.log(rng.standard_gamma(NAKAGAMI_M, count)) - _LOG_GAMMA_MEAN) / _LOG_GAMMA_SPREAD
        return np.where(self._lost, np.nan, self._fast * fast + fading.slow * self._slow)


def _gauss_markov(state: Floats, fresh: Floats, time_constants: float) -> Floats:
    """A process of unit variance, that many time constants later."""
    memory = math.exp(-time_constants)
    return memory * state + math.sqrt(1 - memory**2) * fresh
