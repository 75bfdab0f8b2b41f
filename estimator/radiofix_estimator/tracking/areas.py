"""Which areas (rooms and zones) a place lies in, by the survey's labels and the site's polygons."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from radiofix_estimator.core.arrays import Bools, Floats, Ints, Points
from radiofix_estimator.core.places import Places
from radiofix_estimator.tracking.shapes import Shapes
from radiofix_schemas.site import Floor, Site

AreaId = tuple[str, str]
"""The floor and name of a room or zone. The room named "" is the rest of its floor."""

_UNDRAWN, _NO_POINT = -1, -2  # in place of a drawn room's index: in none, and without coordinates
_SLACK = 1.5  # metres; spots are stored to the metre, and none is surveyed against a wall
_STEP, _REMEMBERED_POINTS = 0.5, 50_000  # metres to which a point is rounded, to be looked up


def floors_by_label(site: Site | None, *, labelled: bool) -> dict[str, Floor]:
    """The site's floors. Fixes that are not `labelled` with a floor are on its first."""
    floors = site.floors if site else []
    return {floor.name: floor for floor in floors} if labelled or not floors else {"": floors[0]}


class AreaIndex:
    """A site's rooms and zones. A drawn area replaces the surveyed room of its name."""

    def __init__(
        self, surveyed: Collection[AreaId], floors: Mapping[str, Floor], spots: Places | None = None
    ) -> None:
        """`spots` are where the survey was made, and give its rooms their extent."""
        self.zones = {(name, zone.name) for name, floor in floors.items() for zone in floor.zones}
        rooms = {(name, room.name) for name, floor in floors.items() for room in floor.rooms}
        self._drawn = rooms | self.zones
        self.named = self._drawn | set(surveyed)
        self._room_shapes = {name: Shapes(f.rooms) for name, f in floors.items() if f.rooms}
        self._zone_shapes = {name: Shapes(f.zones) for name, f in floors.items() if f.zones}
        self._zone_ids = {f: [(f, name) for name in s.names] for f, s in self._zone_shapes.items()}
        self._floors = floors
        self._room_at, self.published = cache(self._find_room), cache(self._published)
        self._spots = {
            floor: (KDTree(spots.xy[here]), [spots.rooms[room] for room in spots.room[here]])
            for code, floor in enumerate(spots.floors if spots and surveyed else ())
            if spots and (here := (spots.floor == code) & spots.has_xy).any()
        }
        self._near = lru_cache(_REMEMBERED_POINTS)(self._surveyed_near)

    def rooms_at(self, floor: str, point: complex) -> Collection[AreaId] | None:
        """The drawn room that holds a point, or else the surveyed ones that it may lie in.

        None if nothing tells how far the floor's rooms extend.
        """
        drawn = self._room_shapes.get(floor)
        if drawn and (name := drawn.smallest(point.real, point.imag)):
            return ((floor, name),)
        if floor in self._spots:
            return self._near(floor, round(point.real / _STEP), round(point.imag / _STEP))
        if not drawn:
            return None
        return {(floor, ""), *(area for area in self.named - self._drawn if area[0] == floor)}

    def outline(self, area: AreaId) -> shapely.Geometry | None:
        """That of a drawn room or zone."""
        shapes = self._zone_shapes if area in self.zones else self._room_shapes
        return shapes[area[0]].shape(area[1]) if area in self._drawn else None

    def _surveyed_near(self, floor: str, x: int, y: int) -> frozenset[AreaId]:
        """The rooms of the nearest spot and of those nearly as near: a wall may lie between."""
        (tree, labels), point = self._spots[floor], (x * _STEP, y * _STEP)
        near = tree.query_ball_point(point, tree.query(point)[0] + _SLACK)
        return frozenset(self._room_at(labels[spot], _UNDRAWN) for spot in near)

    def _published(self, area: AreaId) -> tuple[str | None, str]:
        """Its floor and name for subscribers. A drawn area takes the site's name for its floor."""
        floor, name = area
        return (self._floors[floor].name if area in self._drawn else floor or None), name

    def labelled(
        self, points: Points, floors: Sequence[str], rooms: Sequence[AreaId | None]
    ) -> Places:
        """(n, k) points, each row on one floor, in the rooms of the nearest surveyed spots.

        Where the floor has no spots, a row is in the room that is given for it.
        """
        xy, names = points[..., None].view(np.float64), sorted({*floors})
        floor = np.array([names.index(name) for name in floors])
        labels = [
            room if room and room[0] == name else (name, "")
            for name, room in zip(floors, rooms, strict=True)
        ]
        room = np.arange(len(labels))[:, None].repeat(points.shape[1], axis=1)
        for code, name in enumerate(names):
            if name in self._spots:
                tree, surveyed = self._spots[name]
                spots, which = np.unique(tree.query(xy[floor == code])[1], return_inverse=True)
                room[floor == code] = len(labels) + which.reshape(-1, points.shape[1])
                labels += [surveyed[spot] for spot in spots.tolist()]
        codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
        room = np.array([codes[label] for label in labels])[room]
        return Places(xy, floor[:, None] + 0 * room, room, tuple(names), tuple(codes))

    def room_names(self, places: Places) -> list[str]:
        """The room of each of (n,) places."""
        pairs = zip(places.room.tolist(), self._drawn_rooms(places).tolist(), strict=True)
        return [self._room_at(places.rooms[room], drawn)[1] for room, drawn in pairs]

    def totals(self, places: Places, weight: Floats, cutoff: float) -> list[dict[AreaId, float]]:
        """For each row of (scans, k) places, the weight in each area, without negligible parts."""
        by_scan: list[dict[AreaId, float]] = [{} for _ in range(len(places))]
        if not self.named:
            return by_scan
        # All the places that this leaves out of a scan weigh no more than the cutoff together.
        counted = weight > cutoff / weight.shape[1]
        rows, places, weight = np.nonzero(counted)[0], places[counted], weight[counted]
        for row, area, total in self._room_totals(places, rows, weight, cutoff):
            by_scan[row][area] = by_scan[row].get(area, 0.0) + total
        for row, area, total in self._zone_totals(places, rows, weight, cutoff):
            by_scan[row][area] = total
        return by_scan

    def _room_totals(
        self, places: Places, rows: Ints, weight: Floats, cutoff: float
    ) -> Iterator[tuple[int, AreaId, float]]:
        """Row, room and weight. A drawn room comes once for each surveyed room that it overlaps."""
        drawn = self._drawn_rooms(places) - _NO_POINT
        shape = rows.max(initial=0) + 1, len(places.rooms), drawn.max(initial=0) + 1
        keys = np.ravel_multi_index((rows, places.room, drawn), shape)
        keys, which = np.unique(keys, return_inverse=True)
        totals = np.bincount(which, weight, len(keys))
        columns = (*np.unravel_index(keys[totals > cutoff], shape), totals[totals > cutoff])
        for row, room, number, total in zip(*(each.tolist() for each in columns), strict=True):
            yield row, self._room_at(places.rooms[room], number + _NO_POINT), total

    def _zone_totals(
        self, places: Places, rows: Ints, weight: Floats, cutoff: float
    ) -> Iterator[tuple[int, AreaId, float]]:
        """Row, zone and weight: the product of scans by points and points by zones."""
        for floor, here, xy, point in _distinct_points(places, self._zone_shapes):
            zones = self._zone_shapes[floor]
            by_point = csr_array((weight[here], (rows[here], point)), (rows[-1] + 1, len(xy)))
            totals = csr_array((rows[-1] + 1, len(zones.names)))
            for pairs in zones.holding(xy):
                inside = csr_array((np.ones(len(pairs[0])), pairs), (len(xy), len(zones.names)))
                totals += by_point @ inside
            totals.sort_indices()
            found = totals.tocoo()
            columns = (each[found.data > cutoff] for each in (found.row, found.col, found.data))
            ids = self._zone_ids[floor]
            for row, zone, total in zip(*(each.tolist() for each in columns), strict=True):
                yield row, ids[zone], total

    def _drawn_rooms(self, places: Places) -> Ints:
        """The index of each of (n,) places' rooms among those drawn on its floor."""
        drawn = np.where(places.has_xy, _UNDRAWN, _NO_POINT)
        for floor, here, xy, point in _distinct_points(places, self._room_shapes):
            drawn[here] = self._room_shapes[floor].smallest_at(xy)[point]
        return drawn

    def _find_room(self, label: AreaId, drawn: int) -> AreaId:
        """The room of a place with this survey label in this drawn room."""
        floor, _ = label
        if drawn >= 0:
            return floor, self._room_shapes[floor].names[drawn]
        return (floor, "") if drawn == _UNDRAWN and label in self._drawn else label


def _distinct_points(
    places: Places, floors: Mapping[str, Shapes]
) -> Iterator[tuple[str, Bools, Floats, Ints]]:
    """For each of these floors: its places, their distinct points, and each place's point.

    The scans of a batch share most of their places, so few are left to look up.
    """
    for code, floor in enumerate(places.floors):
        if floor in floors and (here := (places.floor == code) & places.has_xy).any():
            xy = np.ascontiguousarray(places.xy[here], np.float64)
            points, which = np.unique(xy.view(np.complex128).ravel(), return_inverse=True)
            yield floor, here, points.view(np.float64).reshape(-1, 2), which
