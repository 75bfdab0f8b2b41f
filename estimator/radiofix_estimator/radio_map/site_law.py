"""The radio map of a site whose radios have known positions, as one Bayesian linear model.

A radio's level in a cell is the site's path loss, less what walls and floors cost, plus the
radio's own gain and smooth departures. See docs/internals/calibration.md.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack
from scipy.sparse.linalg import cg
from scipy.special import expit

from radiofix_estimator.constants import SelfCalibration
from radiofix_estimator.core import Floats, Ints, Places, Scans
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.radio_map.likelihood import RadioMap
from radiofix_estimator.radio_map.walls import walls_between

_STOREY = 3.5  # metres
_HEIGHTS = 2.0, 5.0  # metres added in quadrature; a mix of the two shapes the peak at a radio
_SOFTNESS = 4.0  # dB over which readings level off, and by default are lost
_SENSITIVITIES = np.arange(-110.0, -55.0, 1.5)  # dBm; the grid that Detection.fit searches
_SOFTNESSES = 4.0, 6.0, 9.0  # dB, likewise
_RATES = 0.3, 0.5, 0.65, 0.8, 0.9, 0.95  # of hearing a strong radio, likewise
_STRAY = 0.005  # the probability of hearing one that is out of range
_MAX_PROBABILITY = 0.9  # no radio is ever certain to be heard
_POWER, _EXPONENT, _BLUNTNESS, _FLOOR, _SLAB, _WALL, _SHARED = range(7)  # the first coefficients


class Tally(NamedTuple):
    """Weighted scans, summed by cell. The last two are flat tables of the map's blocks."""

    scans: Floats  # (cells,)
    heard: Floats
    rssi: Floats  # dBm, times the weights

    @classmethod
    def of(
        cls, radio_map: RadioMap, scans: Scans, cells: Ints, weight: Floats, most: float
    ) -> Self:
        """Each scan has a `weight` in each of its `cells`, both (scans, k).

        Scans in one cell share their fading, so together they count for under `most`.
        """
        weight = weight / (1 + np.bincount(cells.ravel(), weight.ravel())[cells] / most)
        size, own = radio_map.rssi.size, weight[scans.rows]
        entries = radio_map.blocks.entries(scans, cells).ravel()
        heard, rssi = (
            np.bincount(entries, each.ravel(), size)[:size]
            for each in (own, own * scans.levels[:, None])
        )
        total = np.bincount(cells.ravel(), weight.ravel(), len(radio_map.variance))
        return cls(*(each.astype(np.float64) for each in (total, heard, rssi)))

    @property
    def stops(self) -> int:
        """The number of cells that have scans."""
        return int(np.count_nonzero(self.scans))

    def plus(self, other: "Tally", weight: float) -> "Tally":
        """The sum of two tallies, with this weight on the other."""
        return Tally(*(one + weight * two for one, two in zip(self, other, strict=True)))


class Detection(NamedTuple):
    """The probability of hearing a radio, as a logistic function of its level."""

    sensitivity: float  # dBm, at its midpoint
    softness: float  # dB
    rate: float  # of hearing a strong one

    @classmethod
    def usual(cls, rule: SelfCalibration) -> Self:
        """Before any scan has been seen."""
        return cls(rule.sensitivity[0], _SOFTNESS, _RATES[-1])

    @classmethod
    def fit(cls, level: Floats, scans: Floats, heard: Floats, rule: SelfCalibration) -> Self:
        """By grid search. At each expected `level`, `heard` of the `scans` heard the radio."""
        levels, which = np.unique(level.round(), return_inverse=True)
        middle, softness, rate = np.meshgrid(_SENSITIVITIES, _SOFTNESSES, _RATES)
        chance = rate[..., None] * expit((levels - middle[..., None]) / softness[..., None])
        fit = np.log(chance + _STRAY) @ np.bincount(which, heard)
        fit += np.log1p(-chance - _STRAY) @ np.bincount(which, scans - heard)
        fit -= ((middle - rule.sensitivity[0]) / rule.sensitivity[1]) ** 2 / 2
        return cls(*(float(each.flat[fit.argmax()]) for each in (middle, softness, rate)))

    def of(self, level: Floats) -> Floats:
        """At these levels in dBm."""
        return np.asarray(self.rate * expit((level - self.sensitivity) / self.softness))


