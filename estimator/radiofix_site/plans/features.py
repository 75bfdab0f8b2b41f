"""The rooms and zones in GeoJSON, by the properties that people and OpenStreetMap give them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import shapely
from pydantic import ValidationError

from radiofix_schemas.earth import Earth
from radiofix_schemas.errors import RadiofixError, first_fault
from radiofix_schemas.limits import MAX_FLOORS, MAX_NAME_LENGTH
from radiofix_schemas.names import label

Json = dict[str, Any]
AreaKind = Literal["room", "zone"]

MAX_FEATURES = 100_000  # a large airport has 20,000
EXIT = "Emergency fire exit"  # for one with no name; `nearest` finds it by either word
_LONGEST_NAME = MAX_NAME_LENGTH - 8  # which leaves room for a number
# Properties are compared in lower case, without spaces or punctuation. The surest come first.
_NAMES = (
    *("name", "roomname", "ref", "roomnumber", "roomno", "roomnr", "number", "label", "title"),
    *("zonename", "spacename", "unitname", "nom", "nombre", "nome", "naam", "bezeichnung"),
)
_LAST_NAMES = ("room", "roomid", "zone", "amenity", "shop", "emergency", "category")
_FLOORS = (
    *("floor", "level", "storey", "floorname", "levelname", "floornumber", "floorno", "floornum"),
    *("floorlevel", "levelnumber", "floorid", "levelid", "etage", "ordinal"),
)
_NO_ROOM = {"level", "wall", "column", "door", "no"}  # values of OpenStreetMap's `indoor`
_OSM_ID = re.compile(r"(node|way|relation)/-?\d+")
_HSTORE = re.compile(r'"([^"]+)"=>"([^"]*)"')  # GDAL's `other_tags`
_LEVELS = re.compile(r"(-?\d{1,3})-(-?\d{1,3})")


class Feature(NamedTuple):
    """A room or a zone on one floor, in the file's coordinates."""

    shape: shapely.Geometry  # polygons; for a zone also points
    name: str
    kind: AreaKind
    floor: str  # "" if the file does not say


@dataclass
class Map:
    """What a file holds."""

    features: list[Feature] = field(default_factory=list)
    floors: dict[str, list[str]] = field(default_factory=dict)  # lowest first, with other names
    left_out: Counter[str] = field(default_factory=Counter)  # by the reason
    crs: Any = None  # as the file has it
    earth: Earth | None = None  # of the site that exported it


def read_features(document: Json, language: str | None) -> Map:
    """Polygons are rooms unless they say that they are zones, and named points are zones."""
    features = features_of(document)
    found = Map(crs=document.get("crs"), earth=_earth(document))
    for number, feature in enumerate(features, 1):
        tags, shape = _tags(feature), shape_of(feature, f"feature {number}")
        if shape is None:
            found.left_out["with no geometry"] += 1
            continue
        found.crs = found.crs or feature["geometry"].get("crs")  # where PostGIS puts it
        if shape.geom_type == "LineString" and shape.is_closed and _says_area(tags):
            shape = shapely.Polygon(shape) if shapely.get_num_points(shape) > 3 else shape
        name, dimensions = _name(tags, language), shapely.get_dimensions(shape)
        if dimensions == 1:
            found.left_out["as lines"] += 1
        elif dimensions == 2 and _is_no_room(feature, tags):
            found.left_out["as outlines of buildings, levels or walls"] += 1
        elif not (dimensions or name):
            found.left_out["as points with no name"] += 1
        else:
            zone = not dimensions or "zone" in (_lower(tags, "kind"), _lower(tags, "type"))
            found.features += [
                Feature(shape, name or ("Zone" if zone else "Room"), "zone" if zone else "room", at)
                for at in _floors(tags, language)
            ]
        if len(found.features) > MAX_FEATURES:
            raise RadiofixError(f"over the limit of {MAX_FEATURES:,} features, with each level's")
    floors = [*dict.fromkeys(one.floor for one in found.features if one.floor)]
    found.floors = {name: [] for name in (floors if found.earth else in_order(floors))}
    return found


def features_of(document: object) -> list[Json]:
    """Those of a collection, or a lone feature or geometry."""
    if isinstance(document, dict) and document.get("type") == "Topology":
        raise RadiofixError("this is TopoJSON. Save it as GeoJSON")
    features = None
    if isinstance(document, dict):
        lone = document if "geometry" in document else {"geometry": document}
        features = (
            document.get("features") if document.get("type") == "FeatureCollection" else [lone]
        )
    if not isinstance(features, list) or not all(isinstance(one, dict) for one in features):
        raise RadiofixError("`features` must be a list of GeoJSON features")
    if len(features) > MAX_FEATURES:
        raise RadiofixError(f"over the limit of {MAX_FEATURES:,} features")
    return features


