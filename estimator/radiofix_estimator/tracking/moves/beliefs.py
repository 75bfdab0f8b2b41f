"""Updates the beliefs of devices that report moves, with a scan or with none."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats, Ints, points_of, rows_as_bytes
from radiofix_estimator.core.posterior import Located, totals
from radiofix_estimator.core.track_order import TrackOrder
from radiofix_estimator.tracking.areas import AreaId, AreaIndex
from radiofix_estimator.tracking.floors_and_rooms import filter_floors, ranked, split
from radiofix_estimator.tracking.moves.corridors import Corridors
from radiofix_estimator.tracking.moves.gaussians import normal_points
from radiofix_estimator.tracking.moves.parameters import MAX_UNFIXED, MAX_UNTOLD
from radiofix_estimator.tracking.moves.reckoning import LAYOUT, DeadReckoning, Fixes, Moves
from radiofix_estimator.tracking.track import Belief, pack_places
from radiofix_estimator.tracking.trackers.base import SIGMAS_95, States

NAME = "moves"  # of the tracker, in a stored track
_PLACES = normal_points(32, 1)  # that stand for a belief, in its areas and its heat map


def is_reckoned(belief: Belief) -> bool:
    """Whether dead reckoning wrote its state."""
    return belief.tracker == NAME and len(belief.state) == LAYOUT.itemsize


def has_recent_scan(belief: Belief, idle: float) -> bool:
    """Whether a move alone is still answered, `idle` seconds after the belief."""
    unfixed = _decoded([belief])["unfixed"][0] if is_reckoned(belief) else 0.0
    return bool(idle + unfixed <= MAX_UNFIXED)


def has_recent_move(belief: Belief, idle: float) -> bool:
    """Whether dead reckoning still takes a scan with no move, likewise."""
    return is_reckoned(belief) and bool(idle + _decoded([belief])["silent"][0] <= MAX_UNTOLD)


@dataclass(frozen=True)
class MoveUpdater:
    """The position comes from dead reckoning, floors from scans, and areas from the position."""

    reckoning: DeadReckoning
    corridors: Corridors
    areas: AreaIndex

    def step(
        self, before: Sequence[Belief], scans: Located, rows: Ints, moves: Moves, ages: Floats
    ) -> Iterator[Belief]:
        """The beliefs after these `rows`, of which those that gave no fix are moves alone."""
        params, posterior = self.reckoning.params, scans.posterior
        scanned, names = scans.fixed[rows], posterior.places.floors
        point = np.where(scanned, points_of(posterior.best.xy[rows]), 0)
        radius = np.where(scanned, scans.radius95[rows], 1.0)
        fixes = Fixes(scanned, point, (radius / SIGMAS_95) ** 2, ages)
        by_scan = totals(posterior.places.floor[rows], posterior.weight[rows], len(names))
        filtered = filter_floors(before, names, by_scan, moves.gap, params).tolist()
        floors = [
            ranked(zip(names, new, strict=True), params) if has_scan else old.floors
            for old, new, has_scan in zip(before, filtered, scanned, strict=True)
        ]
        states, continued = self._states(before, fixes)
        if continued.any():
            rasters = [self.corridors.raster(next(iter(each), "")) for each in floors]
            stepped = self.reckoning.step(states, moves, fixes, rasters)
            states[continued] = stepped[continued]
        rooms = [
            posterior.best.rooms[room] if has_scan else next(iter(old.areas), None)
            for old, room, has_scan in zip(before, posterior.best.room[rows], scanned, strict=True)
        ]
        return self._beliefs(states, floors, rooms, continued)

    def smooth(self, beliefs: dict[int, Belief], order: TrackOrder) -> None:
        """Replace those that were reckoned, by row, with ones that know their later rows too."""
        for batch in reversed([*order.batches()]):
            pairs = [
                (row, beliefs[row], beliefs[later])
                for row, later in zip(order.previous[batch].tolist(), batch.tolist(), strict=True)
                if row >= 0 and is_reckoned(beliefs[row]) and is_reckoned(beliefs[later])
            ]
            if pairs:
                rows, now, later = zip(*pairs, strict=True)
                states = self.reckoning.smoothed(_decoded(now), _decoded(later))
                floors, rooms = [b.floors for b in now], [next(iter(b.areas), None) for b in now]
                smoothed = self._beliefs(states, floors, rooms, np.ones(len(now), np.bool_))
                beliefs.update(zip(rows, smoothed, strict=True))

    def _states(self, before: Sequence[Belief], fixes: Fixes) -> tuple[States, Bools]:
        """Each from its belief, if that has a position, and else from its fix; and which had."""
        own = np.array(list(map(is_reckoned, before)))
        if own.all():
            return _decoded(before), own
        point = np.array([complex(belief.x, belief.y) for belief in before])
        variance, continued = np.array([b.noise + b.bias for b in before]), np.isfinite(point)
        first = fixes._replace(
            point=np.where(continued, point, fixes.point),
            variance=np.where(continued, variance, fixes.variance),
        )
        states = self.reckoning.start(first)
        states[own] = _decoded([belief for belief in before if is_reckoned(belief)])
        return states, continued

    def _beliefs(
        self,
        states: States,
        floors: Sequence[Mapping[str, float]],
        rooms: Sequence[AreaId | None],
        continued: Bools,
    ) -> Iterator[Belief]:
        """`rooms` are those that they are in, for a model that cannot tell a point's room."""
        params, (estimate, covariance) = self.reckoning.params, self.reckoning.estimate(states)
        offsets = points_of(_PLACES @ np.linalg.cholesky(covariance).mT)
        weight = np.full(offsets.shape, 1 / len(_PLACES))
        by_area: list[dict[AreaId, float]] = [{}] * len(states)
        if self.areas.named:
            likeliest = [next(iter(each), "") for each in floors]
            places = self.areas.labelled(estimate.point[:, None] + offsets, likeliest, rooms)
            by_area = self.areas.totals(places, weight, params.negligible)
        columns = floors, by_area, rows_as_bytes(states), pack_places(offsets, weight)
        for numbers, floor, areas, *packed in zip(estimate.rows(continued), *columns, strict=True):
            in_rooms, in_zones = split(ranked(areas.items(), params), self.areas.zones)
            numbers.extend((floor, {**in_rooms, **in_zones}, NAME, *packed))
            yield Belief(*numbers)


def _decoded(beliefs: Sequence[Belief]) -> States:
    return np.frombuffer(bytearray().join(belief.state for belief in beliefs), LAYOUT)
