"""From a survey's ranges, and any given positions, to a range map."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from radiofix_estimator.constants import UNKNOWN_ANCHORS, AnchorFit, Gridding, RangeLikelihood
from radiofix_estimator.core import Floats, Ints, Scans
from radiofix_estimator.core.arrays import Points, group_medians, points_of
from radiofix_estimator.core.layout import MIN_POSITIONS, Layout
from radiofix_estimator.radio_map.blocks import SIZE, Blocks
from radiofix_estimator.ranging.ground import Ground
from radiofix_estimator.ranging.laws import SIGMAS_PER_MEDIAN, Law
from radiofix_estimator.ranging.range_map import Anchors, RangeMap

_MAX_PLACES = 200  # for one anchor; beyond that they are merged, since the cost is cubic
_GROWTH = 1.3  # of the side of those places
_TUNED = 16  # anchors, on which the nugget is chosen
_ROUNDS = 3  # of finding the noise and the outliers
_OUTLIER = 3.0  # standard deviations from the other places' prediction, past which one counts less
_REACH = 1.5  # times an anchor's longest range, within which it is mapped
_NEAR, _USUAL = 2.0, 10.0  # metres: within which errors stop shrinking, and a usual distance
_MIN_CHANCE = 0.02  # of a range on a floor where the survey had none

_Given = dict[str, tuple[complex, int]]  # each position, and the code of its floor


class _Places(NamedTuple):
    """Where an anchor was ranged."""

    points: Points
    floor: Ints
    metres: Floats  # the median there
    scans: Ints
    scatter: float  # metres, the standard deviation of the scans at one place


@dataclass(frozen=True, eq=False)
class _Process:
    """A Gaussian process about an anchor's law, whose covariance includes that law's own."""

    places: _Places
    law: Law
    rise: Floats  # (floors,) metres from the anchor's own
    rule: AnchorFit
    nugget: float  # the variance peculiar to a place, as a fraction of the smooth part's
    sigma: float  # metres, of those two together, at a usual distance
    inflation: Floats  # (places,), of the variance of each; above 1 for an outlier

    def left_out(self) -> tuple[Floats, Floats]:
        """Each place's error when the others predict it, and the variance expected of that."""
        precision = self._inverse.diagonal()
        return self._weights / precision, 1 / precision - (self.inflation - 1) * self._noise

    def refined(self, site_sigma: float | None = None) -> "_Process":
        """With the noise that those errors show, drawn towards the site's, and their outliers."""
        (error, variance), rule = self.left_out(), self.rule
        z = abs(error) / np.sqrt(variance)
        ratio = SIGMAS_PER_MEDIAN * float(np.median(z))
        sigma = max(self.sigma * ratio, rule.min_sigma)
        if site_sigma:
            sigma *= (site_sigma / sigma) ** (rule.pooling / (rule.pooling + len(z)))
        excess = np.maximum((z * self.sigma / sigma / _OUTLIER) ** 2 - 1, 0)
        inflation = 1 + _OUTLIER**2 * excess * variance / self._noise
        return replace(self, sigma=sigma, inflation=inflation)

    def predict(self, points: Points, floor: Ints) -> tuple[Floats, Floats]:
        """The correction to the law, and the variance of one scan about that."""
        slopes = self._slopes(points, floor)
        covariance = self._covariance(points, floor, slopes)
        prior = (self.sigma**2 + self.places.scatter**2) * self._size(points) ** 2
        prior += np.vecdot(slopes, slopes)
        return covariance @ self._weights, prior - np.vecdot(covariance @ self._inverse, covariance)

    def _size(self, points: Points) -> Floats:
        """Of the errors at some places, against those at a usual distance."""
        metres = abs(points - complex(*self.law.parameters[:2]))
        return np.asarray(((_NEAR + metres) / (_NEAR + _USUAL)) ** self.rule.growth)

    def _slopes(self, points: Points, floor: Ints) -> Floats:
        return np.asarray(self.law.at(points, self.rise[floor])[1] * self.law.prior_sigma)

    def _covariance(self, points: Points, floor: Ints, slopes: Floats) -> Floats:
        own = self.places
        smooth = np.exp(abs(points[:, None] - own.points) / -self.rule.length)
        smooth *= (floor[:, None] == own.floor) * (self.sigma**2 / (1 + self.nugget))
        smooth *= self._size(points)[:, None] * self._size(own.points)
        return np.asarray(smooth + slopes @ self._slopes(own.points, own.floor).T)

    @cached_property
    def _noise(self) -> Floats:
        own = self.places
        usual = self.sigma**2 * self.nugget / (1 + self.nugget) + own.scatter**2 / own.scans
        return usual * self._size(own.points) ** 2

    @cached_property
    def _inverse(self) -> Floats:
        at = self.places.points, self.places.floor
        covariance = self._covariance(*at, self._slopes(*at))
        return np.linalg.inv(covariance + np.diag(self._noise * self.inflation))

    @cached_property
    def _weights(self) -> Floats:
        own = self.places
        return self._inverse @ (own.metres - self.law.at(own.points, self.rise[own.floor])[0])


