"""The posterior for a batch of scans: weighted places, and a point estimate from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from radiofix_estimator.core.arrays import (
    Bools,
    Count,
    Floats,
    Ints,
    Points,
    points_of,
    softmax,
    square,
)
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.priors import Priors, log_prior

PointEstimate = Literal["mean", "median", "mode"]
"""The mean minimises the expected squared error, the geometric median the expected error."""

_NOWHERE = complex(np.nan, np.nan)


@dataclass(frozen=True)
class PosteriorParameters:
    """How a posterior is reduced to a point, a spread and a sample of places."""

    max_places: Count = 64  # kept for each scan; a tracker's cost grows with it
    max_distance: float = 100.0  # metres; a cap, so one mistyped place cannot inflate the spread
    median_steps: Count = 5  # of Weiszfeld's iteration, from the mode
    median_smoothing: float = 0.9  # of the typical distance, so the median snaps to no one place
    median_resolution: float = 1.0  # metres, the least that counts as that distance
    other_floors: float = 0.0  # metres from the mode within which their places count in x and y
    spread_temperature: float = 1.0  # the spread is that of the weights to the power 1 / this


@dataclass(frozen=True, eq=False)
class Posterior:
    """Weighted places for each scan. A place may appear twice in a row, or with no weight."""

    places: Places  # (scans, k), k ≤ max_places
    weight: Floats  # (scans, k); each row sums to 1
    best: Places  # (scans,): the likeliest floor, and on it the point and the likeliest room
    spread: Floats  # (scans,) metres: root mean square distance from `best`, before calibration
    doubt: Floats  # (scans,): the radius is multiplied by exp(doubt), less its usual value
    unsurveyed: Floats  # (scans,): the likelihood's share in places that the survey missed

    @classmethod
    def of(
        cls,
        places: Places,
        log_weight: Floats,
        priors: Priors = None,
        point: PointEstimate = "mean",
        parameters: PosteriorParameters | None = None,
    ) -> Self:
        """Apply priors to log weights (scans, m) of places that are (m,) or (scans, m)."""
        shape, parameters = log_weight.shape, parameters or PosteriorParameters()
        if places.floor.shape != shape:
            floor, room = np.broadcast_to(places.floor, shape), np.broadcast_to(places.room, shape)
            xy = np.broadcast_to(places.xy, (*shape, 2))
            places = replace(places, xy=xy, floor=floor, room=room)
        log_weight = np.array(log_weight, np.float64)
        for row, prior in enumerate(priors or ()):
            if prior is not None:
                log_weight[row] += log_prior(prior, places[row])
        weight = softmax(log_weight)
        best, spread = _summarise(places, weight, point, parameters)
        if shape[1] > parameters.max_places:
            places, weight = _resample(places, weight, parameters.max_places)
        return cls(places, weight, best, spread, np.zeros(len(weight)), np.zeros(len(weight)))

    @classmethod
    def at(cls, points: Places, spread: Floats | float = 0.0) -> Self:
        """One place for each scan, from a method that gives no more."""
        zeros = np.zeros(len(points))
        return cls(points[:, None], np.ones((len(points), 1)), points, zeros + spread, zeros, zeros)

    @classmethod
    def join(cls, parts: Sequence[Self], codes: Places) -> Self:
        """The scans of several posteriors in turn, with the floor and room codes of `codes`."""
        columns = np.arange(max(part.weight.shape[1] for part in parts))
        places, weights = [], []
        for part in parts:
            width = part.weight.shape[1]
            places.append(part.places[:, columns % width])
            weights.append(part.weight[:, columns % width] * (columns < width))
        return cls(
            Places.join(places, codes),
            np.concatenate(weights),
            Places.join([part.best for part in parts], codes),
            np.concatenate([part.spread for part in parts]),
            np.concatenate([part.doubt for part in parts]),
            np.concatenate([part.unsurveyed for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.weight)

    def take(self, rows: Ints | slice) -> Self:
        """Some of the scans."""
        return type(self)(
            self.places[rows],
            self.weight[rows],
            self.best[rows],
            self.spread[rows],
            self.doubt[rows],
            self.unsurveyed[rows],
        )

    def floor_chances(self) -> Floats:
        """The probability of each of `places.floors`, as (scans, floors)."""
        return totals(self.places.floor, self.weight, len(self.places.floors))

    def room_chances(self) -> Floats:
        """The probability of each of `places.rooms`, as (scans, rooms)."""
        return totals(self.places.room, self.weight, len(self.places.rooms))


@dataclass(frozen=True, eq=False)
class Located:
    """A model's answer to each of a batch of scans, taken alone."""

    posterior: Posterior  # means nothing where `fixed` is false
    fixed: Bools  # false where the scan holds no usable reading
    radius95: Floats  # metres about `posterior.best`; NaN where that has no coordinates
    outside: Bools  # the scan fits nowhere in the survey
    ranged: Bools | None = None  # its ranges took part; None if that is so of no scan