@dataclass(frozen=True, eq=False)
class SiteLaw:
    """A linear model of the mean RSSI. `design` has a row for each entry of a radio map."""

    design: csr_array  # (entries, coefficients)
    radios: int
    radio: Ints  # (entries,)
    cell: Ints  # (entries,)
    prior: Floats  # (coefficients,): the means
    sigma: Floats  # likewise, the standard deviations
    coefficients: Floats  # the site's, each radio's gain, and the departures
    rule: SelfCalibration
    detection: Detection
    faint_rssi: float  # dBm, of a radio that is heard though it is out of range

    @classmethod
    def of(
        cls, radio_map: RadioMap, cells: Places, layout: Layout, apart: float, rule: SelfCalibration
    ) -> Self:
        """The usual indoor law. The map's radios are the layout's, about `apart` metres apart."""
        blocks, radios = radio_map.blocks, layout.places
        radio, block = np.divmod(blocks.pairs, blocks.count)
        cell = (block[:, None] * blocks.size + np.arange(blocks.size)).ravel()
        radio = radio.repeat(blocks.size)
        storeys = abs(layout.storeys_of(cells)[cell] - layout.storeys_of(radios)[radio])
        squared = np.square(cells.xy[cell] - radios.xy[radio]).sum(axis=1)
        squared += (_STOREY * storeys) ** 2
        sharp, blunt = (-5 * np.log10((squared + height**2) / 100) for height in _HEIGHTS)
        walls = walls_between(layout, radio, cells[cell])
        shared = [np.ones(len(cell)), sharp, blunt - sharp, -storeys, -1.0 * (storeys > 0), -walls]
        losses = rule.storey_loss, rule.slab_loss, rule.wall_loss
        usual, shared_sigma = np.transpose([rule.power, rule.exponent, rule.bluntness, *losses])
        own = np.arange(len(cell)), radio
        parts = [
            (csr_array(np.column_stack(shared)), shared_sigma),
            (csr_array((np.ones(len(cell)), own), (len(cell), len(radios))), rule.gain_sigma),
            *(
                (_lattice(cells[cell], radio, side * apart), sigma)
                for side, sigma in rule.departures
            ),
        ]
        sigma = np.concatenate([np.broadcast_to(sigma, part.shape[1]) for part, sigma in parts])
        prior = np.pad(usual, (0, len(sigma) - _SHARED))
        design = hstack([part for part, _ in parts], "csr")
        detection = Detection.usual(rule)
        faint = detection.sensitivity - _SOFTNESS
        return cls(design, len(radios), radio, cell, prior, sigma, prior, rule, detection, faint)

    @property
    def facts(self) -> dict[str, float]:
        """The power at 10 m in dBm, the exponent, and the dB lost to a floor and to a wall."""
        own = self.coefficients[:_SHARED].tolist()
        return {
            "power": round(own[_POWER], 1),
            "exponent": round(own[_EXPONENT], 2),
            "floor_loss": round(own[_FLOOR] + own[_SLAB], 1),
            "wall_loss": round(own[_WALL], 1),
        }

    def unfitted(self) -> Self:
        """With the priors' means again."""
        return replace(self, coefficients=self.prior, detection=Detection.usual(self.rule))

    def louder(self, decibels: float) -> Self:
        """With every radio so much stronger."""
        coefficients = self.coefficients.copy()
        coefficients[_POWER] += decibels
        return replace(self, coefficients=coefficients)

    def hearing(self, scans: Scans) -> Self:
        """With `faint_rssi` set from the weakest readings in these scans."""
        return replace(self, faint_rssi=float(np.percentile(scans.levels, 1)) - 2 * _SOFTNESS)

    def levelled(self, tally: Tally) -> Tally:
        """The tally less its mean residual, since its device may have another power."""
        if not (heard := tally.heard.sum()):
            return tally
        expected = tally.heard @ self._heard_at(self.design @ self.coefficients)
        return tally._replace(rssi=tally.rssi - tally.heard * (tally.rssi.sum() - expected) / heard)

    def applied_to(self, radio_map: RadioMap) -> RadioMap:
        """The map with this law's tables."""
        level, shape = self.design @ self.coefficients, radio_map.rssi.shape
        probability = np.minimum(self.detection.of(level), _MAX_PROBABILITY)
        return replace(
            radio_map,
            detection_probability=probability.reshape(shape).astype(np.float16),
            rssi=self._heard_at(level).reshape(shape).astype(np.float16),
            faint_rssi=self.faint_rssi,
        )

    def refined(self, tally: Tally, *, local: bool) -> Self:
        """One step of Fisher scoring, on what was heard and what was not.

        Unless `local`, the departures stay zero. A radio that no scan heard may be switched off,
        so it keeps the site's law. It still counts in the probability of detection, which would
        be too high if only the radios that were heard did.
        """
        every, seen = self.design @ self.coefficients, tally.scans[self.cell]
        rows = np.flatnonzero(seen > 1e-3)
        detection = Detection.fit(every[rows], seen[rows], tally.heard[rows], self.rule)
        rows = rows[np.bincount(self.radio, tally.heard)[self.radio[rows]] > 0]
        free = len(self.prior) if local else _SHARED + self.radios
        design, level, scans, heard = self.design[rows], every[rows], seen[rows], tally.heard[rows]
        chance = detection.of(level)
        slope = chance * (1 - chance / detection.rate) / detection.softness
        missing = self.rule.missing_weight * slope / ((chance + _STRAY) * (1 - chance))
        rising = expit((level - self.faint_rssi) / _SOFTNESS)
        score = rising * (tally.rssi[rows] - heard * self._heard_at(level)) / self.rule.noise**2
        score += missing * (heard - scans * chance)
        information = heard * (rising / self.rule.noise) ** 2 + missing * slope * scans
        scaled = design[:, :free] @ diags_array(self.sigma[:free])
        offset = ((self.coefficients - self.prior) / self.sigma)[:free]
        matrix = scaled.T @ diags_array(information) @ scaled + diags_array(np.ones(free))
        gradient = scaled.T @ score - offset
        step = cg(matrix, gradient, rtol=1e-4, maxiter=200, M=diags_array(1 / matrix.diagonal()))[0]
        coefficients = self.coefficients.copy()
        coefficients[:free] += step * self.sigma[:free]
        return replace(self, coefficients=coefficients, detection=detection)

    def adjusted_locally(self, tally: Tally) -> Self:
        """With only the departures fitted, so the map changes only around the tally's cells."""
        if not tally.stops:
            return self
        held = np.arange(len(self.sigma)) < _SHARED + self.radios
        sigma = self.sigma * np.where(held, 1e-6, self.rule.local_share)
        rule = replace(self.rule, missing_weight=0)
        about = replace(self, prior=self.coefficients, sigma=sigma, rule=rule)
        fitted = about.refined(self.levelled(tally), local=True)
        return replace(self, coefficients=fitted.coefficients)

    def _heard_at(self, level: Floats) -> Floats:
        """The mean RSSI of the readings that are not lost, which levels off when faint."""
        return np.asarray(
            self.faint_rssi + _SOFTNESS * np.logaddexp(0, (level - self.faint_rssi) / _SOFTNESS)
        )


def _lattice(places: Places, radio: Ints, side: float) -> csr_array:
    """Bilinear interpolation between knots `side` metres apart, for each radio and floor."""
    corner, within = np.divmod((places.xy - places.xy.min(axis=0)) / side, 1)
    steps = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    weight = np.prod(1 - abs(within[:, None] - steps), axis=2)
    weight /= np.linalg.norm(weight, axis=1, keepdims=True)  # the same variance everywhere
    x, y = (corner.astype(np.int64)[:, None] + steps).transpose(2, 0, 1)
    sheet = (radio * len(places.floors) + places.floor)[:, None]
    knot = np.unique((sheet * (x.max() + 1) + x) * (y.max() + 1) + y, return_inverse=True)[1]
    return csr_array((weight.ravel(), knot.ravel(), np.arange(0, knot.size + 1, len(steps))))
