"""Finds radios whose readings fit another position far better than the one that was given."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from radiofix_estimator.core import Bools, Floats, Places
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.relearning.baum_welch import Smoother
from radiofix_estimator.relearning.runs import Runs
from radiofix_estimator.training.placed import PlacedSite, radio_spacing

_FOLDS = 6  # of the radios; each is left out of the fixes that judge it
_MIN_CELLS = 15  # in which a radio was heard
_MAX_CELLS = 300  # that it is judged by, and at which it is tried
_MIN_SHIFT = 0.9  # spacings; a nearer fit is what walls and antennas do
# Of its residual variance, what may be left; and the dB, root mean square, that must be explained.
_WITHOUT_IT, _WITH_IT = (0.4, 5.0), (0.8, 2.5)
_HEAVY_TAILS = 2.0  # degrees of freedom, so that no one radio draws the fixes far
_HEIGHT = 2.0  # metres


def misplaced(site: PlacedSite, layout: Layout, runs: Runs) -> dict[int, str]:
    """By each one's number, where it seems to be.

    Fixes come from the uncalibrated law, since a calibration absorbs part of the fault. Those made
    without a radio show its fault best, but also blame it for a neighbour's. So both must agree.
    """
    trial, fold = _Trial(site, layout, runs), np.arange(len(layout.transmitters)) % _FOLDS
    suspects = trial.better_elsewhere(fold >= 0, fold >= 0, *_WITH_IT)
    found: dict[int, str] = {}
    for own in (fold == number for number in np.unique(fold[[*suspects]])):
        found |= trial.better_elsewhere(own, ~own, *_WITHOUT_IT)
    return {radio: found[radio] for radio in suspects if radio in found}


@dataclass(frozen=True, eq=False)
class _Trial:
    site: PlacedSite
    layout: Layout
    runs: Runs

    def better_elsewhere(
        self, judged: Bools, locating: Bools, max_left: float, min_explained: float
    ) -> dict[int, str]:
        runs, scans, radios = self.runs, self.runs.scans, self.layout.places
        others = scans.keep(locating[scans.columns])
        found = self._smoother.whatever_the_power(replace(runs, scans=others))
        offset, cell, better = runs.mean(found.residual)[runs.run], found.likeliest, {}
        far = _MIN_SHIFT * radio_spacing(self.layout, self.site.law.rule)
        for radio in np.flatnonzero(judged).tolist():
            heard = np.flatnonzero(scans.columns == radio)
            heard = heard[others.counts[scans.rows[heard]] > 1]
            rows = scans.rows[heard]
            where, which = np.unique(cell[rows], return_inverse=True)
            if len(where) < _MIN_CELLS:
                continue
            rssi = np.bincount(which, scans.levels[heard] - offset[rows]) / np.bincount(which)
            some = slice(None, None, 1 + len(where) // _MAX_CELLS)
            at, given = self.site.database.places[where[some]], radios[[radio]]
            was, now = (self._misfit(tried, at, rssi[some]) for tried in (given, at))
            if now.min() < min(max_left * was[0], was[0] - min_explained**2):
                best = at[[now.argmin()]]
                near = "near ({:.0f}, {:.0f})".format(*best.xy[0])
                if best.floor_names[0] != given.floor_names[0]:
                    better[radio] = f"{near} on another floor"
                elif np.linalg.norm(best.xy - given.xy) > far:
                    better[radio] = near
        return better

    def _misfit(self, tried: Places, at: Places, rssi: Floats) -> Floats:
        """(tried,) dB²: the variance of readings about the law, were their radio at each place."""
        law, storeys_of = self.site.law.facts, self.layout.storeys_of
        storeys = abs(storeys_of(tried)[:, None] - storeys_of(at))
        squared = np.square(tried.xy[:, None] - at.xy).sum(axis=2) + _HEIGHT**2
        loss = 5 * law["exponent"] * np.log10(squared) + law["floor_loss"] * storeys
        return np.asarray(np.var(rssi + loss, axis=1))

    @cached_property
    def _smoother(self) -> Smoother:
        robust = replace(self.site.law.rule, degrees_of_freedom=_HEAVY_TAILS)
        return Smoother(self.site.mapped(self.site.law), robust)