def _summarise(
    places: Places, weight: Floats, point: PointEstimate, parameters: PosteriorParameters
) -> tuple[Places, Floats]:
    """The best place for each row of weighted places, and the spread about it."""
    rows = np.arange(len(weight))
    floor = totals(places.floor, weight, len(places.floors)).argmax(axis=1)
    on_floor = weight * (places.floor == floor[:, None])
    room = totals(places.room, on_floor, len(places.rooms)).argmax(axis=1)
    if not (has_xy := places.has_xy).any():
        nowhere = Places(np.full((len(rows), 2), np.nan), floor, room, places.floors, places.rooms)
        return nowhere, np.full(len(rows), np.nan)
    mapped = weight * has_xy
    on_floor *= has_xy
    in_mapped_room = (on_floor * (places.room == room[:, None])).any(axis=1)
    mode = on_floor.argmax(axis=1)
    if point == "mode":
        room = np.where(in_mapped_room, places.room[rows, mode], room)
    points = points_of(places.xy)
    origin = np.where(in_mapped_room, points[rows, mode], _NOWHERE)[:, None]
    offsets = np.where(has_xy, points - origin, 0)
    # A row with no coordinates divides zero by zero, and is rightly left as NaN.
    with np.errstate(invalid="ignore"):
        squares = square(offsets)
        on_floor = np.where(squares < parameters.other_floors**2, mapped, on_floor)
        centre = _mean(offsets, on_floor) if point == "mean" else 0 * origin
        if point == "median":
            centre = _geometric_median(offsets, squares, on_floor, parameters)
        squares = np.minimum(square(offsets - centre), parameters.max_distance**2)
        spread = np.sqrt(_mean(squares, mapped ** (1 / parameters.spread_temperature))[:, 0])
    xy = (origin + centre).view(np.float64)
    return Places(xy, floor, room, places.floors, places.rooms), spread


def _geometric_median(
    offsets: Points, squares: Floats, weight: Floats, p: PosteriorParameters
) -> Points:
    """Weiszfeld's iteration on each row of weighted offsets from the mode, smoothed."""
    # The typical squared distance is a geometric mean, so that an unlikely far place adds little.
    typical = np.exp(_mean(np.log(squares + p.median_resolution**2), weight))
    smoothing = p.median_smoothing**2 * typical
    centre: Points = _mean(offsets, weight / np.sqrt(squares + smoothing))
    for _ in range(p.median_steps - 1):
        centre = _mean(offsets, weight / np.sqrt(square(offsets - centre) + smoothing))
    return centre


def _mean(values: Floats | Points, weight: Floats) -> Any:  # noqa: ANN401 (of the values' type)
    """Of each row, as a column."""
    return (np.vecdot(weight, values) / np.add.reduce(weight, axis=1))[:, None]


def totals(codes: Ints, weight: Floats, count: int) -> Floats:
    """For each row, the sum of the weights with each of `count` codes."""
    slots = codes + np.arange(0, count * len(codes), count)[:, None]
    sums = np.bincount(slots.ravel(), weight.ravel(), count * len(codes))
    return np.asarray(sums, np.float64).reshape(-1, count)


def _resample(places: Places, weight: Floats, count: int) -> tuple[Places, Floats]:
    """Systematic resampling in proportion to √weight, which keeps the tails for a tracker."""
    rows = np.arange(len(weight))[:, None]
    root = np.sqrt(weight)
    cumulative = root.cumsum(axis=1)
    reached = np.floor(cumulative * (count / cumulative[:, -1:]) + 0.5).astype(np.int64)
    draws = np.diff(reached, axis=1, prepend=0)
    drawn = np.repeat(np.arange(weight.size), draws.ravel()).reshape(-1, count)
    columns = drawn - rows * weight.shape[1]
    # Importance weights: each place's weight over its probability of being drawn.
    stride = cumulative[:, -1:] / count
    kept = root[rows, columns]
    kept *= np.maximum(kept, stride) / draws[rows, columns]
    return places[rows, columns], kept / kept.sum(axis=1, keepdims=True)
