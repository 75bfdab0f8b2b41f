"""A fix that a device shared, with the room and zones that it lies in."""

from collections.abc import Collection

import shapely

from radiofix_estimator.core.fixes import Fix
from radiofix_estimator.tracking.shapes import Shapes
from radiofix_schemas.frames import FixFrame
from radiofix_schemas.site import Site
from radiofix_store.names.register import Register

# Hysteresis: a shared position has no posterior, so it leaves a zone only when this far outside.
MARGIN_METRES = 1.0


class SharedFixZones:
    """Looks up the drawn rooms and zones of a site that shared fixes lie in."""

    def __init__(self, site: Site, register: Register | None = None) -> None:
        """The `site` is in ids, and so are the fixes."""
        self._register = register or Register()
        areas = [(floor.name, area) for floor in site.floors for area in floor.zones]
        rings = [area.geometry.coordinates for _, area in areas]
        self._names = [(floor, area.name) for floor, area in areas]
        self._tree = shapely.STRtree([shapely.Polygon(own[0], own[1:]) for own in rings])
        self._rooms = {floor.name: Shapes(floor.rooms) for floor in site.floors if floor.rooms}
        self._only_floor = site.floors[0].name if len(site.floors) == 1 else ""

    def fix(self, frame: FixFrame, inside: Collection[tuple[str | None, str]]) -> Fix:
        """The fix of a device that was last `inside` some zones. A room that it names stands."""
        register = self._register
        at, room = register.now(frame.floor, frame.room)
        if room and not at:
            at, room = register.name(*register.id(at, room))
        at, room = register.id(at, room)
        zones: list[tuple[str | None, str]] = [(at, room)] if room else []
        if frame.x is not None and frame.y is not None:
            floor = at or self._only_floor
            rooms = None if room else self._rooms.get(floor)
            if rooms and (room := rooms.smallest(frame.x, frame.y)):
                zones.append((floor, room))
            point = shapely.Point(frame.x, frame.y)
            for index in self._tree.query(point, "dwithin", MARGIN_METRES):
                zone = self._names[index]
                held = zone in inside or self._tree.geometries[index].covers(point)
                if held and at in (None, zone[0]):
                    zones.append(zone)
        return Fix(
            frame.x,
            frame.y,
            at,
            room,
            frame.radius95,
            zones=tuple((*zone, 1.0) for zone in dict.fromkeys(zones)),
        )
