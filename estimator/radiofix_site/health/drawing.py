"""Checks on whether what is drawn lies where the models place devices."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import shapely

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.model import Model
from radiofix_estimator.model.summary import given_positions
from radiofix_estimator.tracking.areas import floors_by_label
from radiofix_estimator.tracking.shapes import shape_of
from radiofix_schemas.site import Area, Floor, Site
from radiofix_site.health.findings import Finding, listed, named

SPOT_METRES = 0.75  # surveyed spots are kept to the metre
REACH_METRES = 10.0  # from the nearest spot, beyond which no model places a device
DEGREES_SIDE = 0.05  # no room is this small in metres, and no building this large in degrees
_NOWHERE: Floats = np.empty((0, 2))


class DrawnFloor(NamedTuple):
    """A floor of the site, against the models."""

    floor: Floor
    modelled: bool  # some model places devices on it
    spots: Floats  # (n, 2): where it was surveyed or, with no survey, where transmitters stand
    unreached: set[str]  # its rooms and zones in which no model can place a device
    holds_spots: bool  # some room holds one of the spots


def check_drawing(site: Site, models: Iterable[Model]) -> list[Finding]:
    """What keeps a site's rooms and zones from applying to these models. It needs no store."""
    models = list(models)
    return list(drawing_findings(drawn_floors(site, models), models))


def drawn_floors(site: Site, models: Collection[Model]) -> list[DrawnFloor]:
    """Each floor, with what the models can reach of it."""
    mapped = [(model, _spots(model)) for model in models]
    return [_against(site, floor, mapped) for floor in site.floors]


def _against(
    site: Site, floor: Floor, models: Iterable[tuple[Model, dict[str, Floats]]]
) -> DrawnFloor:
    spots, extent, by_name, modelled = _NOWHERE, np.empty(0, object), set[str](), False
    for model, by_label in models:
        label = floor.name if model.floors else ""
        drawn = floors_by_label(site, labelled=bool(model.floors)).get(label)
        if drawn is not floor or label not in (model.floors or [""]):
            continue
        xy, learnt, modelled = by_label.get(label, _NOWHERE), model.provenance, True
        spots = np.concatenate([spots, xy])
        extent = np.concatenate([extent, shapely.points(xy) if len(learnt.xy) else _outline(xy)])
        # A room with no coordinates is matched to a drawn one by its name.
        unmapped = {*model.rooms} - {*zip(learnt.floor, learnt.room, strict=True)}
        by_name |= {room for own, room in unmapped if own == label}
    tree, areas = shapely.STRtree(extent), [*floor.rooms, *floor.zones]
    unreached = {area.name for area in areas} - by_name - _near(areas, tree, REACH_METRES)
    holding = _near(floor.rooms, tree, SPOT_METRES) | by_name & {room.name for room in floor.rooms}
    return DrawnFloor(floor, modelled, spots, unreached, bool(holding))


def drawing_findings(
    floors: Collection[DrawnFloor], models: Collection[Model]
) -> Iterator[Finding]:
    """The same as `check_drawing`, from floors that are at hand."""
    if not models:
        return
    if floors and not any(one.modelled for one in floors):
        drawn = [one.floor.name for one in floors]
        surveyed = {floor for model in models for floor in model.floors}
        yield Finding(
            "floors_unmatched",
            f"the site's floors ({listed(drawn)}) are not the survey's ({listed(surveyed)}), so its"
            " rooms and plans never apply",
            "give them the survey's names",
        )
        return
    labelled = {floor for model in models for floor, room in model.rooms if room}
    for one in floors:
        yield from _of_floor(one, has_own_rooms=bool({one.floor.name, ""} & labelled))
    if bare := [one.floor.name for one in floors if not one.modelled]:
        cause = f"{named('floor', bare, 'is', 'are')} in no model, so no device is placed there"
        yield Finding("floor_not_surveyed", cause, "survey there, and fit the model again")
    if not (labelled or any(one.floor.rooms for one in floors)):
        yield Finding(
            "no_rooms", "locations have no room", "draw rooms in Set up, or survey by room"
        )


def _of_floor(drawn: DrawnFloor, *, has_own_rooms: bool) -> Iterator[Finding]:
    floor, spots = drawn.floor, drawn.spots
    if not drawn.modelled:
        return
    if (
        floor.rooms
        and len(spots)
        and not drawn.holds_spots
        and (not has_own_rooms or drawn.unreached >= {room.name for room in floor.rooms})
    ):
        corners = np.concatenate([room.geometry.coordinates[0] for room in floor.rooms])
        fix = "move the rooms onto the survey, or survey in them; both must share one origin"
        if all(map(_is_in_degrees, floor.rooms)):
            fix = "they look drawn in degrees; give their corners in metres, in the survey's frame"
        yield Finding(
            "rooms_off_survey",
            f"no surveyed place is in any room of floor {floor.name}, so no device is ever in"
            f" one. The rooms span {_span(corners)}, and the survey {_span(spots)}",
            fix,
        )
    elif drawn.unreached:
        why = "far from every surveyed place" if len(spots) else "unknown to a model of rooms alone"
        fix = "survey there" if len(spots) else "survey there by name, or survey with coordinates"
        yield Finding(
            "areas_off_survey",
            f"{named('area', drawn.unreached, 'is', 'are')} drawn on floor {floor.name}, but {why},"
            " so no device is placed there",
            f"{fix}, and fit the model again; or correct the drawing",
        )


def _spots(model: Model) -> dict[str, Floats]:
    """By the floor's label."""
    xy, floors = model.provenance.xy, np.array(model.provenance.floor, object)
    if not len(xy) and (positions := given_positions(model).values()):
        xy = np.array([(x, y) for x, y, _ in positions], np.float64)
        floors = np.array([floor or "" for _, _, floor in positions], object)
    return {label: xy[floors == label] for label in {*floors}}


def _outline(xy: Floats) -> Floats:
    """With no survey, devices are sought all over the area between the transmitters."""
    return np.array([shapely.MultiPoint(xy).convex_hull] if len(xy) else [], object)


def _near(areas: Iterable[Area], tree: shapely.STRtree, metres: float) -> set[str]:
    sound = [area for area in areas if not _is_in_degrees(area)]
    shapes = np.array([shape_of(area.geometry) for area in sound], object)
    near, _ = tree.query_nearest(shapes, max_distance=metres, all_matches=False)
    return {sound[at].name for at in near}


def _is_in_degrees(area: Area) -> bool:
    return bool(np.ptp(area.geometry.coordinates[0], axis=0).max() < DEGREES_SIDE)


def _span(xy: Floats) -> str:
    (left, bottom), (right, top) = xy.min(axis=0), xy.max(axis=0)
    return f"x {left:zg} to {right:zg} and y {bottom:zg} to {top:zg}"
