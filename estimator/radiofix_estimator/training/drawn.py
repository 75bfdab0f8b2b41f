"""The layout that a site's description gives. Workers use it, so it reads no files."""

from collections.abc import Collection, Mapping

import shapely

from radiofix_estimator.core.layout import Layout, Position
from radiofix_estimator.tracking.areas import floors_by_label
from radiofix_estimator.tracking.shapes import shape_of
from radiofix_schemas.site import Site


def site_layout(site: Site, ids: Collection[str]) -> Layout:
    """For a model with no survey: the floors on which these transmitters stand."""
    placed = {t.id: (t.x, t.y, f.name) for f in site.floors for t in f.transmitters if t.id in ids}
    return drawn_layout(site, placed, {floor for _, _, floor in placed.values()})


def drawn_layout(site: Site, placed: Mapping[str, Position], labels: set[str]) -> Layout:
    """The drawing and the positions of the floors that have these labels."""
    floors = floors_by_label(site, labelled=any(labels))
    floors = {label: floor for label, floor in floors.items() if label in labels}
    return Layout(
        transmitters={name: placed[name] for name in sorted(placed) if placed[name][2] in labels},
        rooms={(at, r.name): shape_of(r.geometry) for at, f in floors.items() for r in f.rooms},
        walkable={
            label: shapely.union_all([shape_of(polygon) for polygon in floor.walkable])
            for label, floor in floors.items()
            if floor.walkable
        },
        walls={
            label: shapely.MultiLineString([wall.coordinates for wall in floor.walls])
            for label, floor in floors.items()
            if floor.walls
        },
        floors=tuple(floor.name for floor in site.floors),
    )
