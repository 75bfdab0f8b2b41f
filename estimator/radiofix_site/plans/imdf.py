"""The rooms and zones in an archive of the Indoor Mapping Data Format (OGC 20-094)."""

import io
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

import shapely
from pydantic_core import from_json

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.limits import MAX_SITE_BYTES
from radiofix_site.plans.features import (
    EXIT,
    Feature,
    Json,
    Map,
    features_of,
    in_words,
    members,
    shape_of,
    text_of,
)

MAX_MEMBERS = 1_000  # the format has 17
_TYPES = ("level", "unit", "amenity", "opening", "section", "geofence", "anchor", "occupant")
# Categories of units.
_NO_FLOOR_SPACE = {
    *("brick", "column", "concrete", "drywall", "glass", "wood", "structure"),
    *("opentobelow", "vegetation"),
}
_PASSAGES = {"elevator", "escalator", "movingwalkway", "ramp", "steps"}

Layers = dict[str, list[Json]]
"""Features by their type."""


def read_archive(data: bytes, language: str | None) -> Map:
    """Only the members that are needed are unpacked, and none to disk."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            documents = dict(_documents(archive))
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise RadiofixError(f"the archive is damaged or locked ({str(error)[:80]})") from error
    manifest = members(documents.pop("manifest", None))
    layers = {kind: features_of(document) for kind, document in documents.items()}
    return read_layers(layers, language or text_of(manifest.get("language"), None))


def layers_of(document: Json) -> Layers | None:
    """Those of one GeoJSON document, if it has IMDF's levels or units."""
    layers = defaultdict(list)
    for feature in features_of(document):
        layers[str(feature.get("feature_type"))].append(feature)
    return dict(layers) if layers.keys() & {"level", "unit"} else None


def read_layers(layers: Layers, language: str | None) -> Map:
    """Levels that share a short name, as those of a campus's buildings do, are one floor."""
    if not layers.keys() >= {"level", "unit"}:
        raise RadiofixError(
            "IMDF comes as a zip archive with level.geojson and unit.geojson, and this lacks them."
            " Save any other map as GeoJSON"
        )
    found, floor_of = Map(), {}
    for level in sorted(layers["level"], key=_ordinal):
        own = members(level.get("properties"))
        names = (text_of(own.get(key), language) for key in ("short_name", "name"))
        name, *others = [*filter(None, names)] or [f"{_ordinal(level):g}"]
        floor_of[str(level.get("id"))] = name
        found.floors.setdefault(name, others)
    units = _read_units(layers, floor_of, language, found)
    for kind in ("amenity", "opening", "section", "geofence"):
        for feature in layers.get(kind, ()):
            _read_zone(kind, feature, floor_of, units, language, found)
    return found


def _read_units(
    layers: Layers, floor_of: dict[str, str], language: str | None, found: Map
) -> dict[str, tuple[str, str]]:
    """Add them to `found`, and return each one's floor and name by its id."""
    tenants, units = _tenants(layers, language), {}
    for unit in layers["unit"]:
        own, key = members(unit.get("properties")), str(unit.get("id"))
        category, floor = str(own.get("category") or "room"), floor_of.get(str(own.get("level_id")))
        if not floor or not (shape := shape_of(unit, f"unit {key[:40]}")):
            found.left_out["with no geometry or no known level"] += 1
        elif category in _NO_FLOOR_SPACE:
            found.left_out["as walls, columns or voids"] += 1
            units[key] = floor, ""
        else:
            name = _own_name(own, language) or tenants.get(key) or _unnamed(category)
            passage = category in _PASSAGES or shapely.get_dimensions(shape) < 2
            found.features.append(Feature(shape, name, "zone" if passage else "room", floor))
            units[key] = floor, name
    return units


def _read_zone(
    kind: str,
    feature: Json,
    floor_of: dict[str, str],
    units: dict[str, tuple[str, str]],
    language: str | None,
    found: Map,
) -> None:
    own = members(feature.get("properties"))
    category, name = str(own.get("category") or kind), _own_name(own, language)
    if kind == "opening" and category != "emergencyexit":
        return
    name = name or (EXIT if category == "emergencyexit" else in_words(category))
    within = [units[key] for key in _ids(own, "unit_id") if key in units]
    levels = [floor_of[key] for key in _ids(own, "level_id") if key in floor_of]
    if not (within or levels) or not (shape := shape_of(feature, f"the {kind} {name}")):
        found.left_out["with no geometry or no known level"] += 1
        return
    shape = shape.centroid if shapely.get_dimensions(shape) == 1 else shape
    for floor in dict.fromkeys([*levels, *(at for at, _ in within)]):
        if (floor, name) not in within:  # else it is only the icon of its room
            found.features.append(Feature(shape, name, "zone", floor))


def _documents(archive: zipfile.ZipFile) -> Iterator[tuple[str, object]]:
    if len(archive.infolist()) > MAX_MEMBERS:
        raise RadiofixError(f"the archive has more files than the limit of {MAX_MEMBERS:,}")
    wanted: dict[str, zipfile.ZipInfo] = {}
    for member in archive.infolist():  # in any folder, as people zip a folder whole
        path = PurePosixPath(member.filename.replace("\\", "/").lower())
        needed = path.stem in {*_TYPES, "manifest"} and path.suffix in {".geojson", ".json"}
        if needed and wanted.setdefault(path.stem, member) is not member:
            raise RadiofixError(f"the archive has two of {path.name}. Import one venue at a time")
    if sum(member.file_size for member in wanted.values()) > MAX_SITE_BYTES:
        raise RadiofixError(f"over the limit of {MAX_SITE_BYTES >> 20} MB, once unpacked")
    for kind, member in wanted.items():
        if member.compress_type not in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise RadiofixError("the archive is packed in an unusual way. Zip it again")
        with archive.open(member) as file:
            text = file.read(member.file_size).decode("utf-8-sig", errors="replace")
        try:
            yield kind, from_json(text)
        except ValueError as error:
            raise RadiofixError(f"{member.filename} is not JSON: {error}") from error


def _tenants(layers: Layers, language: str | None) -> dict[str, str]:
    """By a unit's id. A shop's name is its occupant's, which an anchor ties to the unit."""
    unit_of = {
        str(anchor.get("id")): str(members(anchor.get("properties")).get("unit_id"))
        for anchor in layers.get("anchor", ())
    }
    occupants = (members(one.get("properties")) for one in reversed(layers.get("occupant", [])))
    return {
        unit_of.get(str(own.get("anchor_id")), ""): _own_name(own, language) for own in occupants
    }


def _own_name(own: Json, language: str | None) -> str:
    return text_of(own.get("name"), language) or text_of(own.get("alt_name"), language)


def _unnamed(category: str) -> str:
    return (category != "unspecified" and in_words(category)) or "Room"


def _ids(own: Json, key: str) -> list[str]:
    several = own.get(f"{key}s")
    return [*map(str, several if isinstance(several, list) else [own.get(key)])]


def _ordinal(level: Json) -> float:
    ordinal = members(level.get("properties")).get("ordinal")
    return ordinal if isinstance(ordinal, int | float) else 0
