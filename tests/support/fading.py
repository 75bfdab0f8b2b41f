"""Statistics of the RSSI of devices at rest, for recordings and the simulator alike."""

from typing import NamedTuple

import numpy as np

STRONG = -80.0  # dBm; a weaker link is left out, as its deep fades go unheard
ALIKE = 3.0  # dB; links with closer means may be two names of one radio


class Statistics(NamedTuple):
    spread: float  # dB, root mean square of each link's standard deviation in a stay
    calm: float  # dB, the 10th percentile of those
    rough: float  # dB, the 90th
    skew: float
    shared: float  # the correlation between links
    lost: float  # fraction of readings
    lost_again: float  # fraction of the readings that follow a lost one
    change: dict[int, float]  # dB by lag in scans: root mean square of a link's change, over √2
    correlation: dict[int, float]  # by lag in scans, about the stay's own mean


def simulated_stays(radio, rng, count, length, gap):
    """RSSI (stays, scans, links) of that many devices, each at rest at a spot of its own."""
    spots = radio.building.grid(2.0, 1.0)
    chosen = rng.integers(len(spots), size=count)
    return np.array([radio.scans([spots[n]], rng, length, gap).dense() for n in chosen])


def strong_means(stays):
    """Each link's mean (stays, links), or NaN if it is weak or is heard under half the time."""
    heard = np.isfinite(stays).sum(axis=1)
    means = np.nansum(stays, axis=1) / np.maximum(heard, 1)
    return np.where((2 * heard >= stays.shape[1]) & (means > STRONG), means, np.nan)


def statistics(stays, lags):
    """Of RSSI (stays, scans, links), with NaN for not heard."""
    means = strong_means(stays)
    residuals = stays - means[:, None]
    links = residuals.transpose(0, 2, 1)[np.isfinite(means)]  # (strong links, scans)
    spreads, variance, lost = np.nanstd(links, axis=1, ddof=1), np.nanvar(links), np.isnan(links)
    return Statistics(
        _rms(spreads),
        *np.percentile(spreads, [10, 90]),
        skew=np.nanmean(links**3) / variance**1.5,
        shared=_covariance_between_links(residuals, means) / variance,
        lost=lost.mean(),
        lost_again=lost[:, 1:][lost[:, :-1]].mean(),
        change={lag: _rms(links[:, lag:] - links[:, :-lag]) / np.sqrt(2) for lag in lags},
        correlation={lag: np.nanmean(links[:, lag:] * links[:, :-lag]) / variance for lag in lags},
    )


def between_visits(first, second):
    """The spread in dB of a link's mean from one stay to another at the same spot."""
    return _rms(strong_means(first) - strong_means(second)) / np.sqrt(2)


def _covariance_between_links(residuals, means):
    total = count = 0
    for stay, own in zip(residuals, means, strict=True):
        strong = np.isfinite(own)
        apart = np.abs(own[strong, None] - own[strong]) > ALIKE
        products = (stay[:, strong, None] * stay[:, None, strong])[:, apart]
        total, count = total + np.nansum(products), count + np.isfinite(products).sum()
    return total / count


def _rms(values):
    return np.sqrt(np.nanmean(np.square(values)))
