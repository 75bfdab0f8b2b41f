"""Finds a radio whose readings fit another position far better than the one that was given."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from radiofix_estimator.core import Bools, Floats, Places, Scans
from radiofix_estimator.core.layout import Layout, Position
from radiofix_estimator.relearning.baum_welch import Smoothed, Smoother
from radiofix_estimator.relearning.runs import Runs
from radiofix_estimator.training.placed import PlacedSite, radio_spacing

_FOLDS = 6  # of the radios; each is left out of the fixes that judge it
_MIN_CELLS = 15  # in which a radio was heard
_MAX_CELLS = 300  # whose readings are used; they are also its candidate positions
_MIN_SHIFT = 0.5  # spacings; walls and antennas can shift a radio's best fit by this much
_MAX_LEFT = 0.75  # of its residual variance may remain at a place that is worth a trial
_TRIALS = 4
# Nats for each of its readings; rightly placed ones have reached 1.0. Among few radios,
# moving any one of them absorbs more of the others' errors, so the gain must be greater.
_MIN_GAIN, _ENOUGH_RADIOS = 1.2, 9
_HEIGHT = 2.0  # metres


def misplaced(site: PlacedSite, layout: Layout, runs: Runs) -> dict[int, str]:
    """The number of the worst one, if any, and where it seems to be.

    One radio's fault can be blamed on its neighbours. So each suspect is moved to where it seems
    to be, and is judged by how much likelier that makes the whole runs. All this is by the
    uncalibrated law, since a calibration absorbs part of the fault.
    """
    names, heard = [*layout.transmitters], np.bincount(runs.scans.columns)
    folds = (np.arange(len(names)) % _FOLDS == number for number in range(min(_FOLDS, len(names))))
    suspects = sorted(one for fold in folds for one in _suspects(site, layout, runs, fold))
    if not suspects:
        return {}
    before, trials = _located(site, runs).evidence.sum(), []
    for _, radio, at in suspects[:_TRIALS]:
        moved = replace(layout, transmitters={**layout.transmitters, names[radio]: at})
        rival = PlacedSite.of(site.database, moved, Scans.from_readings([]), site.law.rule)
        trials.append((_located(rival, runs).evidence.sum() - before, radio, at))
    gain, radio, (x, y, floor) = max(trials)
    if gain < _MIN_GAIN * heard[radio] * max(1, _ENOUGH_RADIOS / np.count_nonzero(heard)):
        return {}
    elsewhere = " on another floor" * (floor != layout.transmitters[names[radio]][2])
    return {radio: f"near ({x:.0f}, {y:.0f}){elsewhere}"}


def _located(site: PlacedSite, runs: Runs) -> Smoothed:
    return Smoother(site.mapped(site.law), site.law.rule).whatever_the_power(runs)


def _suspects(
    site: PlacedSite, layout: Layout, runs: Runs, judged: Bools
) -> Iterator[tuple[float, int, Position]]:
    """The `judged` radios that fit better elsewhere, when only the others locate the scans.

    Each comes as the fraction of its misfit that would remain, its number, and the better place.
    """
    scans, radios = runs.scans, layout.places
    others = scans.keep(~judged[scans.columns])
    found = _located(site, replace(runs, scans=others))
    offset, cell = runs.mean(found.residual)[runs.run], found.likeliest
    far = _MIN_SHIFT * radio_spacing(layout, site.law.rule)
    for radio in np.flatnonzero(judged).tolist():
        heard = np.flatnonzero(scans.columns == radio)
        heard = heard[others.counts[scans.rows[heard]] > 1]
        rows = scans.rows[heard]
        where, which = np.unique(cell[rows], return_inverse=True)
        if len(where) < _MIN_CELLS:
            continue
        rssi = np.bincount(which, scans.levels[heard] - offset[rows]) / np.bincount(which)
        some = slice(None, None, 1 + len(where) // _MAX_CELLS)
        at, given = site.database.places[where[some]], radios[[radio]]
        was, now = (_misfit(site, layout, tried, at, rssi[some]) for tried in (given, at))
        (x, y), floor = at.xy[now.argmin()].tolist(), at.floor_names[now.argmin()]
        moved = floor != given.floor_names[0] or np.linalg.norm(given.xy - (x, y)) > far
        if moved and now.min() < _MAX_LEFT * was[0]:
            yield now.min() / was[0], radio, (x, y, floor)


def _misfit(site: PlacedSite, layout: Layout, tried: Places, at: Places, rssi: Floats) -> Floats:
    """(tried,) dB²: the variance of readings about the law, were their radio at each place."""
    law = site.law.facts
    storeys = abs(layout.storeys_of(tried)[:, None] - layout.storeys_of(at))
    squared = np.square(tried.xy[:, None] - at.xy).sum(axis=2) + _HEIGHT**2
    loss = 5 * law["exponent"] * np.log10(squared) + law["floor_loss"] * storeys
    return np.asarray(np.var(rssi + loss, axis=1))