def shape_of(feature: Json, what: str) -> shapely.Geometry | None:
    """A feature's geometry, without heights."""
    if not (geometry := feature.get("geometry")):
        return None
    try:
        shape = shapely.force_2d(shapely.geometry.shape(geometry))
    except (
        shapely.errors.ShapelyError,
        ArithmeticError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise RadiofixError(f"the geometry of {what} is damaged ({str(error)[:80]})") from error
    return None if shape.is_empty else shape


def members(value: object) -> Json:
    """An object's, where null or anything else has none."""
    return value if isinstance(value, dict) else {}


def text_of(value: object, language: str | None) -> str:
    """A property as a name: in that language or its like, if it has several. "" if it is none."""
    if isinstance(value, dict):
        wanted = (language or "en").lower()
        by_likeness = sorted(
            (tag for tag in value if value[tag]),
            key=lambda tag: (tag.lower() != wanted, tag[:2].lower() != wanted[:2]),
        )
        value = value[by_likeness[0]] if by_likeness else None
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    words = " ".join(str(value).split())
    text = "".join(one for one in words if one.isprintable() or one in "\u200c\u200d").strip()
    return text and label(text if len(text) <= MAX_NAME_LENGTH else text[:_LONGEST_NAME])


def in_words(category: object) -> str:
    """A name for what has only a category, such as `restroom.female`."""
    return text_of(category, None).replace(".", " ").replace("_", " ").strip().capitalize()


def in_order(floors: list[str]) -> list[str]:
    """From the lowest up, if all are named like 2, B1, G or L3; else as they are."""

    def height(name: str) -> float:
        if name.lower() in {"g", "gf", "eg", "ground", "ground floor"}:
            return 0.0
        match = re.fullmatch(r"(?:(b|ug)|l|f|og|level|floor)? ?(-?[\d.]+)f?", name.lower())
        return float(match[2] if match else "?") * (-1 if match and match[1] else 1)

    try:
        return sorted(floors, key=height)
    except ValueError:
        return floors


def _earth(document: Json) -> Earth | None:
    try:
        return Earth.model_validate(document["earth"]) if document.get("earth") else None
    except ValidationError as error:
        raise RadiofixError(f"in earth, {first_fault(error)}") from error


def _tags(feature: Json) -> Json:
    """The properties, with those that converters of OpenStreetMap nest or inherit from a level."""
    own = members(feature.get("properties"))
    tags = own | members(own.get("tags")) | dict(_HSTORE.findall(str(own.get("other_tags"))))
    relations = own.get("relations") or own.get("@relations")
    for relation in relations if isinstance(relations, list) else ():
        tags.setdefault("level", members(members(relation).get("reltags")).get("level"))
    return {_key(key): value for key, value in tags.items() if value not in (None, "")}


def _key(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _lower(tags: Mapping[str, object], key: str) -> str:
    return str(tags.get(key, "")).lower()


def _says_area(tags: Json) -> bool:
    return _lower(tags, "indoor") in {"room", "area", "corridor"} or _lower(tags, "area") == "yes"


def _is_no_room(feature: Json, tags: Json) -> bool:
    if _says_area(tags) and _lower(tags, "indoor") not in _NO_ROOM:
        return False
    ids = (str(feature.get("id")), _lower(tags, "id"))
    of_osm = any(map(_OSM_ID.fullmatch, ids)) or not tags.keys().isdisjoint({"osmid", "osmwayid"})
    # Elsewhere, `building` may say which one a room is in.
    whole = "building" in tags or ("buildingpart" in tags and "level" not in tags)
    return (
        _lower(tags, "indoor") in _NO_ROOM
        or _lower(tags, "buildingpart") == "shell"
        or _lower(tags, "building") == "yes"
        or (of_osm and whole)
    )


def _name(tags: Json, language: str | None) -> str:
    keys = (*[_key(f"name:{language}")] * bool(language), *_NAMES)
    if name := next(filter(None, (text_of(tags.get(key), language) for key in keys)), ""):
        return name
    if "emergency" in (_lower(tags, "entrance"), _lower(tags, "exit")):
        return EXIT
    for key in _LAST_NAMES:
        if (name := text_of(tags.get(key), language)) and name != "yes":
            return in_words(name) if name.islower() else name
    return "Corridor" * ("corridor" in (_lower(tags, "indoor"), _lower(tags, "buildingpart")))


def _floors(tags: Json, language: str | None) -> list[str]:
    """OpenStreetMap puts a stairwell on several, as `0;1`, `-1-3` or with `repeat_on`."""
    key = next((key for key in _FLOORS if key in tags), "")
    if key != "level":
        return [text_of(tags.get(key), language)]
    own = tags[key] if isinstance(tags[key], list) else [tags[key]]
    levels = (level for each in (*own, tags.get("repeaton")) for level in _levels(each, language))
    floors = [*dict.fromkeys(levels)]
    if len(floors) > MAX_FLOORS:
        raise RadiofixError(f"a feature is on more levels than the limit of {MAX_FLOORS}")
    return floors or [""]


def _levels(value: object, language: str | None) -> Iterator[str]:
    for part in value.split(";")[:MAX_FLOORS] if isinstance(value, str) else [value]:
        text = text_of(part, language)
        if (span := _LEVELS.fullmatch(text)) and int(span[1]) < int(span[2]):
            yield from map(str, range(int(span[1]), int(span[2]) + 1))
        elif text:
            yield text
