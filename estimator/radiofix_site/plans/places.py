"""A site's rooms and zones, and where each lies."""

from collections import defaultdict

import numpy as np
import shapely

from radiofix_schemas.geometry import Point
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store
from radiofix_store.history.records import ZoneKey


def places(store: Store, models: ActiveModels) -> dict[ZoneKey, Point | None]:
    """The middle of each drawn or surveyed room or zone; None if it has no coordinates."""
    found: dict[ZoneKey, Point | None] = {}
    spots = defaultdict(list)
    for model in models.all().values():
        found |= {(floor or None, room): None for floor, room in model.rooms if room}
        learnt = model.provenance
        for floor, room, xy in zip(learnt.floor, learnt.room, learnt.xy, strict=True):
            spots[floor or None, room].append(xy)
    for key in found.keys() & spots.keys():
        x, y = np.mean(spots[key], axis=0).tolist()
        found[key] = x, y
    for drawn in store.site.get().floors:
        for area in (*drawn.rooms, *drawn.zones):
            outline, *holes = area.geometry.coordinates
            middle = shapely.Polygon(outline, holes).centroid
            found[drawn.name, area.name] = middle.x, middle.y
    return found
