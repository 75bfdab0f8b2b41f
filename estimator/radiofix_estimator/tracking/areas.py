"""Which areas (rooms and zones) a place lies in, by the survey's labels and the site's polygons."""

from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from radiofix_estimator.core.arrays import Floats, Ints
from radiofix_estimator.core.places import Places
from radiofix_estimator.tracking.raster import Raster
from radiofix_schemas.site import Floor, Site

AreaId = tuple[str, str]
"""The floor and name of a room or zone. The room named "" is the rest of its floor."""


def floors_by_label(site: Site | None, *, labelled: bool) -> dict[str, Floor]:
    """The site's floors. Fixes that are not `labelled` with a floor are on its first."""
    floors = site.floors if site else []
    return {floor.name: floor for floor in floors} if labelled or not floors else {"": floors[0]}


class AreaIndex:
    """A site's rooms and zones. A drawn area replaces the surveyed room of its name."""

    def __init__(self, surveyed: Iterable[AreaId], floors: Mapping[str, Floor]) -> None:
        self.zones = {(name, zone.name) for name, floor in floors.items() for zone in floor.zones}
        rooms = {(name, room.name) for name, floor in floors.items() for room in floor.rooms}
        self._drawn = rooms | self.zones
        self.named = self._drawn | set(surveyed)
        self._rasters = {name: Raster(f) for name, f in floors.items() if f.rooms or f.zones}
        self._floors = floors
        self._areas_at, self.published = cache(self._find_areas), cache(self._published)

    def _published(self, area: AreaId) -> tuple[str | None, str]:
        """Its floor and name for subscribers. A drawn area takes the site's name for its floor."""
        floor, name = area
        return (self._floors[floor].name if area in self._drawn else floor or None), name

    def room_names(self, places: Places) -> list[str]:
        """The room of each of (n,) places."""
        pairs = zip(places.room.tolist(), self._regions(places).tolist(), strict=True)
        return [self._areas_at(places.rooms[room], region)[0][1] for room, region in pairs]

    def totals(self, places: Places, weight: Floats, cutoff: float) -> list[dict[AreaId, float]]:
        """For each row of (scans, k) places, the weight in each area, without negligible parts."""
        by_scan: list[dict[AreaId, float]] = [{} for _ in range(len(places))]
        if not self.named:
            return by_scan
        regions = self._regions(places) + 1
        shape = len(places), len(places.rooms), regions.max(initial=0) + 1
        keys = np.ravel_multi_index((np.arange(len(places))[:, None], places.room, regions), shape)
        keys, which = np.unique(keys, return_inverse=True)
        totals = np.bincount(which.ravel(), weight.ravel(), len(keys))
        columns = (*np.unravel_index(keys[totals > cutoff], shape), totals[totals > cutoff])
        for row, room, region, total in zip(*(each.tolist() for each in columns), strict=True):
            found = by_scan[row]
            for area in self._areas_at(places.rooms[room], region - 1):
                found[area] = found.get(area, 0.0) + total
        return by_scan

    def _regions(self, places: Places) -> Ints:
        """Each place's region in its floor's raster; −1 with no raster or no coordinates."""
        regions = np.full(places.floor.shape, -1)
        for code, floor in enumerate(places.floors):
            if floor in self._rasters:
                here = (places.floor == code) & places.has_xy
                regions[here] = self._rasters[floor].regions_at(places.xy[here])
        return regions

    def _find_areas(self, label: AreaId, region: int) -> tuple[AreaId, ...]:
        """The room, then any zones, of a place with this survey label in this region."""
        if region < 0:
            return (label,)
        floor, name = label
        room, zones = self._rasters[floor].regions[region]
        room = room or ("" if label in self._drawn else name)
        return tuple((floor, each) for each in (room, *zones))