def map_ranges(
    survey: Scans, layout: Layout, ground: Ground, rule: AnchorFit | None = None
) -> RangeMap | None:
    """None if no anchor has a position, or was ranged at enough places to find one."""
    rule, cells = rule or AnchorFit(), ground.cells
    storeys = layout.storeys_of(replace(cells, floor=np.arange(len(cells.floors))))
    given = {
        name: (complex(x, y), cells.floors.index(floor))
        for name, (x, y, floor) in layout.transmitters.items()
        if floor in cells.floors
    }
    processes = _with_laws(_ranged_places(survey, cells.floors), given, storeys, rule)
    if not (len(cells) and (ids := tuple(sorted({*given, *processes})))):
        return None
    processes = dict(zip(processes, _tuned([*processes.values()], rule), strict=True))
    anchors = _anchors(ids, processes, given, storeys, rule)
    centres, storey = points_of(cells.xy).reshape(-1, SIZE).mean(axis=1), cells.floor[::SIZE]
    pairs, tables = [np.zeros(0, np.int64)], [np.zeros((2, 0, SIZE))]
    for number, name in enumerate(ids):
        if process := processes.get(name):
            own, at = process.places, complex(*anchors.xy[number])
            near = abs(centres - at) < _REACH * abs(own.points - at).max() + SIZE**0.5 * rule.length
            blocks = np.flatnonzero(near & np.isin(storey, own.floor))
            there = cells[(blocks[:, None] * SIZE + np.arange(SIZE)).ravel()]
            correction, variance = process.predict(points_of(there.xy), there.floor)
            pairs.append(number * len(centres) + blocks)
            variance = np.maximum(variance, rule.min_sigma**2) / anchors.sigma[number] ** 2
            tables.append(np.reshape([correction, variance.clip(1e-3, 1e3)], (2, -1, SIZE)))
    index = Blocks(np.concatenate(pairs), len(ids), len(centres), SIZE)
    correction, variance = np.concatenate(tables, axis=1).astype(np.float16)
    likelihood = RangeLikelihood() if processes else UNKNOWN_ANCHORS
    return RangeMap(anchors, *ground, storey, index, correction, variance, likelihood)


def _with_laws(
    ranged: dict[str, _Places], given: _Given, storeys: Floats, rule: AnchorFit
) -> dict[str, _Process]:
    processes = {}
    for name, own in ranged.items():
        if name in given or len(own.points) >= MIN_POSITIONS:
            at, home = given.get(name, (None, own.floor[own.metres.argmin()]))
            rise = rule.storey * abs(storeys - storeys[home])
            law = Law.fit(own.points, rise[own.floor], own.metres, at, rule)
            usual = rule.nuggets[0], rule.usual_sigma, np.ones(len(own.points))
            processes[name] = _Process(own, law, rise, rule, *usual)
    return processes


