"""The GeoJSON geometries of a site, in metres of the site's own frame."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from radiofix_schemas.limits import MAX_VERTICES
from radiofix_schemas.names import Metres

Point = tuple[Metres, Metres]


def _check_ring(points: list[Point]) -> list[Point]:
    if points[0] != points[-1]:
        raise ValueError("a ring must end at its first point")
    if len(set(points)) < 3:
        raise ValueError("a ring needs three different points")
    return points


Ring = Annotated[
    list[Point], Field(min_length=4, max_length=MAX_VERTICES), AfterValidator(_check_ring)
]


class Polygon(BaseModel):
    """An outline, then any holes in it."""

    model_config = ConfigDict(frozen=True)

    type: Literal["Polygon"] = "Polygon"
    coordinates: list[Ring] = Field(min_length=1, max_length=MAX_VERTICES)


class LineString(BaseModel):
    """A line through points."""

    model_config = ConfigDict(frozen=True)

    type: Literal["LineString"] = "LineString"
    coordinates: list[Point] = Field(min_length=2, max_length=MAX_VERTICES)
