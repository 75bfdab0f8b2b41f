"""Where a site's frame lies on Earth."""

import math

from pydantic import BaseModel, ConfigDict, Field

from radiofix_schemas.names import Metres

_EQUATORIAL_RADIUS = 6_378_137.0  # metres, WGS 84
_ECCENTRICITY_SQUARED = 6.69437999014e-3


class Earth(BaseModel):
    """The latitude and longitude of one point of the site, and the way its y axis points."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    lat: float = Field(ge=-89, le=89)
    lon: float = Field(ge=-180, le=180)
    x: Metres = 0.0
    y: Metres = 0.0
    bearing: float = Field(
        default=0.0, description="Of the y axis, in degrees clockwise from north"
    )

    def lat_lon(self, x: float, y: float) -> tuple[float, float]:
        """A point of the site in WGS 84, on the plane that touches the Earth at the anchor."""
        turn, latitude = math.radians(self.bearing), math.radians(self.lat)
        east = (x - self.x) * math.cos(turn) + (y - self.y) * math.sin(turn)
        north = (y - self.y) * math.cos(turn) - (x - self.x) * math.sin(turn)
        flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
        east_radius = _EQUATORIAL_RADIUS / math.sqrt(flattening)
        north_radius = east_radius * (1 - _ECCENTRICITY_SQUARED) / flattening
        lat = self.lat + math.degrees(north / north_radius)
        lon = self.lon + math.degrees(east / (east_radius * math.cos(latitude)))
        return round(lat, 7), round((lon + 180) % 360 - 180, 7)