def _ranged_places(survey: Scans, floors: tuple[str, ...]) -> dict[str, _Places]:
    """By anchor, in order of id."""
    if (ranges := survey.ranges) is None:
        return {}
    codes = {name: code for code, name in enumerate(floors)}
    floor = np.array([codes.get(name, -1) for name in survey.floor], np.int64)
    ranges = ranges.keep((survey.has_xy & (floor >= 0))[ranges.rows])
    found = {}
    for column in sorted(np.unique(ranges.columns), key=ranges.transmitters.__getitem__):
        rows, metres = ranges.rows[own := ranges.columns == column], ranges.levels[own]
        found[ranges.transmitters[column]] = _gathered(survey.xy[rows], floor[rows], metres)
    return found


def _gathered(xy: Floats, floor: Ints, metres: Floats) -> _Places:
    """A place is a small square, or a larger one if there would be too many."""
    side, keys = Gridding.side, np.column_stack([xy, floor])
    steps = abs(np.diff(metres))[~np.diff(keys, axis=0).any(axis=1)]  # of a surveyor at rest
    while True:
        keys[:, :2] = (xy - xy.min(axis=0)) // side
        squares, place = np.unique(keys, axis=0, return_inverse=True)
        if len(squares) <= max(_MAX_PLACES, len(np.unique(floor))):
            break
        side *= _GROWTH
    x, y, middle = (group_medians(each, place.ravel()) for each in (*xy.T, metres))
    scatter = SIGMAS_PER_MEDIAN * float(np.median(steps)) / 2**0.5 if len(steps) else 0.0
    return _Places(x + 1j * y, squares[:, 2].astype(int), middle, np.bincount(place), scatter)


def _tuned(processes: list[_Process], rule: AnchorFit) -> list[_Process]:
    """With the site's nugget that predicts left-out places best, and each anchor's own noise."""

    def fitted(some: list[_Process], nugget: float) -> list[_Process]:
        some = [replace(one, nugget=nugget) for one in some]
        for _ in range(_ROUNDS):
            counts = [len(one.inflation) - 1 for one in some]
            own = np.log([*(one.refined().sigma for one in some), rule.usual_sigma])
            site = float(np.exp(np.average(own, weights=[*counts, rule.pooling / _ROUNDS])))
            some = [one.refined(site) for one in some]
        return some

    def loss(nugget: float) -> float:
        """By Student's t with 4 degrees of freedom."""
        tried = fitted(processes[:: 1 + len(processes) // _TUNED], nugget)
        errors = (one.left_out() for one in tried)
        return float(sum((np.log(v) + 5 * np.log1p(e**2 / v / 4)).sum() for e, v in errors))

    return fitted(processes, min(rule.nuggets, key=loss))


def _anchors(
    ids: tuple[str, ...],
    processes: dict[str, _Process],
    given: _Given,
    storeys: Floats,
    rule: AnchorFit,
) -> Anchors:
    """One that the survey never ranged is taken to be like those that it did."""
    sigmas = {name: np.hypot(one.sigma, one.places.scatter) for name, one in processes.items()}
    biases = [one.law.parameters[3] for one in processes.values()] or [rule.bias[0]]
    usual_sigma = np.hypot(np.median([*sigmas.values()] or rule.usual_sigma), np.std(biases))
    rows, heights, chances = [], [], []
    for name in ids:
        if process := processes.get(name):
            (x, y, height, bias, scale), rise = process.law.parameters, process.rise
            rows.append((x, y, bias, scale, sigmas[name], 0.0))
            seen = np.bincount(process.places.floor, minlength=len(storeys))
        else:
            (at, home), (height, doubt) = given[name], rule.height
            rise, seen = rule.storey * abs(storeys - storeys[home]), np.zeros(len(storeys), int)
            rows.append((at.real, at.imag, np.median(biases), 1, usual_sigma, 2 * height * doubt))
        heights.append(np.hypot(height, rise))
        chance = seen + rule.other_floor ** (rise / rule.storey)
        chances.append(np.log(np.maximum(chance / chance.max(), _MIN_CHANCE)))
    table = np.array(rows)
    bias, scale, sigma, height_doubt = table[:, 2:].T
    return Anchors(
        ids, table[:, :2], bias, scale, sigma, np.array(heights), height_doubt, np.array(chances)
    )
