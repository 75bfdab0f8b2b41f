"""Where a device tends to be, before any scan."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from radiofix_schemas.limits import MAX_COORDINATE, MAX_PRIOR_ENTRIES
from radiofix_schemas.names import Label, Metres


class _Weighted(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    floor: Label | None = Field(default=None, description="Null for every floor")
    weight: float = Field(ge=0, le=1e9, description="Multiplies the probability of places here")


class RoomWeight(_Weighted):
    """The weight of every place in a room."""

    room: Label


class PlaceWeight(_Weighted):
    """The weight of every place within a circle."""

    x: Metres
    y: Metres
    radius: float = Field(gt=0, le=MAX_COORDINATE)


class Prior(BaseModel):
    """Weights of rooms and places. Everywhere else has weight 1, and overlaps multiply."""

    model_config = ConfigDict(frozen=True)

    v: Literal[1] = 1
    rooms: tuple[RoomWeight, ...] = Field(default=(), max_length=MAX_PRIOR_ENTRIES)
    places: tuple[PlaceWeight, ...] = Field(default=(), max_length=MAX_PRIOR_ENTRIES)
