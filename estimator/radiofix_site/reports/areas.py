"""The outlines of a site's rooms and zones, and which of them share ground."""

from collections import defaultdict
from collections.abc import Iterable

import shapely

from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store
from radiofix_store.history.records import ZoneKey

CONCAVITY = 0.3  # of a surveyed room's hull, so that an L-shaped corridor does not span its corner
SURVEY_REACH = 3.0  # metres that a surveyed room may extend beyond its outermost spots
WALL = 0.1  # metres by which two outlines may cross and still only be neighbours


class Areas:
    """A room that is surveyed and not drawn has the hull of its spots for an outline."""

    def __init__(self, store: Store, models: ActiveModels) -> None:
        floors = store.site.get().floors
        self.zones: set[ZoneKey] = {(f.name, zone.name) for f in floors for zone in f.zones}
        self._drawn: dict[ZoneKey, shapely.Geometry] = {
            (floor.name, area.name): shapely.make_valid(shapely.geometry.shape(dict(area.geometry)))
            for floor in floors
            for area in (*floor.rooms, *floor.zones)
        }
        self._spots = defaultdict(list)
        rooms: list[ZoneKey] = []
        for model in models.all().values():
            rooms += ((floor or None, room) for floor, room in model.rooms if room)
            learnt = model.provenance
            for floor, room, xy in zip(learnt.floor, learnt.room, learnt.xy.tolist(), strict=True):
                self._spots[floor or None, room].append(xy)
        self.keys = [*dict.fromkeys([*rooms, *self._drawn])]

    def outline(self, key: ZoneKey) -> shapely.Geometry | None:
        """None for a room without coordinates, or one that the site no longer has."""
        if drawn := self._drawn.get(key):
            return drawn
        spots = self._spots.get(key)
        return shapely.concave_hull(shapely.MultiPoint(spots), CONCAVITY) if spots else None

    def under(self, keys: Iterable[ZoneKey]) -> dict[ZoneKey, list[ZoneKey]]:
        """For each zone among some areas, the rooms and the larger zones that it lies over.

        A device in a zone can be in those at the same time. It is never in two rooms at once.
        """
        by_floor = defaultdict(list)
        for key in keys:
            by_floor[key[0]].append(key)
        found: dict[ZoneKey, list[ZoneKey]] = {}
        for own in by_floor.values():
            zones = sorted(self.zones.intersection(own), key=lambda z: (-self._drawn[z].area, z[1]))
            order = [key for key in own if key not in self.zones] + zones
            extents = [self._extent(key) for key in order] if zones else []
            anywhere = [n for n, extent in enumerate(extents) if extent is None]
            tree = shapely.STRtree(extents)
            for at, zone in enumerate(zones, len(order) - len(zones)):
                crossed = tree.query(self._drawn[zone], "intersects").tolist()
                found[zone] = [order[n] for n in sorted(anywhere + crossed) if n < at]
        return found

    def _extent(self, key: ZoneKey) -> shapely.Geometry | None:
        outline = self.outline(key)
        margin = -WALL if key in self._drawn else SURVEY_REACH
        return None if outline is None else outline.buffer(margin)
