"""The description of a site: floors with their plans, rooms, zones, walls and transmitters."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import from_json

from radiofix_schemas.earth import Earth
from radiofix_schemas.errors import RadiofixError, first_fault
from radiofix_schemas.geometry import LineString, Point, Polygon
from radiofix_schemas.limits import (
    MAX_AREAS,
    MAX_FLOORS,
    MAX_ID_LENGTH,
    MAX_IMAGE_BYTES,
    MAX_POSITIONS,
    MAX_SITE_BYTES,
)
from radiofix_schemas.names import Label, Metres, Name, spell_id
from radiofix_schemas.versions import Migrations, upgrade

VERSION = 1
MIGRATIONS: Migrations = {}


class _Part(BaseModel):
    # People write this file, so a misspelt field is refused instead of ignored.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")


class Plan(_Part):
    """A floor's image, placed in the site's frame."""

    image: Name = Field(description="Its key in the site's images")
    scale: float = Field(gt=0, description="Metres per pixel")
    origin: Point = Field(default=(0.0, 0.0), description="Where its bottom left corner lies")
    rotation: float = Field(default=0.0, description="Degrees anticlockwise about the origin")


class Area(_Part):
    """A room or a zone."""

    name: Label
    geometry: Polygon


class Transmitter(_Part):
    """Where a transmitter or a fixed receiver stands."""

    id: Annotated[str, Field(max_length=MAX_ID_LENGTH), AfterValidator(spell_id)]
    x: Metres
    y: Metres
    name: Label | None = Field(
        default=None, description="For people to know it by", exclude_if=lambda name: not name
    )


class Floor(_Part):
    """One floor. Its name is the label that surveys use for it."""

    name: Label
    plan: Plan | None = None
    rooms: list[Area] = Field(
        default=[], max_length=MAX_AREAS, description="Override survey labels"
    )
    zones: list[Area] = Field(default=[], max_length=MAX_AREAS, description="May overlap anything")
    walls: list[LineString] = Field(default=[], max_length=MAX_AREAS, description="A door is a gap")
    walkable: list[Polygon] = Field(
        default=[], max_length=MAX_AREAS, description="None for everywhere"
    )
    transmitters: list[Transmitter] = Field(
        default=[],
        max_length=MAX_POSITIONS,
        description="Or receivers; those whose positions are known",
        exclude_if=lambda listed: not listed,  # older releases refuse unknown fields
    )

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        _refuse_repeats((area.name for area in (*self.rooms, *self.zones)), "rooms or zones")
        return self


class Site(_Part):
    """A site's floors, from the lowest up."""

    v: Literal[1] = 1
    floors: list[Floor] = Field(default=[], max_length=MAX_FLOORS)
    earth: Earth | None = None

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        _refuse_repeats((floor.name for floor in self.floors), "floors")
        ids = (each.id for floor in self.floors for each in floor.transmitters)
        _refuse_repeats(ids, "transmitters")
        return self

    @classmethod
    def parse(cls, data: bytes, source: str) -> Self:
        """Read JSON of any released version. `source` names it in an error."""
        return cls.from_document(_document(data, source), source)

    @classmethod
    def from_document(cls, document: object, source: str) -> Self:
        """The same, once the JSON has been parsed."""
        try:
            if isinstance(document, dict) and isinstance(version := document.get("v"), int):
                document = upgrade(document, version, VERSION, MIGRATIONS, source)
            return cls.model_validate(document)
        except ValueError as error:
            cause = first_fault(error) if isinstance(error, ValidationError) else error
            raise RadiofixError(f"{source}: {cause}") from error

    @property
    def has_geometry(self) -> bool:
        """Whether anything is drawn or placed, in the site's metres."""
        return any(floor != Floor.model_construct(name=floor.name) for floor in self.floors)

    def check_complete(self) -> None:
        """Refuse JSON that does not say what the floors are, as it would empty a site."""
        if "floors" not in self.model_fields_set:
            raise RadiofixError('this is not a site: it has no "floors"')

    def check_floors(self, surveyed: Collection[str]) -> None:
        """Refuse a description that has none of a survey's floors, since it would never apply."""
        drawn = [floor.name for floor in self.floors]
        if drawn and surveyed and set(drawn).isdisjoint(surveyed):
            raise RadiofixError(
                f"the site's floors ({', '.join(drawn)}) are not the survey's"
                f" ({', '.join(surveyed)}), so its rooms and plans never apply:"
                " give them the survey's names"
            )

    def places(self) -> Iterator[tuple[str | None, str | None]]:
        """Each floor with None, and with the name of each of its rooms and zones."""
        for floor in self.floors:
            names = (area.name for area in (*floor.rooms, *floor.zones))
            yield from ((floor.name, name) for name in (None, *names))

    def transmitter_floors(self) -> dict[str, str]:
        """The floor of each transmitter or receiver that has been placed."""
        return {one.id: floor.name for floor in self.floors for one in floor.transmitters}

    def image_keys(self) -> set[str]:
        """The images that the floors' plans name."""
        return {floor.plan.image for floor in self.floors if floor.plan}


