"""Which rooms and zones a place lies in, by the survey's labels and the site's polygons."""

from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from radiofix_estimator.core.arrays import Floats, Ints
from radiofix_estimator.core.places import Places
from radiofix_estimator.tracking.raster import Raster
from radiofix_schemas.site import Floor

Area = tuple[str, str]
"""A room or zone by floor and name. The room named "" is the rest of its floor."""

NEGLIGIBLE = 0.002  # a probability too small to keep or to tell


class Areas:
    """A site's rooms and zones. A drawn area replaces the surveyed room of its name."""

    def __init__(self, surveyed: Iterable[Area], floors: Mapping[str, Floor]) -> None:
        self.zones = {(name, zone.name) for name, floor in floors.items() for zone in floor.zones}
        rooms = {(name, room.name) for name, floor in floors.items() for room in floor.rooms}
        self._drawn = rooms | self.zones
        self._named = self._drawn | set(surveyed)
        self._rasters = {
            name: Raster(floor) for name, floor in floors.items() if floor.rooms or floor.zones
        }
        self._floors = floors
        self._members = cache(self._find_members)

    def __contains__(self, area: Area) -> bool:
        return area in self._named or not area[1]

    def published(self, area: Area) -> tuple[str | None, str]:
        """Its floor and name for subscribers. A drawn one has its floor's name in the site."""
        floor, name = area
        return (self._floors[floor].name if area in self._drawn else floor or None), name

    def room_names(self, places: Places) -> list[str]:
        """The room of each of a row of places."""
        pairs = zip(places.room.tolist(), self._faces(places).tolist(), strict=True)
        return [self._members(places.rooms[room], face)[0][1] for room, face in pairs]

    def chances(self, places: Places, weight: Floats) -> list[dict[Area, float]]:
        """The weight that lies in each area, for each row of places."""
        chances: list[dict[Area, float]] = [{} for _ in range(len(places))]
        if not self._named:
            return chances
        faces = self._faces(places) + 1
        shape = len(places), len(places.rooms), faces.max(initial=0) + 1
        rows = np.arange(len(places))[:, None]
        keys = np.ravel_multi_index((rows, places.room, faces), shape)
        keys, which = np.unique(keys, return_inverse=True)
        totals = np.bincount(which.ravel(), weight.ravel(), len(keys))
        telling = totals > NEGLIGIBLE
        columns = (*np.unravel_index(keys[telling], shape), totals[telling])
        for row, room, face, total in zip(*(each.tolist() for each in columns), strict=True):
            found = chances[row]
            for area in self._members(places.rooms[room], face - 1):
                found[area] = found.get(area, 0.0) + total
        return chances

    def _faces(self, places: Places) -> Ints:
        """Each place's face in the raster of its floor; −1 where only its label can tell."""
        faces = np.full(places.floor.shape, -1)
        for code, floor in enumerate(places.floors):
            if floor in self._rasters:
                here = (places.floor == code) & places.has_xy
                faces[here] = self._rasters[floor].faces_at(places.xy[here])
        return faces

    def _find_members(self, label: Area, face: int) -> tuple[Area, ...]:
        """The room, then any zones, of a place with this survey label."""
        if face < 0:
            return (label,)
        floor, name = label
        room, zones = self._rasters[floor].faces[face]
        room = room or ("" if label in self._drawn else name)
        return tuple((floor, each) for each in (room, *zones))
