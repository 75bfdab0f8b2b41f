"""Adds the rooms and zones of GeoJSON or an IMDF archive to a site's description."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

import shapely
from pydantic import ValidationError

from radiofix_estimator.core.text import list_names
from radiofix_schemas.errors import RadiofixError, first_fault, unknown
from radiofix_schemas.limits import MAX_AREAS, MAX_FLOORS, MAX_NAME_LENGTH
from radiofix_schemas.names import label, name_key
from radiofix_schemas.site import Area, Floor, MapFile, Site
from radiofix_site.modelling.earth import site_projection
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.plans import imdf
from radiofix_site.plans.features import AreaKind, Feature, Map, in_order, read_features
from radiofix_site.plans.outlines import in_metres, outlines
from radiofix_store import Store

FIRST_FLOOR = "1"  # where neither the site nor the file names one
_NAMED = 5  # in one note
_SAME = 0.05  # metres by which an outline may move without a note
_HOW_TO_MATCH = "say which floor a level is with --floor LEVEL=FLOOR"


def with_map(store: Store, before: Site, file: MapFile) -> tuple[Site, list[str]]:
    """The description with the file's areas, and notes on all that did not go in as it was.

    An area replaces the one of its name on its floor. Everything else stays.
    """
    found = _read(file)
    surveyed = [floor for model in ActiveModels(store).all().values() for floor in model.floors]
    surveyed += [frame.floor or "" for _, frame in store.surveys.scans()]
    known = [*filter(None, dict.fromkeys([*(floor.name for floor in before.floors), *surveyed]))]
    floor_of = _match_floors(store, found, file, known)
    projection, notes = site_projection(store, before), []
    by_floor: dict[str, list[Feature]] = {name: [] for name in floor_of.values()}
    for feature, shape in zip(
        found.features, in_metres(found, projection, file.source), strict=True
    ):
        by_floor[floor_of[feature.floor]].append(feature._replace(shape=shape))
    floors, changes = (
        {floor.name: floor for floor in before.floors},
        defaultdict[str, list[str]](list),
    )
    try:
        for name, features in by_floor.items():
            floors[name] = _with_areas(store, floors.get(name, Floor(name=name)), features, changes)
        order = _merged([floor.name for floor in before.floors], [*by_floor])
        site = Site(floors=[floors[name] for name in order], earth=projection.earth)
    except ValidationError as error:
        raise RadiofixError(f"{file.source}: {first_fault(error)}") from error
    if found.left_out:
        notes.append(f"features were left out: {_counted(found.left_out)}")
    notes += [f"{what}: {list_names(names, _NAMED)}" for what, names in changes.items()]
    if not projection.used:
        notes.append(
            "its coordinates are not degrees and name no crs, so they are the site's metres"
        )
    if known and (new := [name for name in by_floor if name not in known]):
        had, gained = list_names(known, _NAMED), list_names(new, _NAMED)
        notes.append(f"some levels matched none of the floors ({had}), and were added: {gained}")
    if "" in surveyed and not before.floors and len(order) > 1:
        notes.append(f"the survey names no floor, so it is now on floor {order[0]}")
    return site, notes


def _read(file: MapFile) -> Map:
    try:
        if isinstance(file.content, bytes):
            found = imdf.read_archive(file.content, file.language)
        elif layers := imdf.layers_of(file.content):
            found = imdf.read_layers(layers, file.language)
        else:
            found = read_features(file.content, file.language)
    except RadiofixError as error:
        raise RadiofixError(f"{file.source}: {error}") from error
    if not found.features:
        why = f" Left out: {_counted(found.left_out)}" if found.left_out else ""
        raise RadiofixError(f"{file.source} has no polygon or named point to make a room of.{why}")
    if len(found.floors) > MAX_FLOORS:
        raise RadiofixError(f"{file.source}: over the limit of {MAX_FLOORS} floors")
    return found


def _match_floors(store: Store, found: Map, file: MapFile, known: list[str]) -> dict[str, str]:
    """The site's floor for each of the file's. Features that have none to go on leave `found`."""
    register, spelt = store.names.get(), {name_key(name): name for name in known}
    given = {own and label(own): label(name) for own, name in file.floor_names.items()}
    for own in given.keys() - {"", *found.floors}:
        raise unknown("level", own, found.floors)
    levels, floor_of = dict(found.floors), {}
    if any(not one.floor for one in found.features):
        if "" not in given and not levels and len(known) > 1:
            raise RadiofixError(
                f"{file.source} does not say which floor its rooms are on. Give each a property"
                f" `floor`, as one of {list_names(known, _NAMED)}",
                hint="or name it with --floor",
            )
        if "" in given or not levels:
            levels[""] = known or [FIRST_FLOOR]
        else:
            found.left_out["with no level"] = sum(not one.floor for one in found.features)
            found.features = [one for one in found.features if one.floor]
    elif "" in given:
        raise RadiofixError(f"{file.source} names its levels", hint=_HOW_TO_MATCH)
    for own, others in levels.items():
        names = [given[own]] if own in given else [*filter(None, (own, *others))]
        keys = (
            name_key(one or "") for name in names for one in (name, register.now(name, None)[0])
        )
        floor_of[own] = next((spelt[key] for key in keys if key in spelt), names[0])
        spelt[name_key(floor_of[own])] = floor_of[own]
    return floor_of


def _with_areas(
    store: Store, floor: Floor, features: list[Feature], changes: defaultdict[str, list[str]]
) -> Floor:
    if len(features) > 2 * MAX_AREAS:
        raise RadiofixError(f"floor {floor.name} is over the limit of {MAX_AREAS:,} rooms or zones")
    areas: dict[str, tuple[AreaKind, Area]] = {name_key(a.name): ("room", a) for a in floor.rooms}
    areas |= {name_key(area.name): ("zone", area) for area in floor.zones}
    features = sorted(features, key=lambda one: one.kind)  # a room keeps a name that a zone shares
    parts = [(one, outline) for one in features for outline in outlines(one.shape, one.name)]
    names, register = [*_distinct([one.name for one, _ in parts])], store.names.get()
    filed, kept = {*map(name_key, names)}, {id(one) for one, _ in parts}
    for (feature, outline), own in zip(parts, names, strict=True):
        # An area that has been renamed since the last import is still the same one.
        now = name_key(register.now(floor.name, own)[1] or own)
        key = (
            now
            if now in areas and now not in filed and name_key(own) not in areas
            else name_key(own)
        )
        kind, old = areas.get(key, (feature.kind, None))
        new = Area(name=old.name if old else own, geometry=outline)
        areas[key] = feature.kind, new
        if old and (kind != feature.kind or _moved(old, new)):
            changes["these took the file's outline in place of their own"].append(old.name)
        if own != feature.name:
            changes["names that repeat on a floor were numbered"].append(own)
    for one in features:
        if id(one) not in kept:
            changes["these enclose nothing, and were left out"].append(one.name)
        elif one.shape.geom_type == "Polygon" and not one.shape.is_valid:
            changes["outlines that cross themselves were mended"].append(one.name)
    rooms, zones = ([a for kind, a in areas.values() if kind == own] for own in ("room", "zone"))
    return Floor.model_validate(dict(floor) | {"rooms": rooms, "zones": zones})


def _distinct(names: list[str]) -> Iterator[str]:
    """A name that comes again gets a number that no other has, as in `Toilet (2)`."""
    taken, seen = {*map(name_key, names)}, set[str]()
    numbers = defaultdict[str, Iterator[int]](lambda: count(2))
    for name in names:
        own = name
        while name_key(own) in (seen if own == name else taken):
            own = f"{name[: MAX_NAME_LENGTH - 8]} ({next(numbers[name_key(name)])})"
        seen.add(name_key(own))
        taken.add(name_key(own))
        yield own


def _moved(old: Area, new: Area) -> bool:
    one, other = (shapely.geometry.shape(dict(area.geometry)) for area in (old, new))
    return old != new and bool(shapely.hausdorff_distance(one, other) > _SAME)


def _merged(drawn: list[str], filed: Iterable[str]) -> list[str]:
    """The site's floors in their order, with each new one below the next that the file shares."""
    order, waiting = [*drawn], list[str]()
    for name in filed:
        if name in drawn:
            at = order.index(name)
            order[at:at], waiting = waiting, []
        else:
            waiting.append(name)
    order += waiting
    return in_order(order) if drawn and in_order(drawn) == drawn and order != drawn else order


def _counted(reasons: Counter[str]) -> str:
    return ", ".join(f"{number:,} {reason}" for reason, number in reasons.items())