def image_type(image: bytes) -> str:
    """The media type of a plan image. SVG is left out, because it can hold scripts."""
    if image.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if image.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if image.startswith(b"RIFF") and image[8:12] == b"WEBP":
        return "image/webp"
    raise ValueError("a plan must be a PNG, JPEG or WebP image")


class SiteFile(Site):
    """A site with its plan images and its receivers' rooms, as one JSON file."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    images: dict[Name, Annotated[bytes, Field(max_length=MAX_IMAGE_BYTES)]] = Field(
        default={}, description="PNG, JPEG or WebP files in base64"
    )

    receiver_rooms: dict[Name, Label | None] = Field(
        default={},
        max_length=MAX_POSITIONS,
        description="By receiver; null for none",
        exclude_if=lambda listed: not listed,
    )

    @model_validator(mode="after")
    def _has_its_images(self) -> Self:
        if missing := self.image_keys() - self.images.keys():
            raise ValueError(f"a plan names the image {min(missing)!r}, which is not in images")
        for image in self.images.values():
            image_type(image)
        return self

    @property
    def site(self) -> Site:
        """The description alone."""
        return Site(floors=self.floors, earth=self.earth)


class MapFile(_Part):
    """GeoJSON or an IMDF archive. It has no floors yet, as they depend on the site's frame."""

    source: str
    content: Any  # the JSON document, or the bytes of the archive
    floor_names: dict[str, str] = {}  # the site's, by the file's; under "", for features with none
    language: str | None = None  # of the names


def read_site_file(path: Path) -> SiteFile:
    """Read and check a site file."""
    if isinstance(file := read_site_or_map(path), MapFile):
        raise RadiofixError(
            f"{path} is a map, not a site file",
            hint="make one of it with `radiofix site import` and `radiofix site export`",
        )
    return file


def read_site_or_map(path: Path) -> SiteFile | MapFile:
    """Likewise, but it may be a map."""
    if path.stat().st_size > MAX_SITE_BYTES:
        raise RadiofixError(f"{path} is over the limit of {MAX_SITE_BYTES >> 20} MB for a site")
    return parse_site_or_map(path.read_bytes(), str(path))


def parse_site_or_map(data: bytes, source: str) -> SiteFile | MapFile:
    """A zip archive or GeoJSON is a map."""
    content = data if data.startswith(b"PK") else _document(data, source)
    if isinstance(content, bytes) or _is_geojson(content):
        return MapFile(source=source, content=content)
    return SiteFile.from_document(content, source)


def _document(data: bytes, source: str) -> object:
    try:
        return from_json(data.decode("utf-8-sig", errors="replace"))
    except ValueError as error:
        raise RadiofixError(f"{source}: not JSON: {error}") from error


def _is_geojson(document: object) -> bool:
    return isinstance(document, dict) and (
        document.get("type") in ("FeatureCollection", "Topology")
        or not document.keys().isdisjoint({"geometry", "geometries", "coordinates"})
    )


def _refuse_repeats(names: Iterable[str], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} {what} are named {name!r}")
